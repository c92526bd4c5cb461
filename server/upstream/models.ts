// The models on offer, and what requests have shown of each: its limits, and whether it answers.
import { FREE_GROQ, listedModel, type ModelSpec, UNLISTED } from "../../shared/models/catalogue.ts";
import { numberOf } from "../../shared/models/failures.ts";
import type { HttpResponse } from "../../shared/models/http.ts";
import type { ChatRequest } from "../../shared/protocol/requests.ts";
import { AUTO_MODEL, type OfferedModel } from "../../shared/protocol/wire.ts";
import { ProxyError, type Trouble } from "../errors.ts";
import type { Log, Sha256 } from "../platform.ts";
import type { Settings, UpstreamSettings } from "../settings.ts";
import type { ConditionBoard } from "../store/conditions.ts";
import { HOUR, isWithin, MINUTE, SECOND } from "../time.ts";

/** How long a model in trouble is tried last, before a request finds out whether it has mended. */
const REST_MS: Record<Trouble, number> = {
  down: 30 * SECOND,
  key_refused: 5 * MINUTE,
  allowance_spent: 10 * MINUTE,
  retired: 10 * MINUTE,
};

const SMALLEST_CONTEXT = 2048;

export interface UpstreamModel {
  id: string;
  /** `openai/gpt-oss-120b` and `gpt-oss:20b` are both `gpt-oss`. */
  family: string;
  upstream: UpstreamSettings;
  spec: ModelSpec;
  /** Whether `auto` sends it text. */
  isForText: boolean;
  vision: boolean;
  /** Names its condition. A new key or address starts with a clean one. */
  subject: string;
  /** A server names its context only when a request has outgrown it. That lapses, as it may be restarted with more. */
  outgrown?: { limit: number; at: number };
}

function modelsOf(upstream: UpstreamSettings, secretHash: Sha256): UpstreamModel[] {
  const { kind, url, key, models, visionModel } = upstream;
  const account = secretHash(`${url} ${key}`).slice(0, 12);
  return [...new Set(visionModel ? [...models, visionModel] : models)].map((id) => {
    const spec =
      kind === "groq"
        ? (listedModel("groq", id) ?? UNLISTED.groq)
        : (listedModel("openai", id) ?? UNLISTED.other);
    const vision = id === visionModel || spec.vision === true;
    const family = id.toLowerCase().replace(/^.*\/|[-:]\d[\d.]*[bm]\b.*$/g, "");
    return {
      id,
      family,
      upstream,
      spec,
      isForText: models.includes(id),
      vision,
      subject: `${account} ${id}`,
    };
  });
}

