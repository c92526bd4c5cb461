import * as z from "zod/mini";
import {
  defineTool,
  nonEmpty,
  type Tool,
  type ToolContext,
  type ToolOutput,
} from "../../shared/agent/tool.ts";
import { MAX_TIMER_MS } from "../../shared/timers.ts";
import { commandEnv } from "../system/process/command-env.ts";
import { type Ending, runProcess } from "../system/process/run-process.ts";
import type { ToolHost } from "./host.ts";

const DEFAULT_TIMEOUT_SECONDS = 120;
/** The most that the model may ask for, unless the user has set a limit. */
const MAX_TIMEOUT_SECONDS = 600;

/** Nobody is there to close an editor, page through output or type a password. */
const UNATTENDED = {
  EDITOR: "true",
  VISUAL: "true",
  GIT_EDITOR: "true",
  GIT_SEQUENCE_EDITOR: "true",
  PAGER: "cat",
  GIT_PAGER: "cat",
  GH_PAGER: "cat",
  MANPAGER: "cat",
  AWS_PAGER: "",
  GIT_TERMINAL_PROMPT: "0",
  NO_COLOR: "1",
  TERM: "dumb",
};

interface Input {
  command: string;
  timeout?: number;
}

export function bashTool(host: ToolHost): Tool {
  return defineTool({
    name: "bash",
    description: `Run a command in a fresh shell (${host.shell.name}) in the working folder. timeout is in seconds.`,
    schema: z.object({ command: nonEmpty, timeout: z.optional(z.number().check(z.nonnegative())) }),
    effects: ({ command }) => [{ type: "command", command }],
    run: (input, context) => runCommand(input, host, context),
  });
}

/** Runs a shell command as the call's grant allows. */
export async function runCommand(input: Input, host: ToolHost, context: ToolContext): Promise<ToolOutput> {
  if (!context.grant.confine) throw new Error("This call declared no command, so it may not run one.");
  return context.grant.confine((wrap) => runOnce(wrap(host.shell.argv(input.command)), input, host, context));
}

async function runOnce(
  argv: string[],
  { timeout }: Input,
  { config, shell, trees, limits, outputs }: ToolHost,
  { signal, room, onOutput }: ToolContext,
): Promise<ToolOutput> {
  const { passEnv, timeout: limit } = config.settings.shell;
  const most = limit ?? MAX_TIMEOUT_SECONDS;
  const seconds = Math.min(timeout || (limit ?? DEFAULT_TIMEOUT_SECONDS), most);
  const output = outputs.capture(limits);
  const ending = await runProcess([...shell.launcher, ...argv], {
    cwd: config.cwd,
    env: { ...commandEnv(config.env, passEnv), ...UNATTENDED },
    timeoutMs: Math.min(seconds * 1000, MAX_TIMER_MS),
    signal,
    trees,
    onOutput(text) {
      output.push(text);
      onOutput(text);
    },
  });

  const failure = describeFailure(ending, seconds, most);
  const shown = output.shown(room);
  const text = [shown.text, failure].filter(Boolean).join("\n") || "[no output]";
  return { ...shown, text, isError: failure !== undefined };
}

function describeFailure({ code, stopped }: Ending, seconds: number, most: number): string | undefined {
  if (stopped === "interrupted") return "[interrupted]";
  const advice = seconds < most ? "Raise timeout" : "That is the limit. Do less at once";
  if (stopped) return `[timed out after ${seconds} s. ${advice}, or start a server with & at the end]`;
  return code === 0 ? undefined : `[exit code ${code}]`;
}
