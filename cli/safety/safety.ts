import type { Notify } from "../../shared/agent/events.ts";
import type { Guard } from "../../shared/agent/tool.ts";
import { type MoreSecrets, redact, redactStream } from "../../shared/secrets.ts";
import type { Config, PermissionMode } from "../config/config.ts";
import type { Approver } from "./approval.ts";
import { hookRunner } from "./hooks.ts";
import { knownSecrets } from "./known-secrets.ts";
import { createPolicy, isReadable } from "./policy.ts";
import type { Sandbox } from "./sandbox.ts";
import { loadUserRules } from "./user-rules.ts";

export interface SafetyOptions {
  config: Config;
  notify: Notify;
  /** Without it, a call that needs approval is denied. */
  approve?: Approver;
  /** False writes nothing to the user's files: "always" then lasts for the session. */
  persist?: boolean;
}

export interface Safety {
  guard: Guard;
  mode: PermissionMode;
  /** Wraps a shell's argv, whose last item is the command, in the sandbox if there is one. */
  confine(argv: string[]): Promise<string[]>;
  /** False for a secret or denied file. The path has its links resolved, and may be relative to the working folder. */
  canRead(path: string): boolean;
}

const SANDBOX_HINT =
  "[The sandbox allows writes only in the working folder, temp and package caches, and not to hooks or settings. The user can add to sandbox.writable.]";

export async function createSafety({
  config,
  notify,
  approve,
  persist = true,
}: SafetyOptions): Promise<Safety> {
  const policy = createPolicy(config, await loadUserRules(config, persist));
  const secrets: MoreSecrets = { values: await knownSecrets(config), find: policy.userRules.findSecrets };
  const hide = (text: string) => redact(text, secrets);
  const runHooks = hookRunner(config, notify, hide);
  /** Commands that the user has just allowed to change protected files. */
  const unlocked = new Set<string>();
  let sandbox: Promise<Sandbox | undefined> | undefined;

  const guard: Guard = {
    redact: hide,
    redactStream: () => redactStream(secrets),

    admitPrompt: (prompt, signal) => runHooks("userPromptSubmit", { prompt }, signal),

    async admitCall(call, signal) {
      // A login or a registration may have added a key since the session began.
      secrets.values = [...new Set([...(secrets.values ?? []), ...(await knownSecrets(config))])];
      const { seekPermission } = await import("./permission.ts");
      const { unlocks, ...admission } = await seekPermission(call, signal, {
        policy,
        notify,
        approve,
        persist,
        redact: hide,
      });
      if ("reason" in admission) return admission;
      const { blocked } = await runHooks(
        "preToolUse",
        { toolName: call.name, toolInput: call.input },
        signal,
      );
      if (blocked) return { approval: "blocked", reason: `Blocked by a hook: ${blocked}` };
      if (unlocks && call.name === "bash") unlocked.add(call.subject);
      return admission;
    },

    async reviewResult({ name, input }, output, signal) {
      const details = {
        toolName: name,
        toolInput: input,
        resultText: output.text,
        isError: output.isError ?? false,
      };
      const { blocked, context } = await runHooks("postToolUse", details, signal);
      if (blocked)
        return { ...output, text: `The tool ran, but a hook withheld its result: ${blocked}`, isError: true };
      const hitSandbox = name === "bash" && /read-only file system/i.test(output.text) && (await sandbox);
      const notes = [hitSandbox && SANDBOX_HINT, context].filter(Boolean);
      return notes.length > 0 ? { ...output, text: [output.text, ...notes].join("\n") } : output;
    },
  };

  return {
    guard,
    get mode() {
      return policy.mode;
    },
    set mode(mode) {
      policy.mode = mode;
    },
    canRead: (path) => isReadable(policy, path),

    async confine(argv) {
      if (config.settings.sandbox?.enabled === false) return argv;
      sandbox ??= import("./sandbox.ts").then(({ openSandbox }) =>
        openSandbox(config, policy.places, notify),
      );
      return (await sandbox)?.(argv, unlocked.delete(argv.at(-1) ?? "")) ?? argv;
    },
  };
}
