import { failureOf, numberOf } from "../../shared/models/failures.ts";
import type { HttpResponse } from "../../shared/models/http.ts";
import type { ModelError } from "../../shared/models/model.ts";
import type { ChatRequest } from "../../shared/protocol/requests.ts";
import { ProxyError } from "../errors.ts";
import type { Log } from "../platform.ts";
import type { Settings } from "../settings.ts";
import { MINUTE } from "../time.ts";
import type { Exchange } from "./exchange.ts";
import { tooLarge, translate } from "./failures.ts";
import type { Model, Models } from "./models.ts";

const TOKENS_PER_IMAGE = 2048;
/** What a chat template adds to the messages. */
const TEMPLATE_TOKENS = 128;
const TYPICAL_BYTES_PER_TOKEN = 4;
/** Twice what prose or code reaches. */
const MOST_BYTES_PER_TOKEN = 10;
const LONGEST_REST = 10 * MINUTE;

export interface ChatPlan {
  request: ChatRequest;
  candidates: Model[];
  /** No token is shorter than a byte, so the request cannot cost more than this. */
  mostTokens: number;
  /** For the records, when the upstream reports no usage. */
  likelyInputTokens: number;
}

const likelyTokens = (bytes: number): number => Math.ceil(bytes / TYPICAL_BYTES_PER_TOKEN);

/** Of two failures, the one to report: the shortest wait, or else the first. */
function mostHopeful(first: ProxyError | undefined, second: ProxyError): ProxyError {
  const waitOf = (error: ProxyError) =>
    error.extras.retryAfterMs ?? (error.status >= 500 ? MINUTE : Infinity);
  return first && waitOf(first) <= waitOf(second) ? first : second;
}

export function chatUpstream(upstream: Settings["upstream"], models: Models, log: Log) {
  function bodyFor(model: Model, request: ChatRequest, install: string) {
    const { reasoningEffort } = model.spec;
    const replyTokens = models.replyTokens(model, request);
    // OpenAI's newer models refuse the old name, and many compatible servers ignore the new one.
    const takesNewName = upstream.isGroq || model.spec.price !== undefined;
    return {
      ...request,
      model: model.id,
      max_completion_tokens: takesNewName ? replyTokens : undefined,
      max_tokens: takesNewName ? undefined : replyTokens,
      reasoning_effort:
        reasoningEffort === "none"
          ? "none"
          : reasoningEffort && (request.reasoning_effort ?? reasoningEffort),
      stream_options: request.stream && !upstream.isGroq ? { include_usage: true } : undefined,
      disable_tool_validation: upstream.isGroq ? request.disable_tool_validation : undefined,
      user: install,
    };
  }

  /** Notes what a failure says about the model, and whether another might do better. */
  function learn(model: Model, { kind, details }: ModelError): boolean {
    if (kind === "model_gone" || (kind === "rate_limit" && details.scope === "day")) {
      if (model.restsUntil <= Date.now()) log({ event: "model_resting", model: model.id, reason: kind });
      model.restsUntil = Date.now() + Math.min(details.retryAfterMs ?? LONGEST_REST, LONGEST_REST);
    }
    return kind === "model_gone" || kind === "rate_limit" || kind === "unavailable";
  }

  return {
    plan(request: ChatRequest, bodyBytes: number): ChatPlan {
      const images = request.messages
        .flatMap((message) =>
          message.role === "user" && Array.isArray(message.content) ? message.content : [],
        )
        .flatMap((part) => (part.type === "image_url" ? [part.image_url.url] : []));
      const textBytes = images.reduce((bytes, url) => bytes - url.length, bodyBytes);
      const fixedTokens = images.length * TOKENS_PER_IMAGE;
      const likelyInputTokens = likelyTokens(textBytes) + fixedTokens;

      const candidates = models.candidates(request.model, images.length > 0);
      const window = upstream.requestBudget ?? Math.max(...candidates.map(({ spec }) => spec.contextWindow));
      if (textBytes > window * MOST_BYTES_PER_TOKEN) {
        throw tooLarge(Math.max(...candidates.map(models.budgetOf)), likelyInputTokens);
      }
      const replyTokens = Math.max(...candidates.map((model) => models.replyTokens(model, request)));
      return {
        // Fixed now: a budget learned meanwhile must not raise the allowance above what was reserved.
        request: { ...request, max_completion_tokens: replyTokens },
        candidates,
        mostTokens: textBytes + fixedTokens + TEMPLATE_TOKENS + replyTokens,
        likelyInputTokens,
      };
    },

    /** The first model to accept the request. Nothing has been sent to the client yet. */
    async open(
      plan: ChatPlan,
      install: string,
      exchange: Exchange,
    ): Promise<{ model: Model; response: HttpResponse }> {
      let failure: ProxyError | undefined;
      for (const model of plan.candidates) {
        try {
          const response = await exchange.post(
            upstream.url,
            upstream.key,
            bodyFor(model, plan.request, install),
          );
          model.tokensPerMinute =
            numberOf(response.headers.get("x-ratelimit-limit-tokens")) || model.tokensPerMinute;
          if (response.ok) {
            model.restsUntil = 0;
            return { model, response };
          }
          const refusal = await failureOf(response);
          // A redirect or an unknown path means a wrong address, which is no fault of the client's.
          const misdirected =
            refusal.kind === "bad_request" && response.status !== 400 && response.status !== 422;
          if (misdirected) throw new Error(`the upstream answered ${response.status}; check its address`);
          if (!learn(model, refusal)) throw translate(refusal, upstream.key);
          failure = mostHopeful(failure, translate(refusal, upstream.key));
        } catch (error) {
          const explained = exchange.explain(error);
          if (error instanceof ProxyError || exchange.signal.aborted || !(explained instanceof ProxyError))
            throw explained;
          failure = mostHopeful(failure, explained);
        }
      }
      throw failure;
    },
  };
}