export function offerModels(settings: Settings, secretHash: Sha256, board: ConditionBoard, log: Log) {
  const all = settings.upstreams.flatMap((upstream) => modelsOf(upstream, secretHash));
  const forText = all.filter(({ isForText }) => isForText);
  const isChosenForImages = ({ id, upstream }: UpstreamModel) => Number(id === upstream.visionModel);
  const forImages = all
    .filter(({ vision }) => vision)
    .sort((a, b) => isChosenForImages(b) - isChosenForImages(a));
  const forTextAt = new Map(
    settings.upstreams.map((upstream) => [upstream, forText.filter((model) => model.upstream === upstream)]),
  );
  const textModelsOf = (upstream: UpstreamSettings) => forTextAt.get(upstream) ?? [];

  /** Until a reply says otherwise, a Groq key is taken to be a free one. */
  function budgetOf(model: UpstreamModel): number {
    const { upstream, spec, subject, outgrown } = model;
    const context = outgrown && isWithin(HOUR, outgrown.at) ? outgrown.limit : spec.contextWindow;
    return (
      upstream.requestBudget ??
      Math.min(context, board.get(subject).tokensPerRequest ?? spec.requestBudget ?? Infinity)
    );
  }

  /** A stored 0 means that replies have shown no limit. */
  const modelAllowance = ({ upstream, subject }: UpstreamModel): number =>
    (board.get(subject).tokensPerDay ?? (upstream.kind === "groq" ? FREE_GROQ.tokensPerDay : 0)) || Infinity;

  function allowanceOf(upstream: UpstreamSettings): number {
    const offered = textModelsOf(upstream);
    const current = offered.filter((model) => troubleOf(model) !== "retired");
    return (current.length > 0 ? current : offered).reduce((sum, model) => sum + modelAllowance(model), 0);
  }

  function replyCapOf(model: UpstreamModel): number {
    const isFreeVision =
      model.upstream.kind === "groq" && model.vision && budgetOf(model) <= FREE_GROQ.tokensPerMinute;
    return Math.min(
      settings.maxReplyTokens,
      isFreeVision ? FREE_GROQ.visionOutputTokens : model.spec.maxOutputTokens,
    );
  }

  /** A spent allowance ends when the provider said that it would. Any other trouble ends with an answer. */
  function troubleOf({ subject }: UpstreamModel): Trouble | undefined {
    const { trouble, seenAt, endsAt } = board.get(subject);
    const hasEnded = endsAt !== null && !isWithin(endsAt - seenAt, seenAt);
    return trouble && !hasEnded ? (trouble as Trouble) : undefined;
  }

  function isTired(model: UpstreamModel): boolean {
    const trouble = troubleOf(model);
    return trouble !== undefined && isWithin(REST_MS[trouble], board.get(model.subject).seenAt);
  }

  /** One failure may be the request's own doing, so it sends nobody else away from a warm cache. */
  const isResting = (model: UpstreamModel): boolean =>
    isTired(model) && (troubleOf(model) !== "down" || textModelsOf(model.upstream).every(isTired));

  function noteTrouble(model: UpstreamModel, trouble: Trouble, waitMs: number | undefined): void {
    if (troubleOf(model) === trouble && isTired(model)) return;
    const seenAt = Date.now();
    const endsAt = trouble === "allowance_spent" && waitMs !== undefined ? seenAt + Math.ceil(waitMs) : null;
    board.note(model.subject, { trouble, seenAt, endsAt });
    log({ event: "model_resting", upstream: model.upstream.name, model: model.id, reason: trouble });
  }

  return {
    budgetOf,
    textModelsOf,
    troubleOf,
    allowanceOf,

    /** The tokens a day that all upstreams admit together, within the budget of each. */
    capacity: (): number =>
      settings.upstreams.reduce(
        (sum, upstream) => sum + Math.min(allowanceOf(upstream), upstream.tokensPerDay ?? Infinity),
        0,
      ),

    /** Groq counts the allowance against the minute's tokens, so a client that names none gets a modest one. */
    replyTokens: (model: UpstreamModel, request: ChatRequest): number =>
      Math.min(
        replyCapOf(model),
        request.max_completion_tokens ?? request.max_tokens ?? Math.ceil(budgetOf(model) / 4),
      ),

    candidates(asked: string, hasImages: boolean): UpstreamModel[] {
      const named = all.filter(({ id }) => id === asked);
      if (named.length === 0 && asked !== AUTO_MODEL) {
        const ids = [...new Set(all.map(({ id }) => id))].join(", ");
        throw new ProxyError(
          "model_not_found",
          `This proxy offers only these models: ${AUTO_MODEL}, ${ids}.`,
        );
      }
      const able = hasImages ? forImages : forText;
      if (able.length === 0)
        throw new ProxyError("invalid_request", "This proxy has no model that reads images.");
      return [...new Set([...named.filter(({ vision }) => vision || !hasImages), ...able])];
    },

    /** Those that rest go last, and the turn's own upstream first, since it has the prompt in its cache. */
    inOrder(candidates: UpstreamModel[], turnUpstream: string | undefined): UpstreamModel[] {
      const rank = (model: UpstreamModel) =>
        2 * Number(isResting(model)) + Number(model.upstream.name !== turnUpstream);
      return candidates.toSorted((a, b) => rank(a) - rank(b));
    },

    /** Groq's header gives the minute's tokens, which tell a free plan from a paid one. */
    noteLimits(model: UpstreamModel, { ok, headers }: HttpResponse): void {
      const was = board.get(model.subject);
      if (ok && was.trouble) board.note(model.subject, { trouble: null, endsAt: null });
      const tokensPerRequest =
        Math.floor(numberOf(headers.get("x-ratelimit-limit-tokens")) ?? 0) || was.tokensPerRequest;
      const isNews = tokensPerRequest !== was.tokensPerRequest || (ok && was.tokensPerDay === null);
      if (!isNews) return;
      const isFree =
        model.upstream.kind === "groq" && (tokensPerRequest ?? Infinity) <= FREE_GROQ.tokensPerMinute;
      board.note(model.subject, { tokensPerRequest, tokensPerDay: isFree ? FREE_GROQ.tokensPerDay : 0 });
    },

    noteFailure(model: UpstreamModel, { code, extras }: ProxyError): void {
      const { trouble, retryAfterMs, limit, allowance } = extras;
      if (code === "request_too_large" && limit && limit >= SMALLEST_CONTEXT && limit < budgetOf(model)) {
        model.outgrown = { limit: Math.floor(limit), at: Date.now() };
      }
      if (allowance && allowance !== modelAllowance(model)) {
        board.note(model.subject, { tokensPerDay: Math.floor(allowance) });
      }
      if (!trouble) return;
      const struck = extras.strikesAll ? all.filter(({ upstream }) => upstream === model.upstream) : [model];
      for (const one of struck) noteTrouble(one, trouble, retryAfterMs);
    },

    /** In the order that `auto` tries them now. */
    list: (): OfferedModel[] =>
      [...forText.toSorted((a, b) => Number(isResting(a)) - Number(isResting(b))), ...forImages]
        .filter(({ id }, index, models) => models.findIndex((other) => other.id === id) === index)
        .map((model) => ({
          id: model.id,
          object: "model",
          request_budget: budgetOf(model),
          max_output_tokens: replyCapOf(model),
          tools: true,
          vision: model.vision,
        })),
  };
}

export type Models = ReturnType<typeof offerModels>;
