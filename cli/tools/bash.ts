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
import { newJobOutput } from "../workspace/jobs.ts";
import type { ToolHost } from "./host.ts";

const DEFAULT_TIMEOUT_SECONDS = 120;
/** The most that the model may ask for, unless the user has set a limit. */
const MAX_TIMEOUT_SECONDS = 600;

/** A job's start is awaited until it has printed and paused, so that its address or its failure is in the result. */
const START = { pauseMs: 500, silentMs: 2_000, mostMs: 10_000 };
/** npm and its like name a script before they run it. The pause after that is the server loading. */
const MORE_THAN_A_BANNER = /^(?![>$] |yarn run v)[ \t]*\S/m;
/** A line that goes to the background as a whole, as `cd web && npm run dev &` does. */
const ALL_IN_BACKGROUND = /^(?:[^;&#\n\\]|&&|(?<=>)&|&(?=>)){1,2000}&$/;
const ENDS_IN_CD = /(?:^|[;&\n] ?)cd(?: [^;&|\n)]{0,500})?$/;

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
    description: `Run a command in a fresh shell (${host.shell.name}) in the working folder. timeout is in seconds. End a server's command with &.`,
    schema: z.object({ command: nonEmpty, timeout: z.optional(z.number().check(z.nonnegative())) }),
    effects: ({ command }) => [{ type: "command", command }],
    run: (input, context) => runCommand(input, host, context),
  });
}

/** Runs a shell command as the call's grant allows. */
export async function runCommand(input: Input, host: ToolHost, context: ToolContext): Promise<ToolOutput> {
  if (!context.grant.confine) throw new Error("This call declared no command, so it may not run one.");
  return context.grant.confine((wrap) => runOnce(wrap, input, host, context));
}

async function runOnce(
  wrap: (argv: string[]) => string[],
  { command, timeout }: Input,
  { config, shell, trees, limits, outputs, jobs }: ToolHost,
  { signal, room, onOutput }: ToolContext,
): Promise<ToolOutput> {
  const { passEnv, timeout: limit } = config.settings.shell;
  const most = limit ?? MAX_TIMEOUT_SECONDS;
  const seconds = Math.min(timeout || (limit ?? DEFAULT_TIMEOUT_SECONDS), most);
  const start =
    shell.name !== "PowerShell" && ALL_IN_BACKGROUND.test(command.trim()) ? awaitStart() : undefined;
  // The shell stays, to pass on the job's exit code.
  const script = start ? `${command}\nwait $!` : command;
  const [output, jobOutput] = [outputs.capture(limits), newJobOutput()];
  let isAwaited = true;
  const ending = await runProcess([...shell.launcher, ...wrap(shell.argv(script))], {
    cwd: config.cwd,
    env: { ...commandEnv(config.env, passEnv), ...UNATTENDED },
    timeoutMs: start ? MAX_TIMER_MS : Math.min(seconds * 1000, MAX_TIMER_MS),
    signal,
    trees,
    letGo: start?.isOver,
    onOutput(text) {
      jobOutput.push(text);
      if (!isAwaited) return;
      start?.heard(text);
      output.push(text);
      onOutput(text);
    },
  });
  isAwaited = false;

  const failure = describeFailure(ending, seconds, most);
  const shown = output.shown(room);
  const notes = [
    failure,
    ending.left && (await jobs.adopt(command, ending.left, jobOutput)),
    ENDS_IN_CD.test(command.trim()) && "[cd does not last. The next command starts in the working folder.]",
  ];
  const text = [shown.text, ...notes].filter(Boolean).join("\n") || "[no output]";
  return { ...shown, text, isError: failure !== undefined, leftRunning: ending.left?.ended };
}

export function awaitStart(): { isOver: Promise<void>; heard(text: string): void } {
  let end = () => {};
  const isOver = new Promise<void>((resolve) => {
    end = resolve;
  });
  setTimeout(end, START.mostMs).unref();
  let quiet = setTimeout(end, START.silentMs).unref();
  let hasSpoken = false;
  function heard(text: string): void {
    clearTimeout(quiet);
    hasSpoken ||= MORE_THAN_A_BANNER.test(text);
    if (hasSpoken) quiet = setTimeout(end, START.pauseMs).unref();
  }
  return { isOver, heard };
}

function describeFailure({ code, stopped }: Ending, seconds: number, most: number): string | undefined {
  if (stopped === "interrupted") return "[interrupted]";
  const advice = seconds < most ? "Raise timeout" : "That is the limit. Do less at once";
  if (stopped) return `[timed out after ${seconds} s. ${advice}, or start a server with & at the end]`;
  return code === 0 ? undefined : `[exit code ${code}]`;
}
