// Reads a Chat Completions reply, as any server may send it.
import { createParser } from "eventsource-parser";
import { isJsonObject, type Json, type JsonObject, stringAt, tryParseJson, valueAt } from "../json.ts";
import { cacheCounts, callId, callsRunAway, type StreamWatcher, type UnpricedReply } from "./adapter.ts";
import { unfinished } from "./endpoint.ts";
import { classifyFailure, numberOf } from "./failures.ts";
import { type HttpResponse, textOf } from "./http.ts";
import { InlineReasoning, type Split } from "./inline-reasoning.ts";
import { ModelError, type Reasoning, type ToolCall, type Usage } from "./model.ts";

export const CHAT_FORMAT = "chat";
/** A piece is about a token. */
const PIECES_A_REPORT = 8;

interface ChatUsage {
  prompt_tokens?: number;
  completion_tokens?: number;
  prompt_tokens_details?: { cached_tokens?: number; cache_write_tokens?: number } | null;
  /** Gemini counts thinking only here. */
  total_tokens?: number;
  /** DeepSeek's count of cached tokens. */
  prompt_cache_hit_tokens?: number;
  /** What OpenRouter charged, in US dollars. */
  cost?: number;
}

interface Delta {
  /** Mistral sends a list of parts, and Workers AI sends a figure as a number. */
  content?: Json;
  reasoning?: string | null;
  reasoning_content?: string | null;
  reasoning_details?: JsonObject[] | null;
  tool_calls?: CallDelta[] | null;
}

/** Looser than the SDK's type, and with the fields that other servers add. */
export interface Chunk {
  model?: string;
  choices?: {
    delta?: Delta | null;
    /** In place of deltas, from a server that does not stream. */
    message?: Delta | null;
    finish_reason?: string | null;
  }[];
  usage?: ChatUsage | null;
  /** Stands for the `[DONE]` that closes a stream. */
  done?: boolean;
  x_groq?: { usage?: ChatUsage | null; error?: string | null } | null;
}

export async function* chunksOf(response: HttpResponse): AsyncGenerator<Chunk> {
  // Some servers ignore `stream`. LM Studio answers a wrong path with status 200 and an error.
  if (response.headers.get("content-type")?.startsWith("application/json")) {
    yield parseChunk(await textOf(response, Number.POSITIVE_INFINITY), 400);
    return;
  }
  const events: string[] = [];
  const parser = createParser({ onEvent: ({ data }) => events.push(data) });
  const decoder = new TextDecoder();
  for await (const bytes of response.body ?? []) {
    parser.feed(decoder.decode(bytes, { stream: true }));
    for (const data of events.splice(0))
      if (data) yield data === "[DONE]" ? { done: true } : parseChunk(data);
  }
}

function parseChunk(text: string, status?: number): Chunk {
  const chunk: unknown = JSON.parse(text);
  if (!isJsonObject(chunk)) return {};
  if (chunk.error) throw classifyFailure({ status, body: chunk });
  return chunk;
}

export async function readChatReply(
  chunks: AsyncIterable<Chunk>,
  askedModel: string,
  { onEvent, alive, mostCalls }: StreamWatcher,
): Promise<UnpricedReply> {
  const deltas = new CallDeltas();
  const details: JsonObject[] = [];
  let text = "";
  let callPieces = 0;
  let model = askedModel;
  let usage: Usage | undefined;
  let done = false;
  let costUsd: number | undefined;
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
      costUsd = numberOf(chunk.usage?.cost) ?? costUsd;
      finish = finish_reason || finish;
      done ||= chunk.done === true;
      if (finish_reason || Object.values(delta ?? {}).some(Boolean)) alive();
      const field = delta?.reasoning_content ? "reasoning_content" : "reasoning";
      const thought = delta?.[field];
      if (thought) {
        reasoning = { field, model: askedModel, text: (reasoning?.text ?? "") + thought };
        onEvent({ type: "reasoning_delta", text: thought });
      }
      const content = splitContent(delta?.content);
      show({ reasoning: content.reasoning, text: "" });
      if (content.text) show(inline.push(content.text));
      for (const call of delta?.tool_calls ?? []) {
        const label = `Writing a call to ${deltas.add(call)}`;
        if (++callPieces % PIECES_A_REPORT === 0)
          onEvent({ type: "progress", label, done: callPieces, total: 0 });
      }
      if (mostCalls && delta?.tool_calls?.length && deltas.dropRunaway(mostCalls)) {
        finish = "stop";
        break;
      }
      for (const detail of delta?.reasoning_details ?? []) addDetail(details, detail);
    }
  } catch (error) {
    // Only the usage comes after the finish reason, and a whole reply is worth more than that.
    if (!finish) throw error;
  }
  const { calls, extras } = deltas.finish();
  // Some servers close a stream with no reason. A call is then whole only if its arguments are.
  if (done) finish ??= calls.every((call) => isWhole(call.arguments)) ? "stop" : "length";
  if (!finish || finish === "error" || finish === "insufficient_system_resource") throw unfinished();
  if (finish.startsWith("content_filter"))
    throw new ModelError("bad_request", "its content filter stopped the reply.");
  show(inline.end());

  const data = {
    ...(details.length > 0 && { reasoning_details: details }),
    ...(extras.some(Boolean) && { extra_content: extras }),
  };
  const native = Object.keys(data).length > 0 ? { format: CHAT_FORMAT, model: askedModel, data } : undefined;
  return {
    text,
    toolCalls: calls,
    finish: finish === "length" || finish === "model_length" ? "length" : "stop",
    model,
    usage,
    costUsd,
    reasoning,
    native,
  };
}

