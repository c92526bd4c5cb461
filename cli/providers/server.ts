// What the providers that are an API at an address have in common.
import { UsageError } from "../../shared/errors.ts";
import { isJsonObject, stringAt, valueAt } from "../../shared/json.ts";
import type { Adapter, ServedModel } from "../../shared/models/adapter.ts";
import {
  costOf,
  isSmallModel,
  listedModel,
  type ModelSpec,
  SMALL_MODEL_PARAMETERS,
} from "../../shared/models/catalogue.ts";
import { type Endpoint, jsonHeaders, requestJson } from "../../shared/models/endpoint.ts";
import { numberOf } from "../../shared/models/failures.ts";
import type { Fetch } from "../../shared/models/http.ts";
import { type Model, ModelError } from "../../shared/models/model.ts";
import { AUTO_MODEL } from "../../shared/protocol/wire.ts";
import { MAX_TIMER_MS } from "../../shared/timers.ts";
import type { Config, Sourced } from "../config/config.ts";
import { asWebFetch, createFetch } from "../system/net/fetch.ts";
import { sha256 } from "../system/sha256.ts";
import { servingMemory } from "./model-memory.ts";
import type { Embedder, ModelOverrides, Selection } from "./provider.ts";

export interface Api extends Pick<Endpoint, "name" | "baseUrl" | "authHeaders" | "advice"> {
  stallSeconds?: number;
  adapter(served: ServedModel): Adapter | Promise<Adapter>;
  catalogue?: Readonly<Record<string, ModelSpec>>;
  unlisted: ModelSpec;
  /** The catalogue's budgets are a guess at a rate limit, which replies correct. Otherwise they are ceilings. */
  guessesBudget?: boolean;
  /** Without one, the server is asked for its first. */
  defaultModel?: string;
  modelsPath?: string;
}

/** A model may reason, or read a long prompt on a slow processor, for minutes without sending a word. */
const STALL_SECONDS = 600;
/** For requests that no model works on. */
export const PATIENCE_MS = 15_000;

export function connectToServer(api: Api, selection: Selection, config: Config) {
  const { provider, address, key } = selection;
  const auth = key
    ? "Correct it there, or save a new one with: polycode login"
    : `No key was sent to the address from ${address?.source}. Give it one with --api-key, or a preset's api_key.`;
  const endpoint: Endpoint = {
    name: api.name,
    baseUrl: api.baseUrl,
    key,
    authHeaders: api.authHeaders,
    stallMs: (config.settings.routing.stallTimeout ?? api.stallSeconds ?? STALL_SECONDS) * 1000,
    advice: { auth, ...api.advice },
    fetch: createFetch(config.env),
  };
  const list = (signal: AbortSignal) => listModels(endpoint, api.modelsPath ?? "/models", signal);

  /** The user's effort is not for a model that only describes an image or picks from a list. */
  function modelNamed(named = api.defaultModel, overrides?: ModelOverrides, isMain = false): Model {
    const limitKey = `${provider} ${endpoint.baseUrl} ${sha256(key?.value ?? "").slice(0, 12)}`;
    const serve = (model: string) => ({ endpoint, model, spec: specOf(model, api, config, overrides) });
    let served = serve(named ?? AUTO_MODEL);
    let adapter: Adapter | undefined;
    let listed: ListedModel | undefined;
    // llama.cpp answers to any name, and its reply says which file it has loaded.
    const memory =
      named && !api.defaultModel ? servingMemory(config.cacheHome, endpoint.baseUrl, named) : undefined;
    let servedBy = memory?.get()?.model;

    async function identify(signal: AbortSignal): Promise<void> {
      if (named || listed) return;
      listed = await firstModel(list(signal), endpoint);
      served = serve(listed.id);
    }

    return {
      get info() {
        const { model: id, spec } = served;
        const { contextWindow, requestBudget = contextWindow, maxOutputTokens, vision } = spec;
        const small = spec.small ?? listed?.small ?? isSmallModel(servedBy ?? id) ?? isSmallModel(id);
        return { provider, id, limitKey, requestBudget, contextWindow, maxOutputTokens, small, vision };
      },
      identify,
      async complete(request, options) {
        await identify(options.signal);
        adapter ??= withOptionalEffort(await api.adapter(served), served.model);
        const { model, spec } = served;
        const chosen = isMain ? chosenEffort(model, spec, config) : spec.reasoningEffort;
        const effort = chosen ?? (options.smallBudget ? spec.reasoningEffort : undefined);
        const reply = await adapter({ ...request, effort }, options);
        if (reply.model !== (servedBy ?? model)) memory?.set({ model: reply.model });
        servedBy = reply.model;
        return { ...reply, costUsd: reply.costUsd ?? costOf(reply.usage, spec.price) };
      },
    };
  }

  const model = modelNamed(selection.model, selection.overrides, true);
  const vision = model.info.vision === false ? undefined : model;
  return { endpoint, model, modelNamed, vision, listModels: list };
}

/** The flag, then the model's own setting, then the general one. */
export function chosenEffort(
  id: string,
  { efforts }: Pick<ModelSpec, "efforts">,
  { flags, settings }: Config,
): string | undefined {
  const own = flags.effort ? undefined : settings.models?.[id]?.reasoningEffort;
  return own ?? (settings.effort && (efforts?.[settings.effort] ?? settings.effort));
}

