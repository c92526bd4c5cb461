// Every setting, declared once. The file's schema, the flags, the help and the trust rule all follow from here.
import * as z from "zod/mini";
import { DEFAULT_LIMITS } from "../../shared/files/limits.ts";
import { addUp, byField, byName, type SomeValuesOf, setting, type ValuesOf } from "./setting.ts";

export const PERMISSION_MODES = ["manual", "edits", "auto", "plan"] as const;
export type PermissionMode = (typeof PERMISSION_MODES)[number];
const STRICTEST_FIRST: PermissionMode[] = ["plan", "manual", "edits", "auto"];

const text = z.string();
const yesOrNo = z.boolean();
const amount = z.number().check(z.positive());
const zeroOrMore = z.number().check(z.nonnegative());
const list = z.array(text);
const someOf = <Shape extends z.core.$ZodShape>(shape: Shape) => z.partial(z.object(shape));

const always = () => true;

/** Overrides a catalogue entry. Prices are US dollars for a million tokens. */
const modelSchema = someOf({
  contextWindow: amount,
  maxOutputTokens: amount,
  requestBudget: amount,
  vision: yesOrNo,
  small: yesOrNo,
  reasoningEffort: text,
  price: someOf({ input: zeroOrMore, cachedInput: zeroOrMore, cacheWrite: zeroOrMore, output: zeroOrMore }),
});

const hooks = setting(
  z.array(
    z.object({
      command: text,
      tools: z.optional(list),
      timeoutMs: z.optional(amount),
      cwd: z.optional(text),
    }),
  ),
  { merge: addUp },
);

export const SETTINGS = {
  provider: setting(text),
  model: setting(text, { isSafe: always }),
  effort: setting(z.enum(["low", "medium", "high"]), {
    flag: { name: "effort", takes: "level", group: "Model", help: "how much the model reasons" },
    isSafe: always,
  }),
  baseUrl: setting(text),
  proxyUrl: setting(text),
  /** By model id. */
  models: setting(z.record(text, modelSchema), { merge: byField, isSafe: always }),
  local: {
    /** The user chose the local model for when there is no key or proxy. */
    fallback: setting(yesOrNo),
    model: setting(text),
    threads: setting(amount),
  },
  permissions: {
    mode: setting(z.enum(PERMISSION_MODES), {
      default: "manual",
      variable: "POLYCODE_PERMISSION_MODE",
      flag: { name: "permissionMode", takes: "mode", group: "Permissions", help: "what runs without asking" },
      isSafe: (wanted, own) => STRICTEST_FIRST.indexOf(wanted) <= STRICTEST_FIRST.indexOf(own),
    }),
    allow: setting(list, { merge: addUp }),
    deny: setting(list, { merge: addUp, isSafe: always }),
    /** Allow rules that hold in one folder only. "Always" saves here. */
    allowIn: setting(z.record(text, list), { merge: byName }),
  },
  shell: {
    passEnv: setting(list, { merge: addUp }),
    /** A command on this list never asks, and any other always does. */
    allow: setting(list, {
      flag: { name: "shellAllow", takes: "pattern", group: "Permissions", help: "allow matching commands" },
    }),
    /** A command that is not on this list always asks. */
    only: setting(list, { isSafe: (_wanted, own) => own === undefined }),
    deny: setting(list, {
      flag: { name: "shellDeny", takes: "pattern", group: "Permissions", help: "refuse matching commands" },
      merge: addUp,
      isSafe: always,
    }),
    confirmDestructive: setting(yesOrNo, {
      default: false,
      flag: {
        name: "confirmDestructive",
        group: "Permissions",
        help: "ask before destructive commands in every mode",
      },
      isSafe: (wanted, own) => wanted || !own,
    }),
    timeout: setting(amount, {
      flag: { name: "shellTimeout", takes: "seconds", group: "Limits", help: "how long a command may run" },
      isSafe: always,
    }),
  },
  sandbox: {
    /** Unset, the sandbox is used where it works. */
    enabled: setting(yesOrNo, { isSafe: (wanted, own) => wanted || own === false }),
    network: setting(yesOrNo, { default: true, isSafe: (wanted, own) => !wanted || own }),
    /** Paths and sockets. */
    readable: setting(list, { merge: addUp }),
    writable: setting(list, { merge: addUp }),
  },
  languageServers: {
    /** Unset, those that a trusted project has installed check each edit. */
    enabled: setting(yesOrNo, { isSafe: (wanted) => !wanted }),
    /** By a file's ending, such as `.go`: a server's program and its arguments. */
    commands: setting(z.record(text, list), { merge: byName }),
    /** Seconds. */
    timeout: setting(amount, { default: 5, isSafe: always }),
  },
  limits: {
    maxSteps: setting(amount, {
      default: 50,
      flag: { name: "maxSteps", takes: "n", group: "Limits", help: "model requests in a turn" },
      isSafe: always,
    }),
    maxOutputChars: setting(amount, {
      default: DEFAULT_LIMITS.maxOutputChars,
      flag: { name: "maxOutputChars", takes: "n", group: "Limits", help: "the most output kept from a tool" },
      isSafe: always,
    }),
    maxFileBytes: setting(amount, {
      default: DEFAULT_LIMITS.maxFileBytes,
      flag: { name: "maxFileBytes", takes: "n", group: "Limits", help: "the largest file to read or write" },
      isSafe: always,
    }),
  },
  routing: {
    failover: setting(list),
    maxWait: setting(zeroOrMore, {
      // Enough to sit out any minute limit.
      default: 90,
      flag: { name: "maxWait", takes: "seconds", group: "Limits", help: "the longest wait for a rate limit" },
      isSafe: always,
    }),
    /** Seconds. */
    stallTimeout: setting(amount),
    embeddingModel: setting(text),
  },
  terminal: {
    /** Seconds with no key after which a turn's end or a question rings. Zero is never. */
    notifyAfter: setting(zeroOrMore, { default: 15, isSafe: always }),
  },
  hooks: { userPromptSubmit: hooks, preToolUse: hooks, postToolUse: hooks },
  /** One value, so that one layer's key never goes to another layer's address. */
  webSearch: setting(someOf({ provider: z.enum(["tavily", "brave", "searxng"]), apiKey: text, url: text })),
  /** Each entry is checked when it starts, so that a faulty one stops nothing else. */
  mcpServers: setting(z.record(text, z.unknown()), { merge: byName }),
  /** Stands for `--allow-mcp` for the servers in `~/.agents/mcp.json`, a file that other tools share. */
  allowHomeMcp: setting(yesOrNo),
  extraTools: setting(z.array(z.enum(["llm", "compact"])), { isSafe: always }),
};

export type Settings = ValuesOf<typeof SETTINGS>;
export type SomeSettings = SomeValuesOf<typeof SETTINGS>;

/** What polycode reads of `.agents/speakmcp-settings.json`. */
export const agentsSettingsSchema = someOf({
  shell_allowlist: list,
  shell_denylist: list,
  confirm_destructive: yesOrNo,
  shell_timeout_secs: amount,
  max_output_chars: amount,
  max_file_bytes: amount,
});
