import type { Notify } from "../../shared/agent/events.ts";
import { harmless } from "../../shared/terminal-text.ts";
import type { Env } from "../config/config.ts";

/** The process, as a command sees it. `main.ts` reads it once. */
export interface Context {
  env: Env;
  /** After `-C`. */
  cwd: string;
  /** The name to use in help and hints. */
  programName: string;
  stdin: NodeJS.ReadStream;
  stdout: NodeJS.WriteStream;
  stderr: NodeJS.WriteStream;
  /** Loads every subcommand's flags, which are otherwise defined only for the one in use. */
  defineAllCommands(): Promise<void>;
}

/** For a command that runs no turn, and so has no frontend to show its notices. */
export function printNotices({ stderr }: Pick<Context, "stderr">): Notify {
  return (_level, text) => stderr.write(`${harmless(text)}\n`);
}

export const EXIT = {
  done: 0,
  failed: 1,
  usage: 2,
  needsInput: 3,
  rateLimited: 4,
  interrupted: 130,
} as const;
export type ExitCode = (typeof EXIT)[keyof typeof EXIT];
