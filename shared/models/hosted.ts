// What a client asks of a polycode proxy.

import { stringAt } from "../json.ts";
import { AUTO_MODEL, HEADERS, PATHS, type Quota } from "../protocol/wire.ts";
import {
  costOf,
  FREE_GROQ,
  FREE_GROQ_PLAN,
  isSmallModel,
  listedModel,
  type Price,
  UNLISTED,
} from "./catalogue.ts";
import { chatAdapter, GROQ_QUIRKS, USUAL_QUIRKS } from "./chat-adapter.ts";
import { type Endpoint, requestJson, requestPicture } from "./endpoint.ts";
import { numberOf } from "./failures.ts";
import type { Fetch, HttpResponse } from "./http.ts";
import { type InstallOptions, installFetch } from "./install.ts";
import { type Model, ModelError, type PictureMaker } from "./model.ts";

/** The proxy may have a model on a slow processor behind it. */
const STALL_MS = 600_000;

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

export interface HostedModelOptions {
  id?: string;
  /** What the proxy last said that one request may hold. */
  requestBudget?: number;
  /** The user's own limit on a request. */
  ceiling?: number;
  maxOutputTokens?: number;
  /** Called when a reply names another budget, which `info` has by then. */
  onBudget?(requestBudget: number): void;
  /** The model that last answered for `id`. */
  servedBy?: string;
  onServedBy?(model: string): void;
  /** What the user's settings say of a model. */
  overridesOf?(model: string): { price?: Price; small?: boolean } | undefined;
}

export function hostedModel(proxy: Endpoint, options: HostedModelOptions = {}): Model {
  const { id = AUTO_MODEL, onBudget, onServedBy, overridesOf } = options;
  const spec = UNLISTED.groq;
  const { ceiling = Infinity, maxOutputTokens = spec.maxOutputTokens } = options;
  let admitted = options.requestBudget ?? FREE_GROQ.tokensPerMinute;
  let servedBy = options.servedBy ?? (id === AUTO_MODEL ? undefined : id);
  const learnServedBy = (model: string) => {
    if (model !== servedBy) onServedBy?.(model);
    servedBy = model;
  };
  return {
    get info() {
      const requestBudget = Math.min(admitted, ceiling);
      // With the budget in the key, a limit learned under the proxy's old plan does not outlive it.
      const limitKey = `hosted ${proxy.baseUrl} ${admitted}`;
      const real = servedBy ?? id;
      const small = overridesOf?.(id)?.small ?? overridesOf?.(real)?.small ?? isSmallModel(real);
      return { provider: "hosted", id, limitKey, requestBudget, maxOutputTokens, small, vision: false };
    },
    async identify(signal) {
      if (servedBy) return;
      const { data } = await requestJson(proxy, PATHS.models, { signal });
      learnServedBy(stringAt(Array.isArray(data) ? data[0] : undefined, "id") ?? id);
    },
    async complete(request, callOptions) {
      let headers: HttpResponse["headers"] | undefined;
      const fetch: Fetch = async (_url, http) => {
        const named = { ...http, headers: { ...http?.headers, [HEADERS.turn]: request.turnId } };
        const response = await proxy.fetch(proxy.baseUrl + PATHS.chat, named);
        headers = response.headers;
        return response;
      };
      const send = chatAdapter({ endpoint: { ...proxy, fetch }, model: id, spec }, PROXY_QUIRKS);
      const reply = await send(request, callOptions);
      const budget = numberOf(headers?.get(HEADERS.requestBudget));
      if (budget && budget !== admitted) {
        admitted = budget;
        onBudget?.(budget);
      }
      const model = headers?.get(HEADERS.model) ?? reply.model;
      const turnsRemaining = numberOf(headers?.get(HEADERS.turnsRemaining));
      const price = { ...listedModel("groq", model)?.price, ...overridesOf?.(model)?.price };
      learnServedBy(model);
      return { ...reply, model, turnsRemaining, costUsd: costOf(reply.usage, price) };
    },
  };
}

export function hostedPictures(proxy: Endpoint): PictureMaker {
  return (prompt, { signal, turnId }) =>
    requestPicture(proxy, PATHS.images, { body: { prompt }, headers: { [HEADERS.turn]: turnId }, signal });
}

/** Costs no turn. */
export async function fetchQuota(proxy: Endpoint, signal: AbortSignal): Promise<Quota> {
  const { limit, remaining, reset_at } = await requestJson(proxy, PATHS.quota, { signal });
  if (typeof limit !== "number" || typeof remaining !== "number")
    throw new ModelError("bad_request", `${proxy.name} sent no quota. Check the address.`);
  return { limit, remaining, reset_at: typeof reset_at === "string" ? reset_at : null };
}
