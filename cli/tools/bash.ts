import { stripVTControlCharacters } from "node:util";
import type { Guard, ToolContext, ToolOutput } from "../../shared/agent/tool.ts";
import { MAX_TIMER_MS } from "../../shared/timers.ts";
import type { Config } from "../config/config.ts";
import { commandEnv } from "../system/process/command-env.ts";
import { ProcessTrees } from "../system/process/process-tree.ts";
import { type Ending, runProcess } from "../system/process/run-process.ts";
import type { Shell } from "../system/process/shell.ts";
import { OutputEnds } from "./output-ends.ts";

const DEFAULT_TIMEOUT_SECONDS = 120;
/** The most that the model may ask for, unless the user has set a limit. */
const MAX_TIMEOUT_SECONDS = 600;
const MAX_LIVE_CHARS = 1_000_000;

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

export interface BashOptions {
  config: Config;
  shell: Shell;
  maxOutputChars: number;
  redactor: Pick<Guard, "redact" | "redactStream">;
  confine(argv: string[]): Promise<string[]>;
}

export interface Bash {
  run(input: { command: string; timeout?: number }, context: ToolContext): Promise<ToolOutput>;
  /** Ends whatever the commands left in the background. */
  close(): Promise<void>;
}

export function createBash({ config, shell, maxOutputChars, redactor, confine }: BashOptions): Bash {
  const trees = new ProcessTrees();
  const { passEnv, timeout: limit } = config.settings.shell ?? {};
  const [usual, most] = [limit ?? DEFAULT_TIMEOUT_SECONDS, limit ?? MAX_TIMEOUT_SECONDS];
  const env = { ...commandEnv(config.env, passEnv), ...UNATTENDED };

  return {
    close: () => trees.close(),

    async run({ command, timeout }, { signal, onOutput }) {
      const seconds = Math.min(timeout || usual, most);
      const output = new OutputEnds(maxOutputChars);
      // Live output stops at a limit, which must not fall inside a secret.
      const live = redactor.redactStream();
      let liveChars = 0;
      const show = (safe: string) => safe && onOutput(safe);
      const ending = await runProcess([...shell.launcher, ...(await confine(shell.argv(command)))], {
        cwd: config.cwd,
        env,
        timeoutMs: Math.min(seconds * 1000, MAX_TIMER_MS),
        signal,
        trees,
        onOutput(text) {
          output.push(text);
          if (liveChars < MAX_LIVE_CHARS) show(live.push(text));
          liveChars += text.length;
        },
      });
      if (liveChars < MAX_LIVE_CHARS) show(live.end());

      const text = asDisplayed(output.redacted((text) => redactor.redact(text)));
      const failure = describeFailure(ending, seconds, most);
      return {
        text: [text, failure].filter(Boolean).join("\n") || "[no output]",
        isError: failure !== undefined,
        keep: "ends",
        // The next cut takes the middle, and with it the count of what this one dropped.
        howToGetRest: () => `It printed ${output.lines} lines. Filter them with grep, head or tail.`,
      };
    },
  };
}

function describeFailure({ code, stopped }: Ending, seconds: number, most: number): string | undefined {
  if (stopped === "interrupted") return "[interrupted]";
  const advice = seconds < most ? "Raise timeout" : "That is the limit. Do less at once";
  if (stopped) return `[timed out after ${seconds} s. ${advice}, or start a server with & at the end]`;
  return code === 0 ? undefined : `[exit code ${code}]`;
}

/** Drops colours, and all but the last state of a progress bar. */
export function asDisplayed(output: string): string {
  return stripVTControlCharacters(output)
    .split("\n")
    .map((line) => line.split("\r").findLast(Boolean) ?? "")
    .join("\n")
    .trimEnd();
}