function usageOf(usage: ChatUsage | null | undefined): Usage | undefined {
  const input = numberOf(usage?.prompt_tokens);
  if (input === undefined) return undefined;
  const output = Math.max(
    numberOf(usage?.completion_tokens) ?? 0,
    (numberOf(usage?.total_tokens) ?? 0) - input,
  );
  const { cached_tokens = usage?.prompt_cache_hit_tokens, cache_write_tokens } =
    usage?.prompt_tokens_details ?? {};
  return { input, output, ...cacheCounts(numberOf(cached_tokens), numberOf(cache_write_tokens)) };
}

function splitContent(content: Json | undefined): Split {
  if (typeof content === "string" || typeof content === "number")
    return { text: String(content), reasoning: "" };
  const textIn = (parts: Json | undefined) =>
    [parts]
      .flat()
      .map((part) => (typeof part === "string" ? part : (stringAt(part, "text") ?? "")))
      .join("");
  const thoughts = [content].flat().map((part) => textIn(valueAt(part, "thinking")));
  return { text: textIn(content), reasoning: thoughts.join("") };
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

interface CallDelta {
  index?: number | null;
  id?: string | null;
  function?: { name?: string | null; arguments?: string | JsonObject | null } | null;
  /** Gemini's signature, which must be sent back. */
  extra_content?: Json;
}

interface OpenCall extends ToolCall {
  index?: number;
  extra?: Json;
  /** Began as a mere repeat of the call before, so it counts only if arguments follow. */
  echo?: boolean;
}

/** Joins streamed pieces into calls. Servers omit, blank, repeat and reuse every field that should tell calls apart. */
class CallDeltas {
  readonly #calls: OpenCall[] = [];

  /** Returns the name of the call that the piece belongs to. */
  add(delta: CallDelta): string {
    const index = typeof delta.index === "number" && delta.index >= 0 ? delta.index : undefined;
    const id = delta.id ?? "";
    const name = delta.function?.name ?? "";
    const piece = delta.function?.arguments ?? "";
    const call = this.#callFor(index, id, name);
    call.id ||= id;
    call.name ||= name;
    call.extra ??= delta.extra_content;
    call.arguments += typeof piece === "string" ? piece : JSON.stringify(piece);
    return call.name;
  }

  /** Drops the call that shows the reply to have run away, and all after it. False when there is none. */
  dropRunaway(most: number): boolean {
    const whole = this.#calls.filter((call) => isWhole(call.arguments));
    const first = whole.find((_, at) => callsRunAway(whole.slice(0, at + 1), most));
    if (first) this.#calls.splice(this.#calls.indexOf(first));
    return first !== undefined;
  }

  /** Each call has an id of its own. `extras` is in the same order. */
  finish(): { calls: ToolCall[]; extras: Json[] } {
    const real = this.#calls.filter((call) => (call.name && !call.echo) || call.arguments.trim());
    const used = new Set([""]);
    const calls = real.map((call) => {
      const id = used.has(call.id) ? callId() : call.id;
      used.add(id);
      return { id, name: call.name, arguments: call.arguments || "{}" };
    });
    return { calls, extras: real.map((call) => call.extra ?? null) };
  }

  #callFor(index: number | undefined, id: string, name: string): OpenCall {
    const atIndex = (call: OpenCall) => index === undefined || call.index === index;
    const withId = (call: OpenCall) => id !== "" && call.id === id;
    const known =
      this.#calls.findLast((call) => withId(call) && atIndex(call)) ??
      (name ? undefined : this.#calls.findLast(withId)) ??
      this.#calls.findLast(atIndex) ??
      (name || id ? undefined : this.#calls.at(-1));
    if (!known) return this.#open({ index });
    if (!name || !known.name) return known;
    if (name !== known.name || (id && known.id && id !== known.id)) return this.#open({ index });
    return isWhole(known.arguments) ? this.#open({ index, echo: true }) : known;
  }

  #open(fields: Partial<OpenCall>): OpenCall {
    const call = { id: "", name: "", arguments: "", ...fields };
    this.#calls.push(call);
    return call;
  }
}

function isWhole(text: string): boolean {
  return text.trimEnd().endsWith("}") && tryParseJson(text) !== undefined;
}
