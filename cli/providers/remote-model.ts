import { stringAt, valueAt } from "../../shared/json.ts";
import type { Adapter, Target } from "../../shared/models/adapter.ts";
import {
  costOf,
  DEFAULT_MODELS,
  isSmallModel,
  listedModel,
  type ModelSpec,
  SMALL_MODEL_PARAMETERS,
  UNLISTED,
} from "../../shared/models/catalogue.ts";
import { compatibleAdapter, groqAdapter } from "../../shared/models/chat-adapter.ts";
import { requestJson } from "../../shared/models/endpoint.ts";
import { numberOf } from "../../shared/models/failures.ts";
import { type Model, ModelError, type ModelInfo } from "../../shared/models/model.ts";
import { AUTO_MODEL } from "../../shared/protocol/wire.ts";
import type { Config } from "../config/config.ts";
import { sha256 } from "../system/sha256.ts";
import { type Server, serverFor, type Wire } from "./endpoints.ts";
import { servedByMemory } from "./model-memory.ts";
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
  // llama.cpp answers to any name, and its reply says which file it has loaded.
  const memory =
    named && wire === "compatible" ? servedByMemory(config.home, endpoint.baseUrl, named) : undefined;
  let servedBy = memory?.get();
  let listedSmall: boolean | undefined;

  async function identify(signal: AbortSignal): Promise<void> {
    if (named || target.model !== AUTO_MODEL) return;
    const { id, small } = await firstModel(server, signal);
    target = targetOf(id);
    listedSmall = small;
  }

  return {
    get spec() {
      return target.spec;
    },
    get info(): ModelInfo {
      const { model: id, spec } = target;
      const { contextWindow, requestBudget = contextWindow, maxOutputTokens, vision } = spec;
      const small = spec.small ?? listedSmall ?? isSmallModel(servedBy ?? id) ?? isSmallModel(id);
      return { provider, id, limitKey, requestBudget, contextWindow, maxOutputTokens, small, vision };
    },
    identify,
    async complete(request, options) {
      await identify(options.signal);
      adapter ??= await ADAPTERS[wire](target);
      const reply = await adapter(request, options);
      if (reply.model !== (servedBy ?? target.model)) memory?.set(reply.model);
      servedBy = reply.model;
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
    small: own.small,
    vision: own.vision ?? base.vision,
    reasoningEffort: own.reasoningEffort ?? base.reasoningEffort,
    price: own.price ? { ...base.price, ...own.price } : base.price,
  };
}

interface ListedModel {
  id: string;
  small?: boolean;
}

/** Costs nothing, and proves the address and the key. */
export async function listModels({ wire, endpoint }: Server, signal: AbortSignal): Promise<ListedModel[]> {
  const { data, models } = await requestJson(endpoint, MODEL_LISTS[wire] ?? "/models", { signal });
  const list = data ?? models;
  return (Array.isArray(list) ? list : []).flatMap((entry) => {
    const id = stringAt(entry, "id") ?? stringAt(entry, "name");
    // llama.cpp gives the size as a count, and Ollama as `3.2B`.
    const count = numberOf(valueAt(entry, "meta", "n_params"));
    const size = stringAt(entry, "details", "parameter_size") ?? "";
    return id ? { id, small: count ? count <= SMALL_MODEL_PARAMETERS : isSmallModel(size) } : [];
  });
}

async function firstModel(server: Server, signal: AbortSignal): Promise<ListedModel> {
  const listed = await listModels(server, signal).catch((error) => {
    if (error instanceof ModelError && error.kind === "bad_request") return [];
    throw error;
  });
  const chosen =
    listed.find(({ id }) => listedModel("openai", id)) ??
    listed.find(({ id }) => !/embed|minilm|whisper|tts/i.test(id));
  if (chosen) return chosen;
  const { name, advice } = server.endpoint;
  throw new ModelError("model_gone", `${name} lists no model to talk to. Name one with --model.`, {
    advice: advice?.model_gone,
  });
}
