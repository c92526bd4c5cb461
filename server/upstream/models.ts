import { FREE_GROQ, listedModel, type ModelSpec, UNLISTED } from "../../shared/models/catalogue.ts";
import type { ChatRequest } from "../../shared/protocol/requests.ts";
import { AUTO_MODEL, type OfferedModel } from "../../shared/protocol/wire.ts";
import { ProxyError } from "../errors.ts";
import type { Settings } from "../settings.ts";

/** An offered model, with what this process has learned about it from the upstream's replies. */
export interface Model {
  id: string;
  spec: ModelSpec;
  vision: boolean;
  /** The largest request that the operator's plan admits. */
  tokensPerMinute?: number;
  /** Until then it is tried last, having been retired or used up. */
  restsUntil: number;
}

export function offerModels(upstream: Settings["upstream"]) {
  const { isGroq, visionModel, maxReplyTokens } = upstream;

  const models = [...new Set([...upstream.models, ...(visionModel ? [visionModel] : [])])].map(
    (id): Model => {
      const spec =
        (isGroq ? listedModel("groq", id) : listedModel("openai", id)) ?? UNLISTED[isGroq ? "groq" : "other"];
      return { id, spec, vision: id === visionModel || spec.vision === true, restsUntil: 0 };
    },
  );
  const forText = models.filter(({ id }) => upstream.models.includes(id));
  const forImages = models
    .filter(({ vision }) => vision)
    .sort((a, b) => Number(b.id === visionModel) - Number(a.id === visionModel));

  /** Until a reply says otherwise, a Groq key is taken to be a free one. */
  const budgetOf = ({ spec, tokensPerMinute }: Model): number =>
    upstream.requestBudget ?? Math.min(spec.contextWindow, tokensPerMinute ?? spec.requestBudget ?? Infinity);

  function replyCapOf(model: Model): number {
    const isFreeVision = isGroq && model.vision && budgetOf(model) <= FREE_GROQ.tokensPerMinute;
    return Math.min(maxReplyTokens, isFreeVision ? FREE_GROQ.visionOutputTokens : model.spec.maxOutputTokens);
  }

  return {
    budgetOf,

    /** Groq counts the allowance against the minute's tokens, so a client that names none gets a modest one. */
    replyTokens: (model: Model, request: ChatRequest): number =>
      Math.min(
        replyCapOf(model),
        request.max_completion_tokens ?? request.max_tokens ?? Math.ceil(budgetOf(model) / 4),
      ),

    /** In the order to try them. */
    candidates(asked: string, hasImages: boolean): Model[] {
      const named = models.find(({ id }) => id === asked);
      if (!named && asked !== AUTO_MODEL) {
        const ids = models.map(({ id }) => id).join(", ");
        throw new ProxyError(
          "model_not_found",
          `This proxy offers only these models: ${AUTO_MODEL}, ${ids}.`,
        );
      }
      const able = hasImages ? forImages : forText;
      if (able.length === 0)
        throw new ProxyError("invalid_request", "This proxy has no model that reads images.");
      const ordered = named && (named.vision || !hasImages) ? [...new Set([named, ...able])] : able;
      const now = Date.now();
      return ordered.toSorted((a, b) => Number(a.restsUntil > now) - Number(b.restsUntil > now));
    },

    list: (): OfferedModel[] =>
      models.map((model) => ({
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
