import * as z from "zod/mini";
import { PERMISSION_MODES } from "./config.ts";

const text = z.optional(z.string());
const flag = z.optional(z.boolean());
const amount = z.optional(z.number().check(z.positive()));
const zeroOrMore = z.optional(z.number().check(z.nonnegative()));
const list = z.optional(z.array(z.string()));
const textMap = z.optional(z.record(z.string(), z.string()));
const section = <Shape extends z.core.$ZodShape>(shape: Shape) => z.optional(z.object(shape));

const hooks = z.optional(z.array(z.object({ command: z.string(), tools: list, timeoutMs: amount })));

export const mcpServerSchema = z.object({
  command: text,
  args: list,
  env: textMap,
  url: text,
  headers: textMap,
  transport: text,
  /** What other clients call `transport`. */
  type: text,
  cwd: text,
  timeoutMs: amount,
  disabled: flag,
});

/** Overrides a catalogue entry. Prices are US dollars for a million tokens. */
const modelSchema = z.object({
  contextWindow: amount,
  maxOutputTokens: amount,
  requestBudget: amount,
  vision: flag,
  reasoningEffort: text,
  price: section({ input: zeroOrMore, cachedInput: zeroOrMore, cacheWrite: zeroOrMore, output: zeroOrMore }),
});

export const settingsSchema = z.object({
  provider: text,
  model: text,
  baseUrl: text,
  proxyUrl: text,
  /** By model id. */
  models: z.optional(z.record(z.string(), modelSchema)),
  /** `maxWait` and `stallTimeout` are in seconds. */
  routing: section({ failover: list, maxWait: zeroOrMore, stallTimeout: amount, embeddingModel: text }),
  /** `fallback` records that the user chose the local model for when there is no key or proxy. */
  local: section({ fallback: flag, model: text, threads: amount }),
  permissions: section({
    mode: z.optional(z.enum(PERMISSION_MODES)),
    allow: list,
    deny: list,
    /** Allow rules that hold in one folder only. "Always" saves here. */
    allowIn: z.optional(z.record(z.string(), z.array(z.string()))),
  }),
  /** `timeout` is in seconds. A command outside `allow` or `only` always asks; one in `allow` never does. */
  shell: section({
    passEnv: list,
    allow: list,
    only: list,
    deny: list,
    confirmDestructive: flag,
    timeout: amount,
  }),
  sandbox: section({ enabled: flag, network: flag, writable: list }),
  limits: section({ maxSteps: amount, maxOutputChars: amount, maxFileBytes: amount }),
  hooks: section({ userPromptSubmit: hooks, preToolUse: hooks, postToolUse: hooks }),
  webSearch: section({
    provider: z.optional(z.enum(["tavily", "brave", "searxng"])),
    apiKey: text,
    url: text,
  }),
  mcpServers: z.optional(z.record(z.string(), mcpServerSchema)),
  /** Stands for `--allow-mcp` for the servers in `~/.agents/mcp.json`, a file that other tools share. */
  allowHomeMcp: flag,
  extraTools: z.optional(z.array(z.enum(["llm", "compact"]))),
});

export type Settings = z.infer<typeof settingsSchema>;

/** What polycode reads of `.agents/speakmcp-settings.json`. */
export const agentsSettingsSchema = z.object({
  shell_allowlist: list,
  shell_denylist: list,
  confirm_destructive: flag,
  shell_timeout_secs: amount,
  max_output_chars: amount,
  max_file_bytes: amount,
});
