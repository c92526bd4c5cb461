// What a client asks of a polycode proxy.

import { stringAt, valueAt } from "../json.ts";
import { SERVICE_STATES } from "../protocol/status.ts";
import { AUTO_MODEL, HEADERS, PATHS, type Quota } from "../protocol/wire.ts";
import {
  costOf,
  FREE_GROQ,
  FREE_GROQ_PLAN,
  isSmallModel,
  listedModel,
  type ModelSpec,
  UNLISTED,
} from "./catalogue.ts";
import { chatAdapter, GROQ_QUIRKS, USUAL_QUIRKS } from "./chat-adapter.ts";
import { type Endpoint, requestJson, requestPicture } from "./endpoint.ts";
import { numberOf } from "./failures.ts";
import type { Fetch, HttpResponse } from "./http.ts";
import { type InstallOptions, installFetch } from "./install.ts";
import { type Model, ModelError, type PictureMaker, type Witnessed } from "./model.ts";

/** The proxy may have a model on a slow processor behind it. */
const STALL_MS = 600_000;
const LISTING_MS = 15_000;

/** The proxy leaves out the reasoning that its upstream would refuse. */
const PROXY_QUIRKS = { ...GROQ_QUIRKS, reasoningFields: USUAL_QUIRKS.reasoningFields };

const OWN_KEY = `A key of your own (polycode login) skips the proxy, and has its own plan's limits. ${FREE_GROQ_PLAN}`;

/** Its `baseUrl` is the proxy's address. */
export function proxyEndpoint(options: InstallOptions, stallMs = STALL_MS): Endpoint {
  return {
    name: `The proxy at ${new URL(options.proxyUrl).host}`,
    baseUrl: options.proxyUrl,
    fetch: installFetch(options),
    stallMs,
    advice: {
      turn_limit: OWN_KEY,
      rate_limit: OWN_KEY,
      too_large: `A paid key of your own (polycode login) admits larger requests. ${FREE_GROQ_PLAN}`,
    },
  };
}

/** What a server last said of the model that answers: its id, and what one request may hold. */
export interface Serving {
  model: string;
  budget?: number;
}

export interface HostedModelOptions {
  id?: string;
  /** Without one, the proxy chooses. */
  effort?: string;
  /** The user's own limits. */
  overrides?: Partial<ModelSpec>;
  /** The user's entries, by model id. */
  catalogue?: Record<string, Partial<ModelSpec>>;
  memory?: { get(): Serving | undefined; set(serving: Serving): void };
}

export function hostedModel(proxy: Endpoint, options: HostedModelOptions = {}): Model {
  const { id = AUTO_MODEL, overrides = {}, catalogue, memory } = options;
  const spec = UNLISTED.groq;
  const { contextWindow = Infinity, requestBudget: ceiling = contextWindow, small } = overrides;
  const { maxOutputTokens = spec.maxOutputTokens } = overrides;
  let serving = memory?.get();
  let history: Witnessed | undefined;
  function learn(model: string, budget = serving?.budget): void {
    if (model !== serving?.model || budget !== serving.budget) memory?.set({ model, budget });
    serving = { model, budget };
  }
  return {
    get info() {
      const { model = id, budget = FREE_GROQ.tokensPerMinute } = serving ?? {};
      // With the budget in the key, a limit learned under the proxy's old plan does not outlive it.
      const limits = {
        limitKey: `hosted ${proxy.baseUrl} ${budget}`,
        requestBudget: Math.min(budget, ceiling),
      };
      const abilities = { small: small ?? catalogue?.[model]?.small ?? isSmallModel(model), vision: false };
      return {
        provider: "hosted",
        id,
        upstream: id === AUTO_MODEL ? model : id,
        maxOutputTokens,
        ...limits,
        ...abilities,
      };
    },
    witness(given) {
      history = given;
    },
    async identify(signal) {
      if (serving || id !== AUTO_MODEL) return;
      try {
        const { data } = await requestJson({ ...proxy, stallMs: LISTING_MS }, PATHS.models, { signal });
        const [first] = Array.isArray(data) ? data : [];
        learn(stringAt(first, "id") ?? id, numberOf(valueAt(first, "request_budget")) || undefined);
      } catch (error) {
        // A turn can do without the list. A refused invite is not tried twice.
        if (!(error instanceof ModelError) || error.kind === "auth") throw error;
        serving = { model: id };
      }
    },
    async complete(request, callOptions) {
      let headers: HttpResponse["headers"] | undefined;
      const fetch: Fetch = async (_url, http) => {
        const head = history?.head();
        const own = { [HEADERS.turn]: request.turnId, ...(head && { [HEADERS.head]: head }) };
        const response = await proxy.fetch(proxy.baseUrl + PATHS.chat, {
          ...http,
          headers: { ...http?.headers, ...own },
        });
        headers = response.headers;
        // At once, since the reply may yet be stopped.
        const receipt = headers.get(HEADERS.receipt);
        if (head && receipt) history?.keep(proxy.baseUrl, receipt);
        return response;
      };
      const send = chatAdapter({ endpoint: { ...proxy, fetch }, model: id, spec }, PROXY_QUIRKS);
      const reply = await send({ ...request, effort: options.effort }, callOptions);
      const model = headers?.get(HEADERS.model) ?? reply.model;
      const turnsRemaining = numberOf(headers?.get(HEADERS.turnsRemaining));
      const tokensRemaining = numberOf(headers?.get(HEADERS.tokensRemaining));
      const price = { ...listedModel("groq", model)?.price, ...catalogue?.[model]?.price };
      learn(model, numberOf(headers?.get(HEADERS.requestBudget)) || undefined);
      return { ...reply, model, turnsRemaining, tokensRemaining, costUsd: costOf(reply.usage, price) };
    },
  };
}

export function hostedPictures(proxy: Endpoint): PictureMaker {
  return (prompt, { signal, turnId }) =>
    requestPicture(proxy, PATHS.images, { body: { prompt }, headers: { [HEADERS.turn]: turnId }, signal });
}

/** Costs no turn. */
export async function fetchQuota(proxy: Endpoint, signal: AbortSignal): Promise<Quota> {
  const reply = await requestJson(proxy, PATHS.quota, { signal });
  const { limit, remaining, reset_at, reset_after, tighter_limit: tighter } = reply;
  if (typeof limit !== "number" || typeof remaining !== "number")
    throw new ModelError("bad_request", `${proxy.name} sent no quota. Check the address.`);
  return {
    limit,
    remaining,
    reset_at: typeof reset_at === "string" ? reset_at : null,
    reset_after: numberOf(reset_after),
    install_id: stringAt(reply, "install_id"),
    state: SERVICE_STATES.find((state) => state === reply.state),
    tighter_limit: tighter
      ? {
          unit: stringAt(tighter, "unit") === "network_turns" ? "network_turns" : "tokens",
          remaining: numberOf(valueAt(tighter, "remaining")) ?? 0,
          retry_after: numberOf(valueAt(tighter, "retry_after")) ?? 0,
        }
      : undefined,
  };
}
