import { type Command, InvalidArgumentError, Option } from "commander";
import type { Notify } from "../../shared/agent/events.ts";
import { harmless } from "../../shared/terminal-text.ts";
import type { Terminal } from "../frontends/terminal.ts";

/** The process, as a command sees it. */
export interface Context extends Terminal {
  /** Loads every subcommand's flags, which are otherwise defined only for the one in use. */
  defineAllCommands(): Promise<void>;
}

/** For a command that runs no turn, and so has no frontend to show its notices. */
export function printNotices({ stderr }: Pick<Context, "stderr">): Notify {
  return (_level, text) => stderr.write(`${harmless(text)}\n`);
}

/** A parser for a flag's number. `wanted` reads on from "Give". */
export function numberWhere(isValid: (value: number) => boolean, wanted: string): (text: string) => number {
  return (text) => {
    if (text.trim() && isValid(Number(text))) return Number(text);
    throw new InvalidArgumentError(`Give ${wanted}.`);
  };
}

export const wholeNumber = numberWhere(
  (value) => Number.isSafeInteger(value) && value > 0,
  "a whole number above 0",
);

export interface OutputFlags {
  output: "text" | "json" | "stream-json";
}

/** Adds `--output`, and `--json` as its short form. */
export function withOutput(command: Command, formats = ["text", "json"]): Command {
  return command
    .addOption(new Option("-o, --output <format>", "how to print").choices(formats).default("text"))
    .addOption(new Option("--json", "the same as --output json").implies({ output: "json" }));
}
