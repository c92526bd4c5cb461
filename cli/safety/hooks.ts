import { resolve } from "node:path";
import type { Notify } from "../../shared/agent/events.ts";
import type { GuardedCall, PlainCall } from "../../shared/agent/tool.ts";
import { messageOf } from "../../shared/errors.ts";
import { type JsonObject, stringAt, tryParseObject } from "../../shared/json.ts";
import { oneLine } from "../../shared/terminal-text.ts";
import type { Config } from "../config/config.ts";
import type { Settings } from "../config/settings.ts";
import { toolMeant } from "../config/tool-names.ts";
import { commandEnv } from "../system/process/command-env.ts";
import { runProcess } from "../system/process/run-process.ts";
import { findShell } from "../system/process/shell.ts";
import { ruleName } from "./permission-rules.ts";
import { matchesText } from "./wildcards.ts";

const DEFAULT_TIMEOUT_MS = 5000;
const MAX_TIMEOUT_MS = 3_600_000;
const MAX_OUTPUT_CHARS = 64_000;

type HookEvent = keyof Settings["hooks"];
type Hook = NonNullable<Settings["hooks"][HookEvent]>[number];

export interface HookOutcome {
  blocked?: string;
  context?: string;
}

export type RunHooks = (
  event: HookEvent,
  details: JsonObject,
  signal: AbortSignal,
  call?: GuardedCall,
) => Promise<HookOutcome>;

/** Hooks run in order, and the first block wins. One that fails before a call blocks it too. */
export function hookRunner(config: Config, notify: Notify, redact: (text: string) => string): RunHooks {
  return async (event, given, signal, call) => {
    const contexts = new Set<string>();
    for (const { hook, details } of runsOf(config.settings.hooks[event] ?? [], event, given, call)) {
      try {
        const { blocked, context } = await runHook(config, event, hook, details, signal);
        if (blocked) return { blocked: redact(blocked) };
        if (context) contexts.add(redact(context));
      } catch (error) {
        signal.throwIfAborted();
        const [command, fault] = [hook.command, messageOf(error)].map((text) => oneLine(redact(text), 200));
        const failure = `The ${event} hook \`${command}\` ${fault}.`;
        const guards = event === "preToolUse";
        notify(
          "warning",
          `${failure} ${guards ? "It blocks calls until it is mended or removed." : "Going on without it."}`,
        );
        if (guards) return { blocked: failure };
      }
    }
    return contexts.size > 0 ? { context: [...contexts].join("\n") } : {};
  };
}

/** Each hook that is to run, and what it is told. A call that makes several changes meets a hook once for each. */
function runsOf(hooks: readonly Hook[], event: HookEvent, given: JsonObject, call?: GuardedCall) {
  if (!call) return hooks.map((hook) => ({ hook, details: given }));
  const calls = call.amountsTo?.map((plain) => ({ ...plain, effects: [] })) ?? [call];
  return hooks.flatMap((hook) => {
    const { tools = [] } = hook;
    // A formatter would fail on a file that is gone.
    const isGone = ({ input }: PlainCall) => event === "postToolUse" && call.amountsTo && input.deleted;
    return calls
      .filter(
        (each) => tools.length === 0 || (tools.some((pattern) => names(pattern, each)) && !isGone(each)),
      )
      .map(({ name, input }) => ({ hook, details: { toolName: name, toolInput: input, ...given } }));
  });
}

function names(pattern: string, { name, effects }: Pick<GuardedCall, "name" | "effects">): boolean {
  const alike = effects.flatMap((effect) =>
    effect.type === "read" || effect.type === "unknown" ? [] : ruleName(effect),
  );
  return [name.toLowerCase(), ...alike].some((each) => matchesText(toolMeant(pattern), each));
}

async function runHook(
  { cwd, env, settings }: Config,
  event: HookEvent,
  { command, timeoutMs = DEFAULT_TIMEOUT_MS, cwd: folder = "." }: Hook,
  details: JsonObject,
  signal: AbortSignal,
): Promise<HookOutcome> {
  const output = { stdout: "", stderr: "" };
  const { code, stopped } = await runProcess(findShell(env).argv(command), {
    cwd: resolve(cwd, folder),
    env: { ...commandEnv(env, settings.shell.passEnv), POLYCODE_HOOK_EVENT: event },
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
