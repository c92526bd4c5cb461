import type { Effort, Usage } from "./model.ts";

// The models that a proxy may serve too. Other providers list their own, and the `models` setting overrides any.

export type Vendor = "groq" | "openai";

/** US dollars for a million tokens. */
export interface Price {
  input?: number;
  cachedInput?: number;
  cacheWrite?: number;
  output?: number;
}

export interface ModelSpec {
  contextWindow: number;
  maxOutputTokens: number;
  /** What one request may hold, when that is less than the context window. */
  requestBudget?: number;
  vision?: boolean;
  /** Overrides what the id suggests. */
  small?: boolean;
  price?: Price;
  /** The least reasoning that it takes. Used where the budget is small. */
  reasoningEffort?: string;
  /** Its own words for the levels that it lacks. */
  efforts?: Partial<Record<Effort, string>>;
  /** Takes Anthropic's adaptive thinking options. */
  adaptiveThinking?: boolean;
}

/** What a free Groq key admits, for each organisation and model. */
export const FREE_GROQ = { tokensPerMinute: 8_000, tokensPerDay: 200_000, visionOutputTokens: 800 };

export const FREE_GROQ_PLAN = `Groq's free plan allows each model ${FREE_GROQ.tokensPerMinute / 1000},000 tokens a minute and ${FREE_GROQ.tokensPerDay / 1000},000 a day.`;

const onGroq = { contextWindow: 131_072, requestBudget: FREE_GROQ.tokensPerMinute };
const gptOss = { ...onGroq, maxOutputTokens: 65_536, reasoningEffort: "low" };
// It stops short of the size at which OpenAI starts to charge more for each token.
const gpt = { contextWindow: 272_000, maxOutputTokens: 128_000, vision: true };

export const CATALOGUE: Record<Vendor, Record<string, ModelSpec>> = {
  groq: {
    "openai/gpt-oss-120b": { ...gptOss, price: { input: 0.33, cachedInput: 0.17, output: 0.71 } },
    "openai/gpt-oss-20b": { ...gptOss, price: { input: 0.17, cachedInput: 0.09, output: 0.36 } },
    "qwen/qwen3.8-27b": {
      ...onGroq,
      maxOutputTokens: 16_384,
      vision: true,
      reasoningEffort: "none",
      price: { input: 0.8, output: 4 },
    },
  },
  openai: {
    "gpt-6.3-astra": { ...gpt, price: { input: 8, cachedInput: 0.4, cacheWrite: 10, output: 40 } },
    "gpt-6.2-sol": { ...gpt, price: { input: 2, cachedInput: 0.1, cacheWrite: 2.5, output: 10 } },
    "gpt-6.1-terra": {
      ...gpt,
      reasoningEffort: "none",
      price: { input: 1, cachedInput: 0.05, cacheWrite: 1.25, output: 5 },
    },
    "gpt-6-luna": {
      ...gpt,
      reasoningEffort: "none",
      price: { input: 0.1, cachedInput: 0.01, cacheWrite: 0.125, output: 0.5 },
    },
  },
};

/** Each vendor's default model, then those that it fails over to. */
export const DEFAULT_MODELS = {
  groq: ["openai/gpt-oss-120b", "openai/gpt-oss-20b"],
  openai: ["gpt-6.2-sol"],
} as const satisfies Record<Vendor, readonly string[]>;

export const GROQ_VISION_MODEL = "qwen/qwen3.8-27b";
export const OPENAI_IMAGE_MODEL = "gpt-image-2.6-flare";

/** What is assumed of a model that is not listed. `other` is a server of the user's own. */
export const UNLISTED: Record<Vendor | "other", ModelSpec> = {
  groq: { ...onGroq, maxOutputTokens: 8_192 },
  openai: { contextWindow: 128_000, maxOutputTokens: 16_384, vision: true },
  other: { contextWindow: 32_768, maxOutputTokens: 8_192 },
};

export function listedModel(vendor: Vendor, id: string): ModelSpec | undefined {
  return Object.hasOwn(CATALOGUE[vendor], id) ? CATALOGUE[vendor][id] : undefined;
}

/** Models sold as 8B have up to about 8.3 billion parameters. */
export const SMALL_MODEL_PARAMETERS = 8.5e9;
// A letter before the figure makes it something else: the `A3B` or `8x7B` of a mixture. `E4B` is Gemma's size.
const BILLIONS = /(?<![a-z\d])e?(\d+(?:\.\d+)?)b(?![a-z\d])/i;
// `1M` is a context length.
const MILLIONS = /(?<![a-z\d])\d{2,3}m(?![a-z\d])/i;

/** Judges by the size in an id or a path, such as `qwen3:4b` or `SmolLM2-135M.gguf`. Undefined when it names none. */
export function isSmallModel(id: string): boolean | undefined {
  for (const part of id.split(/[\\/]/).reverse()) {
    const billions = BILLIONS.exec(part)?.[1];
    if (billions) return Number(billions) * 1e9 <= SMALL_MODEL_PARAMETERS;
    if (MILLIONS.test(part)) return true;
  }
  return undefined;
}

/** In US dollars. Without a price or without usage, a request costs 0. */
export function costOf(usage: Usage | undefined, price: Price | undefined): number {
  if (!usage || !price) return 0;
  const { input = 0, cachedInput = input, cacheWrite = input, output = 0 } = price;
  const { cached = 0, cache_write: written = 0 } = usage;
  const fresh = Math.max(0, usage.input - cached - written);
  return (fresh * input + cached * cachedInput + written * cacheWrite + usage.output * output) / 1e6;
}
