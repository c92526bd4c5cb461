import { isJsonObject } from "../../shared/json.ts";
import type { Adapter, Target } from "../../shared/models/adapter.ts";
import {
  costOf,
  DEFAULT_MODELS,
  listedModel,
  type ModelSpec,
  UNLISTED,
} from "../../shared/models/catalogue.ts";
import { compatibleAdapter, groqAdapter } from "../../shared/models/chat-adapter.ts";
import { requestJson } from "../../shared/models/endpoint.ts";
import { type Model, ModelError, type ModelInfo } from "../../shared/models/model.ts";
import { AUTO_MODEL } from "../../shared/protocol/wire.ts";
import type { Config } from "../config/config.ts";
import { sha256 } from "../system/sha256.ts";
import { type Server, serverFor, type Wire } from "./endpoints.ts";
import { isVendor, type Limits, type Selection } from "./selection.ts";

const ADAPTERS: Record<Wire, (target: Target) => Promise<Adapter>> = {
  groq: async (target) => groqAdapter(target),
  compatible: async (target) => compatibleAdapter(target),
  anthropic: async (target) => (await import("./anthropic/adapter.ts")).anthropicAdapter(target),
  responses: async (target) => (await import("./responses.ts")).responsesAdapter(target),
  ollama: async (target) => (await import("./ollama.ts")).ollamaAdapter(target),
};

const MODEL_LISTS: Partial<Record<Wire, string>> = { anthropic: "/v1/models", ollama: "/api/tags" };

export interface RemoteModel extends Model {
  readonly spec: ModelSpec;
}

/** Loads its adapter when it is first asked. A server of the user's own is then asked for a model, if none was named. */
export function remoteModel(selection: Selection, config: Config): RemoteModel {
  const { provider } = selection;
  const server = serverFor(selection, config);
  const { wire, endpoint } = server;
  const limitKey = `${provider} ${endpoint.baseUrl} ${sha256(endpoint.key?.value ?? "").slice(0, 12)}`;
  const targetOf = (model: string) => ({ endpoint, model, spec: specOf(model, selection, wire, config) });
  const usual = isVendor(provider) && wire !== "compatible" ? DEFAULT_MODELS[provider][0] : undefined;
  const named = selection.model ?? usual;
  let target = targetOf(named ?? AUTO_MODEL);
  let adapter: Adapter | undefined;

  return {
    get spec() {
      return target.spec;
    },
    get info(): ModelInfo {
      const { contextWindow, requestBudget = contextWindow, maxOutputTokens } = target.spec;
      return { provider, id: target.model, limitKey, requestBudget, contextWindow, maxOutputTokens };
    },
    async complete(request, options) {
      if (!adapter && !named) target = targetOf(await firstModel(server, options.signal));
      adapter ??= await ADAPTERS[wire](target);
      const reply = await adapter(request, options);
      return { ...reply, costUsd: costOf(reply.usage, target.spec.price) };
    },
  };
}

/** The catalogue's entry, under the `models` setting, under a preset's limits. */
function specOf(id: string, { provider, limits }: Selection, wire: Wire, config: Config): ModelSpec {
  const listed = isVendor(provider) ? listedModel(provider, id) : undefined;
  const base = listed ?? UNLISTED[isVendor(provider) && wire !== "compatible" ? provider : "other"];
  const own: Limits = { ...config.settings.models?.[id] };
  const window = limits?.contextWindow ?? own.contextWindow;
  const budget = limits?.requestBudget ?? own.requestBudget;
  // Only Groq's budget is a guess at a rate limit, which its replies correct. Any other is a ceiling.
  const isGuess = wire === "groq" && !budget;
  const ceiling = Math.floor(
    Math.min(
      window ?? base.contextWindow,
      budget ?? (isGuess || window ? Infinity : (base.requestBudget ?? Infinity)),
    ),
  );
  return {
    ...base,
    contextWindow: ceiling,
    requestBudget: isGuess ? Math.min(ceiling, base.requestBudget ?? ceiling) : ceiling,
    maxOutputTokens: Math.floor(limits?.maxOutputTokens ?? own.maxOutputTokens ?? base.maxOutputTokens),
    vision: own.vision ?? base.vision,
    reasoningEffort: own.reasoningEffort ?? base.reasoningEffort,
    price: own.price ? { ...base.price, ...own.price } : base.price,
  };
}

/** Costs nothing, and proves the address and the key. */
export async function listModels({ wire, endpoint }: Server, signal: AbortSignal): Promise<string[]> {
  const { data, models } = await requestJson(endpoint, MODEL_LISTS[wire] ?? "/models", { signal });
  const list = data ?? models;
  return (Array.isArray(list) ? list : [])
    .map((entry) => (isJsonObject(entry) ? (entry.id ?? entry.name) : undefined))
    .filter((id) => typeof id === "string");
}

async function firstModel(server: Server, signal: AbortSignal): Promise<string> {
  const ids = await listModels(server, signal).catch((error) => {
    if (error instanceof ModelError && error.kind === "bad_request") return [];
    throw error;
  });
  const chosen =
    ids.find((id) => listedModel("openai", id)) ?? ids.find((id) => !/embed|minilm|whisper|tts/i.test(id));
  if (chosen) return chosen;
  const { name, advice } = server.endpoint;
  throw new ModelError("model_gone", `${name} lists no model to talk to. Name one with --model.`, {
    advice: advice?.model_gone,
  });
}
