// Plans a chat request, and finds the first model that takes it.
import { failureOf } from "../../shared/models/failures.ts";
import type { Fetch, HttpResponse } from "../../shared/models/http.ts";
import { estimateTokens } from "../../shared/models/tokens.ts";
import type { ChatRequest } from "../../shared/protocol/requests.ts";
import { ProxyError } from "../errors.ts";
import { TOPIC_LENGTH } from "../limiter/ledger.ts";
import type { Sha256, WorkersAi } from "../platform.ts";
import type { Settings, UpstreamSettings } from "../settings.ts";
import { MINUTE } from "../time.ts";
import { type ChatSender, chatSender, type Exchange } from "./exchange.ts";
import { busy, tooLarge, translate } from "./failures.ts";
import { FairShare } from "./fair-share.ts";
import type { Models, UpstreamModel } from "./models.ts";

const TOKENS_PER_IMAGE = 2048;
/** What a chat template adds to the messages. */
const TEMPLATE_TOKENS = 128;
const TYPICAL_BYTES_PER_TOKEN = 4;
/** Twice what prose or code reaches. */
const MOST_BYTES_PER_TOKEN = 10;
/** Up to this request budget a model thinks as little as it can, unless the user says otherwise. */
const FRUGAL_BUDGET = 16_000;
const MIXED = "mixed";

type ChatMessage = ChatRequest["messages"][number];

export interface ChatPlan {
  request: ChatRequest;
  candidates: UpstreamModel[];
  /** Fixed now: a budget learned meanwhile must not raise the allowance above what is held. */
  replyTokens: number;
  images: number;
  topic: string;
  /** Whether it holds tools or earlier steps, in which any question could hide from its topic. */
  isBeyondTopic: boolean;
  /** No token is shorter than a byte, so the request cannot cost more than this. */
  mostTokens: number;
  likelyInputTokens: number;
}

/** What the search for a model needs of an admitted request. */
export interface ChatCall {
  install: string;
  exchange: Exchange;
  /** The upstream that served the turn last, and the family of the models that did. */
  servedBy: string;
  /** Called before each model is tried. It throws if that model's upstream has no tokens left. */
  choose(model: UpstreamModel): Promise<void> | undefined;
}

const withoutImages = (key: string, value: unknown) => (key === "image_url" ? undefined : value);

function imagesIn(messages: ChatMessage[]): string[] {
  const urls: string[] = [];
  for (const { role, content } of messages) {
    if (role !== "user" || typeof content === "string") continue;
    for (const part of content) if (part.type === "image_url") urls.push(part.image_url.url);
  }
  return urls;
}

const isAsked = ({ role }: ChatMessage) => role !== "assistant" && role !== "tool";

/** Steps of one task differ only in what the model and its tools have added. */
function topicOf(messages: ChatMessage[], sha256: Sha256): string {
  const asked = messages.filter(isAsked);
  const texts = asked.map(({ content }) =>
    typeof content === "string" ? content : JSON.stringify(content, withoutImages),
  );
  return sha256(texts.join("\n")).slice(0, TOPIC_LENGTH);
}

/** What a turn's record says once `model` has answered too. */
export function servedByAfter(before: string, model: UpstreamModel): string {
  const family = before.split(" ")[1] ?? model.family;
  return `${model.upstream.name} ${family === model.family ? family : MIXED}`;
}

/** A close count of a prompt whose usage never came. More than the model admits would have been refused. */
export function inputTokensOf({ request, images }: ChatPlan, budget: number): number {
  const text = JSON.stringify([request.messages, request.tools], withoutImages);
  return Math.min(budget, estimateTokens(text, budget) + images * TOKENS_PER_IMAGE);
}

/** Groq refuses `reasoning_content`, and `reasoning` for a model that has none. */
function messagesFor(model: UpstreamModel, messages: ChatMessage[], isOwnReasoning: boolean): ChatMessage[] {
  const isGroq = model.upstream.kind === "groq";
  if (isOwnReasoning && !isGroq) return messages;
  const takesIt = isOwnReasoning && (model.spec.reasoningEffort ?? "none") !== "none";
  return messages.map((message) => {
    if (message.role !== "assistant") return message;
    const reasoning = takesIt ? (message.reasoning ?? message.reasoning_content) : undefined;
    return { ...message, reasoning, reasoning_content: undefined };
  });
}

/** A listed model gets only what it takes. Of any other, the user who asks for an effort knows best. */
function effortFor({ spec }: UpstreamModel, asked: string | undefined, budget: number): string | undefined {
  if (!spec.reasoningEffort) return spec.price ? undefined : asked;
  if (spec.reasoningEffort === "none" || asked === "none") return spec.reasoningEffort;
  return asked ?? (budget <= FRUGAL_BUDGET ? spec.reasoningEffort : undefined);
}

/** Of two failures, the one to report: the shortest wait, or else the first. */
function mostHopeful(first: ProxyError | undefined, second: ProxyError): ProxyError {
  const waitOf = ({ extras }: ProxyError) =>
    extras.retryAfterMs ?? (extras.trouble === "down" ? MINUTE : Infinity);
  return first && waitOf(first) <= waitOf(second) ? first : second;
}