/** Few servers say beforehand whether a model has levels of effort, so one that refuses a level is asked without. */
function withOptionalEffort(adapter: Adapter, model: string): Adapter {
  let refused: string | undefined;
  return async (request, options) => {
    const { effort, ...without } = request;
    if (!effort || effort === refused) return adapter(without, options);
    try {
      return await adapter(request, options);
    } catch (error) {
      if (
        !(
          error instanceof ModelError &&
          error.kind === "bad_request" &&
          /effort|think|reasoning/i.test(error.message)
        )
      )
        throw error;
      const reply = await adapter(without, options);
      refused = effort;
      options.onEvent({
        type: "notice",
        level: "info",
        text: `${model} does not take the effort "${effort}", and works without it.`,
      });
      return reply;
    }
  };
}

/** The catalogue's entry, under the `models` setting, under a preset's overrides. */
function specOf(id: string, api: Api, { settings }: Config, preset?: ModelOverrides): ModelSpec {
  const base = (api.catalogue && Object.hasOwn(api.catalogue, id) && api.catalogue[id]) || api.unlisted;
  const own = { ...settings.models?.[id], ...preset };
  const { contextWindow: window, requestBudget: budget, maxOutputTokens = base.maxOutputTokens } = own;
  const isGuess = api.guessesBudget && !budget;
  const usual = isGuess || window ? Infinity : (base.requestBudget ?? Infinity);
  const ceiling = Math.floor(Math.min(window ?? base.contextWindow, budget ?? usual));
  return {
    ...base,
    ...own,
    contextWindow: ceiling,
    requestBudget: isGuess ? Math.min(ceiling, base.requestBudget ?? ceiling) : ceiling,
    maxOutputTokens: Math.floor(maxOutputTokens),
    price: { ...base.price, ...own.price },
  };
}

export interface ListedModel {
  id: string;
  small?: boolean;
}

export async function listModels(
  endpoint: Endpoint,
  path: string,
  signal: AbortSignal,
): Promise<ListedModel[]> {
  const { data, models, result } = await requestJson({ ...endpoint, stallMs: PATIENCE_MS }, path, { signal });
  const list = data ?? models ?? result;
  return (Array.isArray(list) ? list : []).flatMap((entry) => {
    // Cloudflare's `id` is not the name that a request gives, and Gemini's has a prefix.
    const id = ((result ? undefined : stringAt(entry, "id")) ?? stringAt(entry, "name"))?.replace(
      /^models\/(?=gem)/,
      "",
    );
    // llama.cpp gives the size as a count, and Ollama as `3.2B`.
    const count = numberOf(valueAt(entry, "meta", "n_params"));
    const size = stringAt(entry, "details", "parameter_size") ?? "";
    return id ? { id, small: count ? count <= SMALL_MODEL_PARAMETERS : isSmallModel(size) } : [];
  });
}

async function firstModel(listing: Promise<ListedModel[]>, { name, advice }: Endpoint): Promise<ListedModel> {
  const listed = await listing.catch((error) => {
    if (error instanceof ModelError && error.kind === "bad_request") return [];
    throw error;
  });
  const chosen =
    listed.find(({ id }) => listedModel("openai", id)) ??
    listed.find(({ id }) => !/embed|minilm|whisper|tts/i.test(id));
  if (chosen) return chosen;
  throw new ModelError("model_gone", `${name} lists no model to talk to. Name one with --model.`, {
    advice: advice?.model_gone,
  });
}

export function embedder(endpoint: Endpoint, path: string, model: string | undefined): Embedder | undefined {
  if (!model) return undefined;
  return async (texts, signal) => {
    if (texts.length === 0) return [];
    const { data } = await requestJson(endpoint, path, { body: { model, input: [...texts] }, signal });
    const vectors = (Array.isArray(data) ? data : [])
      .filter(isJsonObject)
      .toSorted((a, b) => Number(a.index ?? 0) - Number(b.index ?? 0))
      .map(({ embedding }) => embedding)
      .filter((vector): vector is number[] => Array.isArray(vector) && vector.every(Number.isFinite));
    if (vectors.length !== texts.length)
      throw new ModelError(
        "bad_request",
        `${endpoint.name} sent ${vectors.length} embeddings for ${texts.length} texts.`,
      );
    return vectors;
  };
}

/** A server's address with no slash at its end. `pastedPath` matches an ending that polycode adds itself. */
export function baseUrlOf({ value, source }: Sourced, pastedPath: RegExp): string {
  const url = URL.canParse(value.trim()) ? new URL(value.trim()) : undefined;
  // The value is not repeated, in case it is a key given to the wrong flag.
  if (!url || !/^https?:$/.test(url.protocol))
    throw new UsageError(`The address from ${source} must start with http:// or https://.`);
  if (url.username || url.password || url.search)
    throw new UsageError(`The address from ${source} cannot hold a user name, a password or a query.`);
  return url.origin + url.pathname.replace(/\/+$/, "").replace(pastedPath, "");
}

/**
 * Options for the providers' own clients. Left alone, they retry, and find keys and headers in the
 * environment and on disk. Here they get a stand-in key, and only the endpoint's own headers are sent.
 */
export function sdkOptions(endpoint: Endpoint, fetch: Fetch, moreHeaders?: Record<string, string>) {
  const headers = { ...jsonHeaders(endpoint), ...moreHeaders };
  return {
    baseURL: endpoint.baseUrl,
    apiKey: "unused",
    maxRetries: 0,
    timeout: MAX_TIMER_MS,
    logLevel: "off" as const,
    fetch: asWebFetch((url, request) => fetch(url, { ...request, headers, redirect: "follow" })),
  };
}
