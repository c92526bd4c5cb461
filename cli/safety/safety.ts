import { resolve } from "node:path";
import type { Guard, GuardedCall } from "../../shared/agent/tool.ts";
import { redact, redactStream } from "../../shared/secrets.ts";
import type { SafetyOptions } from "./approval.ts";
import { hookRunner } from "./hooks.ts";
import { KnownSecrets } from "./known-secrets.ts";
import { findOutsideProject, realPath } from "./places.ts";
import { createPolicy, hasReadRules, isReadable, type Policy } from "./policy.ts";
import type { Sandbox } from "./sandbox/sandbox.ts";
import { loadUserRules } from "./user-rules.ts";

export interface Safety {
  guard: Guard;
  readonly policy: Pick<Policy, "mode">;
  /** Takes up settings and keys that have been read again. The mode stays. */
  refresh(): void;
  /** False for a secret or denied file. The path has its links resolved, and may be relative to the working folder. */
  canRead(path: string): boolean;
  /** Learns the user's keys and the whole project's secrets, before text that could hold any of them is redacted. */
  learnAllSecrets(): void;
  /** Learns the secrets in a version of a `.env` file or its kin that may not be on disk. */
  learnText(path: string, text: string): void;
  /** Whether a rule of the user's hides a file, name and all. With no such rules, it costs nothing. */
  isDenied(path: string): boolean;
  /** Gives a test of whether there is a sandbox, and no command has run outside it since this call. */
  watchSandbox(): () => boolean;
  /** The argv that starts a program which only reads: in the sandbox, if there is one, it cannot write or connect. */
  confineReader(argv: string[]): Promise<string[]>;
  /** Ends the sandbox, and all that runs in it. */
  close(): Promise<void>;
}

export async function createSafety(options: SafetyOptions): Promise<Safety> {
  const { config, notify, persist = true } = options;
  let policy = createPolicy(config, await loadUserRules(config, persist, notify));
  const secrets = new KnownSecrets(config, policy.userRules.findSecrets);
  secrets.learnOwn(config);
  const hide = (text: string) => redact(text, secrets);
  const runHooks = hookRunner(config, notify, hide);
  let sandbox: Sandbox | undefined;

  /** A command or an MCP tool may show any file of the project. */
  function learnSecrets({ effects }: GuardedCall): void {
    secrets.learnOwn(config);
    const named = effects.flatMap((effect) => ("path" in effect ? resolve(config.cwd, effect.path) : []));
    secrets.learnFiles([...named, ...named.map(realPath)]);
    if (effects.some(({ type }) => type === "command" || type === "unknown")) secrets.learnFiles();
  }

  const guard: Guard = {
    redact: hide,
    redactStream: () => redactStream(secrets),

    admitPrompt: (prompt, signal) => runHooks("userPromptSubmit", { prompt }, signal),

    async admitCall(call, signal) {
      learnSecrets(call);
      const [{ admit }, { Sandbox }] = await Promise.all([
        import("./approval.ts"),
        import("./sandbox/sandbox.ts"),
      ]);
      sandbox ??= new Sandbox(
        () => policy,
        (level, text) => notify(level, hide(text)),
      );
      return admit(call, signal, { ...options, policy, sandbox, secrets, runHooks, redact: hide });
    },

    async reviewResult(call, given, signal) {
      // The call may have made the very file that it shows.
      learnSecrets(call);
      const output = { ...given, text: hide(given.text) };
      const details = { resultText: output.text, isError: output.isError ?? false };
      const { blocked, context } = await runHooks("postToolUse", details, signal, call);
      if (blocked)
        return { ...output, text: `The tool ran, but a hook withheld its result: ${blocked}`, isError: true };
      return context ? { ...output, text: `${output.text}\n${context}` } : output;
    },
  };

  return {
    guard,
    get policy() {
      return policy;
    },
    canRead(path) {
      secrets.learnFiles([resolve(config.cwd, path)]);
      return isReadable(policy, path);
    },
    learnAllSecrets() {
      secrets.learnOwn(config);
      secrets.learnFiles();
    },
    learnText: (path, text) => secrets.learnText(resolve(config.cwd, path), text),
    isDenied: (path) => hasReadRules(policy) && !isReadable(policy, path),
    refresh() {
      const { mode, userRules, granted } = policy;
      policy = Object.assign(createPolicy(config, userRules, granted), { mode });
      secrets.learnOwn(config);
    },
    watchSandbox() {
      const before = sandbox?.ranOutside ?? 0;
      const isInstalled = () =>
        process.platform === "linux" &&
        config.settings.sandbox.enabled !== false &&
        Boolean(findOutsideProject(config, "bwrap"));
      return () => (sandbox ? sandbox.ranOutside === before && sandbox.works : isInstalled());
    },
    async confineReader(argv) {
      if (!sandbox || sandbox.refusal) throw new Error("the sandbox is not available");
      let confined = argv;
      const terms = {
        command: "",
        readOnly: true,
        unlocked: false,
        redact: hide,
        mayLeave: async () => false,
      };
      await sandbox.confine(terms, async (wrap) => {
        confined = wrap(argv);
        return { text: "" };
      });
      return confined;
    },
    close: async () => sandbox?.close(),
  };
}
