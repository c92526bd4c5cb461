import type { Guard, GuardedCall } from "../../shared/agent/tool.ts";
import { type MoreSecrets, redact, redactStream } from "../../shared/secrets.ts";
import type { SafetyOptions } from "./approval.ts";
import { hookRunner } from "./hooks.ts";
import { knownSecrets } from "./known-secrets.ts";
import { createPolicy, isReadable, type Policy } from "./policy.ts";
import type { Sandbox } from "./sandbox.ts";
import { loadUserRules } from "./user-rules.ts";

export interface Safety {
  guard: Guard;
  readonly policy: Pick<Policy, "mode">;
  /** Takes up settings and keys that have been read again. The mode stays. */
  refresh(): void;
  /** False for a secret or denied file. The path has its links resolved, and may be relative to the working folder. */
  canRead(path: string): boolean;
}

const SANDBOX_HINT =
  "[The sandbox allows writes only in the working folder, temp and package caches, and not to hooks or settings. The user can add to sandbox.writable.]";

export async function createSafety(options: SafetyOptions): Promise<Safety> {
  const { config, notify, persist = true } = options;
  let policy = createPolicy(config, await loadUserRules(config, persist, notify));
  const secrets: MoreSecrets = { values: knownSecrets(config), find: policy.userRules.findSecrets };
  const hide = (text: string) => redact(text, secrets);
  const runHooks = hookRunner(config, notify, hide);
  let sandbox: Promise<Sandbox | undefined> | undefined;

  function learnSecrets(): void {
    secrets.values = [...new Set([...(secrets.values ?? []), ...knownSecrets(config)])];
  }

  async function confine(argv: string[], unlocked: boolean): Promise<string[]> {
    if (config.settings.sandbox.enabled === false) return argv;
    sandbox ??= import("./sandbox.ts").then(({ openSandbox }) => openSandbox(config, policy.places, notify));
    return (await sandbox)?.(argv, unlocked) ?? argv;
  }

  const guard: Guard = {
    redact: hide,
    redactStream: () => redactStream(secrets),

    admitPrompt: (prompt, signal) => runHooks("userPromptSubmit", { prompt }, signal),

    async admitCall(call, signal) {
      // A login or a registration may have added a key since the session began.
      learnSecrets();
      const { seekPermission } = await import("./approval.ts");
      const permission = await seekPermission(call, signal, { ...options, policy, redact: hide });
      if ("reason" in permission) return permission;
      const { blocked } = await runHooks("preToolUse", {}, signal, call);
      if (blocked) return { approval: "blocked", reason: `Blocked by a hook: ${blocked}` };
      const { approval, unlocks = false } = permission;
      return { approval, grant: runsCommand(call) ? { confine: (argv) => confine(argv, unlocks) } : {} };
    },

    async reviewResult(call, output, signal) {
      const details = { resultText: output.text, isError: output.isError ?? false };
      const { blocked, context } = await runHooks("postToolUse", details, signal, call);
      if (blocked)
        return { ...output, text: `The tool ran, but a hook withheld its result: ${blocked}`, isError: true };
      const hitSandbox = runsCommand(call) && /read-only file system/i.test(output.text) && (await sandbox);
      const notes = [hitSandbox && SANDBOX_HINT, context].filter(Boolean);
      return notes.length > 0 ? { ...output, text: [output.text, ...notes].join("\n") } : output;
    },
  };

  return {
    guard,
    get policy() {
      return policy;
    },
    canRead: (path) => isReadable(policy, path),
    refresh() {
      const { mode, userRules, granted } = policy;
      policy = Object.assign(createPolicy(config, userRules, granted), { mode });
      sandbox = undefined;
      learnSecrets();
    },
  };
}

function runsCommand({ effects }: GuardedCall): boolean {
  return effects.some(({ type }) => type === "command");
}
