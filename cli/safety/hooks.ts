import type { Notify } from "../../shared/agent/events.ts";
import { messageOf } from "../../shared/errors.ts";
import { type JsonObject, stringAt, tryParseObject } from "../../shared/json.ts";
import { oneLine } from "../../shared/terminal-text.ts";
import type { Config } from "../config/config.ts";
import type { Settings } from "../config/settings-schema.ts";
import { toolMeant } from "../config/tool-names.ts";
import { commandEnv } from "../system/process/command-env.ts";
import { findShell } from "../system/process/shell.ts";
import { matchesText } from "./wildcards.ts";

const DEFAULT_TIMEOUT_MS = 5000;
const MAX_TIMEOUT_MS = 3_600_000;
const MAX_OUTPUT_CHARS = 64_000;

type HookEvent = keyof NonNullable<Settings["hooks"]>;
type Hook = NonNullable<NonNullable<Settings["hooks"]>[HookEvent]>[number];

export interface HookOutcome {
  blocked?: string;
  context?: string;
}

export type RunHooks = (event: HookEvent, details: JsonObject, signal: AbortSignal) => Promise<HookOutcome>;

/** Hooks run in order, and the first block wins. One that fails or times out only warns. */
export function hookRunner(config: Config, notify: Notify, redact: (text: string) => string): RunHooks {
  return async (event, details, signal) => {
    const { toolName } = details;
    const contexts: string[] = [];
    for (const hook of config.settings.hooks?.[event] ?? []) {
      const isFor = (pattern: string) => matchesText(toolMeant(pattern), String(toolName).toLowerCase());
      if (toolName && hook.tools?.length && !hook.tools.some(isFor)) continue;
      try {
        const { blocked, context } = await runHook(config, event, hook, details, signal);
        if (blocked) return { blocked: redact(blocked) };
        if (context) contexts.push(redact(context));
      } catch (error) {
        signal.throwIfAborted();
        const [command, fault] = [hook.command, messageOf(error)].map((text) => oneLine(redact(text), 200));
        notify("warning", `The ${event} hook \`${command}\` ${fault}. Going on without it.`);
      }
    }
    return contexts.length > 0 ? { context: contexts.join("\n") } : {};
  };
}

async function runHook(
  { cwd, env, settings }: Config,
  event: HookEvent,
  { command, timeoutMs = DEFAULT_TIMEOUT_MS }: Hook,
  details: JsonObject,
  signal: AbortSignal,
): Promise<HookOutcome> {
  const { runProcess } = await import("../system/process/run-process.ts");
  const output = { stdout: "", stderr: "" };
  const { code, stopped } = await runProcess(findShell(env).argv(command), {
    cwd,
    env: { ...commandEnv(env, settings.shell?.passEnv), POLYCODE_HOOK_EVENT: event },
    timeoutMs: Math.min(timeoutMs, MAX_TIMEOUT_MS),
    signal,
    input: `${JSON.stringify({ event, cwd, ...details })}\n`,
    onOutput(text, stream) {
      if (output[stream].length < MAX_OUTPUT_CHARS) output[stream] += text;
    },
  });
  if (stopped) throw new Error(`timed out after ${timeoutMs} ms`);

  const [stdout, stderr] = [output.stdout.trim(), output.stderr.trim()];
  const reply = tryParseObject(stdout);
  const text = (key: string) => stringAt(reply, key) ?? "";
  if (code === 2 || (code === 0 && reply?.decision === "block"))
    return { blocked: (reply ? text("reason") : stdout) || stderr || "no reason given" };
  if (code !== 0) throw new Error(`failed with exit code ${code}${stderr && `: ${stderr}`}`);
  return { context: text("additionalContext") };
}