export function chatUpstream(
  { upstreams, maxMessages }: Settings,
  models: Models,
  { fetch, sha256, ai }: { fetch: Fetch; sha256: Sha256; ai: WorkersAi | undefined },
) {
  const senders = new Map(upstreams.map((upstream) => [upstream, chatSender(upstream, fetch, ai)]));
  const fairShare = new FairShare();

  function bodyFor(model: UpstreamModel, plan: ChatPlan, install: string, isOwnReasoning: boolean) {
    const { request } = plan;
    const isGroq = model.upstream.kind === "groq";
    const replyTokens = Math.min(plan.replyTokens, models.replyTokens(model, request));
    // OpenAI's newer models refuse the old name, and many compatible servers ignore the new one.
    const takesNewName = isGroq || model.spec.price !== undefined;
    // V8 is slow to add fields to a spread copy.
    return Object.assign({}, request, {
      model: model.id,
      messages: messagesFor(model, request.messages, isOwnReasoning),
      max_completion_tokens: takesNewName ? replyTokens : undefined,
      max_tokens: takesNewName ? undefined : replyTokens,
      reasoning_effort: effortFor(model, request.reasoning_effort, models.budgetOf(model)),
      stream_options: request.stream && !isGroq ? { include_usage: true } : undefined,
      disable_tool_validation: isGroq ? request.disable_tool_validation : undefined,
      chat_template_kwargs: takesNewName ? undefined : request.chat_template_kwargs,
      user: install,
    });
  }

  async function ask(
    model: UpstreamModel,
    body: { model: string },
    exchange: Exchange,
  ): Promise<HttpResponse> {
    exchange.expect(model.upstream.stallMs);
    const response = await (senders.get(model.upstream) as ChatSender)(body, exchange.signal);
    models.noteLimits(model, response);
    if (response.ok) return response;
    const refusal = await failureOf(response);
    // A redirect or an unknown path means a wrong address, which is no fault of the client's.
    if (refusal.kind === "bad_request" && response.status !== 400 && response.status !== 422) {
      throw new Error(`the upstream answered ${response.status}; check its address`);
    }
    throw translate(refusal, response.status, model.upstream.key);
  }

  async function firstToAnswer(plan: ChatPlan, call: ChatCall) {
    const { candidates } = plan;
    const { install, exchange } = call;
    const [turnUpstream, turnFamily = candidates[0]?.family] = call.servedBy.split(" ");
    let failure: ProxyError | undefined;
    let givenUp: UpstreamSettings | undefined;
    for (const model of models.inOrder(candidates, turnUpstream)) {
      if (model.upstream === givenUp) continue;
      try {
        const choosing = call.choose(model);
        if (choosing) await choosing;
        // Other servers name the field in their own ways, and some refuse it.
        const isUnderstood =
          model.upstream.kind === "groq" || !turnUpstream || model.upstream.name === turnUpstream;
        const body = bodyFor(model, plan, install, isUnderstood && model.family === turnFamily);
        return await ask(model, body, exchange);
      } catch (error) {
        const explained = exchange.explain(error);
        if (!(explained instanceof ProxyError)) throw explained;
        models.noteFailure(model, explained);
        if (exchange.signal.aborted || !(explained.status === 429 || explained.status === 502))
          throw explained;
        if (explained.extras.strikesAll) givenUp = model.upstream;
        failure = mostHopeful(failure, explained);
      }
    }
    throw failure;
  }

  return {
    plan(request: ChatRequest, bodyBytes: number): ChatPlan {
      if (request.messages.length > maxMessages) {
        throw new ProxyError("body_too_large", `The request has over ${maxMessages} messages.`);
      }
      const images = imagesIn(request.messages);
      const textBytes = images.reduce((bytes, url) => bytes - url.length, bodyBytes);
      const fixedTokens = images.length * TOKENS_PER_IMAGE;
      const likelyInputTokens = Math.ceil(textBytes / TYPICAL_BYTES_PER_TOKEN) + fixedTokens;

      const candidates = models.candidates(request.model, images.length > 0);
      const window = Math.max(
        ...candidates.map(({ upstream, spec }) => upstream.requestBudget ?? spec.contextWindow),
      );
      if (textBytes > window * MOST_BYTES_PER_TOKEN) {
        throw tooLarge(Math.max(...candidates.map(models.budgetOf)), likelyInputTokens);
      }
      const replyTokens = Math.max(...candidates.map((model) => models.replyTokens(model, request)));
      return {
        request,
        replyTokens,
        candidates,
        images: images.length,
        topic: topicOf(request.messages, sha256),
        isBeyondTopic: request.tools !== undefined || !request.messages.every(isAsked),
        mostTokens: textBytes + fixedTokens + TEMPLATE_TOKENS + replyTokens,
        likelyInputTokens,
      };
    },

    /** Opens the request at the first model to accept it, unless others have a better claim to scarce ones. */
    async open(plan: ChatPlan, call: ChatCall): Promise<HttpResponse> {
      const waitMs = fairShare.holdBackMs(call.install, Date.now());
      if (waitMs > 0) throw busy("minute", waitMs);
      try {
        const response = await firstToAnswer(plan, call);
        fairShare.served(call.install, plan.likelyInputTokens);
        return response;
      } catch (error) {
        if (error instanceof ProxyError && error.extras.scope === "minute") {
          fairShare.refused(call.install, error.extras.retryAfterMs ?? 0, Date.now());
        }
        throw error;
      }
    },
  };
}
