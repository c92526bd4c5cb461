import type { JsonObject } from "../json.ts";
import type { UnpricedReply } from "./adapter.ts";
import { type CallDelta, CallDeltas } from "./call-deltas.ts";
import { CHAT_FORMAT } from "./chat-request.ts";
import { unfinished } from "./endpoint.ts";
import { classifyFailure, numberOf } from "./failures.ts";
import { InlineReasoning, type Split } from "./inline-reasoning.ts";
import { type CallOptions, ModelError, type Reasoning, type Usage } from "./model.ts";

interface ChatUsage {
  prompt_tokens?: number;
  completion_tokens?: number;
  prompt_tokens_details?: { cached_tokens?: number } | null;
}

interface Delta {
  content?: string | null;
  reasoning?: string | null;
  reasoning_content?: string | null;
  reasoning_details?: JsonObject[] | null;
  tool_calls?: CallDelta[] | null;
}

/** A chunk as any server may send it: looser than the SDK's type, and with the fields that others add. */
export interface Chunk {
  model?: string;
  choices?: {
    delta?: Delta | null;
    /** In place of deltas, from a server that does not stream. */
    message?: Delta | null;
    finish_reason?: string | null;
  }[];
  usage?: ChatUsage | null;
  x_groq?: { usage?: ChatUsage | null; error?: string | null } | null;
}

export async function readChatReply(
  chunks: AsyncIterable<Chunk>,
  askedModel: string,
  onEvent: CallOptions["onEvent"],
  alive: () => void,
): Promise<UnpricedReply> {
  const deltas = new CallDeltas();
  const details: JsonObject[] = [];
  let text = "";
  let model = askedModel;
  let usage: Usage | undefined;
  let reasoning: Reasoning | undefined;
  let finish: string | undefined;
  const inline = new InlineReasoning();
  const show = (split: Split) => {
    if (split.reasoning) onEvent({ type: "reasoning_delta", text: split.reasoning });
    if (split.text) onEvent({ type: "text_delta", text: split.text });
    text += split.text;
  };

  try {
    for await (const chunk of chunks) {
      if (chunk.x_groq?.error) throw classifyFailure({ body: chunk.x_groq.error });
      const { message, delta = message, finish_reason } = chunk.choices?.[0] ?? {};
      model = chunk.model || model;
      usage = usageOf(chunk.usage ?? chunk.x_groq?.usage) ?? usage;
      finish = finish_reason || finish;
      if (finish_reason || Object.values(delta ?? {}).some(Boolean)) alive();
      const field = delta?.reasoning_content ? "reasoning_content" : "reasoning";
      const thought = delta?.[field];
      if (thought) {
        reasoning = { field, model: askedModel, text: (reasoning?.text ?? "") + thought };
        onEvent({ type: "reasoning_delta", text: thought });
      }
      if (typeof delta?.content === "string") show(inline.push(delta.content));
      for (const call of delta?.tool_calls ?? []) deltas.add(call);
      for (const detail of delta?.reasoning_details ?? []) addDetail(details, detail);
    }
  } catch (error) {
    // Only the usage comes after the finish reason, and a whole reply is worth more than that.
    if (!finish) throw error;
  }
  if (!finish || finish === "error") throw unfinished();
  if (finish === "content_filter")
    throw new ModelError("bad_request", "its content filter stopped the reply.");
  show(inline.end());

  const { calls, extras } = deltas.finish();
  const data = {
    ...(details.length > 0 && { reasoning_details: details }),
    ...(extras.some(Boolean) && { extra_content: extras }),
  };
  const native = Object.keys(data).length > 0 ? { format: CHAT_FORMAT, model: askedModel, data } : undefined;
  return {
    text,
    toolCalls: calls,
    finish: finish === "length" ? "length" : "stop",
    model,
    usage,
    reasoning,
    native,
  };
}

function usageOf(usage: ChatUsage | null | undefined): Usage | undefined {
  const input = numberOf(usage?.prompt_tokens);
  if (input === undefined) return undefined;
  const cached = numberOf(usage?.prompt_tokens_details?.cached_tokens);
  return { input, output: numberOf(usage?.completion_tokens) ?? 0, ...(cached ? { cached } : {}) };
}

/** OpenRouter streams one signed block as many pieces, and checks the signature against their whole text. */
function addDetail(details: JsonObject[], piece: JsonObject): void {
  const last = details.at(-1);
  if (!last || piece.type !== "reasoning.text" || last.type !== piece.type || last.index !== piece.index) {
    details.push(piece);
    return;
  }
  last.text = `${last.text ?? ""}${piece.text ?? ""}`;
  if (piece.signature) last.signature = piece.signature;
}
