// OpenAI's Responses API, with nothing stored at OpenAI: reasoning comes back encrypted and is replayed.
import OpenAI from "openai";
import type {
  Response,
  ResponseInputItem,
  ResponseOutputItem,
  ResponseStreamEvent,
} from "openai/resources/responses/responses";
import type { ReasoningEffort } from "openai/resources/shared";
import type { Json } from "../../shared/json.ts";
import {
  type Adapter,
  argumentsOf,
  cacheCounts,
  nativeOf,
  portableName,
  type ServedModel,
  type StreamWatcher,
  type UnpricedReply,
  withValidCallIds,
} from "../../shared/models/adapter.ts";
import { dataUrl } from "../../shared/models/chat-adapter.ts";
import { attempt, unfinished } from "../../shared/models/endpoint.ts";
import { classifyFailure } from "../../shared/models/failures.ts";
import { type AssistantMessage, type Message, ModelError } from "../../shared/models/model.ts";
import { portableSchema } from "../../shared/models/tool-schema.ts";
import { sdkOptions } from "./server.ts";

const FORMAT = "responses";
const LEAST_OUTPUT_TOKENS = 16;

export function responsesAdapter({ endpoint, model }: ServedModel): Adapter {
  return (request, { signal, onEvent }) =>
    attempt(endpoint, signal, async (fetch, alive) => {
      const events = await new OpenAI(sdkOptions(endpoint, fetch)).responses.create({
        model,
        stream: true,
        store: false,
        include: ["reasoning.encrypted_content"],
        max_output_tokens: Math.max(request.maxOutputTokens, LEAST_OUTPUT_TOKENS),
        reasoning: request.effort ? { effort: request.effort as ReasoningEffort } : undefined,
        instructions: request.system || undefined,
        // Strict mode, the default here, would make every optional argument required.
        tools: request.tools.map(({ name, description, parameters }) => ({
          type: "function",
          name,
          description,
          parameters: portableSchema(parameters),
          strict: false,
        })),
        input: withValidCallIds(request.messages, /^[\w-]{1,64}$/).flatMap((message) =>
          itemsOf(message, model),
        ),
      });
      return readReply(events, model, { onEvent, alive });
    });
}

function itemsOf(message: Message, model: string): ResponseInputItem[] {
  if (message.role === "tool")
    return [{ type: "function_call_output", call_id: message.callId, output: message.text }];
  if (message.role === "assistant") return replayedItems(message, model) ?? rebuiltItems(message);
  const images = (message.images ?? []).map(
    (image) => ({ type: "input_image", image_url: dataUrl(image), detail: "auto" }) as const,
  );
  return [{ role: "user", content: [{ type: "input_text", text: message.text }, ...images] }];
}

/** The items as OpenAI gave them, unless repair has changed the calls since. */
function replayedItems(message: AssistantMessage, model: string): ResponseInputItem[] | undefined {
  const items = nativeOf(message, FORMAT, model) as ResponseInputItem[] | undefined;
  // Reasoning that led to nothing is refused.
  if (!Array.isArray(items) || items.at(-1)?.type === "reasoning") return undefined;
  const ids = items.flatMap((item) => (item.type === "function_call" ? item.call_id : []));
  return ids.join() === message.toolCalls.map(({ id }) => id).join() ? items : undefined;
}

function rebuiltItems({ text, toolCalls }: AssistantMessage): ResponseInputItem[] {
  const calls = toolCalls.map((call): ResponseInputItem => {
    return {
      type: "function_call",
      call_id: call.id,
      name: portableName(call),
      arguments: JSON.stringify(argumentsOf(call)),
    };
  });
  return text ? [{ role: "assistant", content: text }, ...calls] : calls;
}

async function readReply(
  events: AsyncIterable<ResponseStreamEvent>,
  askedModel: string,
  { onEvent, alive }: StreamWatcher,
): Promise<UnpricedReply> {
  const items: ResponseOutputItem[] = [];
  let text = "";
  let response: Response | undefined;
  for await (const event of events) {
    if (event.type.startsWith("response.")) alive();
    if (event.type === "response.output_text.delta" || event.type === "response.refusal.delta") {
      text += event.delta;
      onEvent({ type: "text_delta", text: event.delta });
    } else if (event.type === "response.reasoning_summary_text.delta")
      onEvent({ type: "reasoning_delta", text: event.delta });
    else if (event.type === "response.output_item.done") items.push(event.item);
    else if (event.type === "response.completed" || event.type === "response.incomplete")
      response = event.response;
    else if (event.type === "response.failed")
      throw classifyFailure({ body: event.response.error ?? "the reply failed." });
    else if (event.type === "error") throw classifyFailure({ body: event });
  }
  if (!response) throw unfinished();
  if (response.incomplete_details?.reason === "content_filter")
    throw new ModelError("bad_request", "its content filter stopped the reply.");

  const { usage } = response;
  const { cached_tokens: cached, cache_write_tokens: cache_write } = usage?.input_tokens_details ?? {};
  const reasoned = items.some((item) => item.type === "reasoning");
  return {
    text,
    toolCalls: items.flatMap((item) =>
      item.type === "function_call" ? { id: item.call_id, name: item.name, arguments: item.arguments } : [],
    ),
    finish: response.status === "incomplete" ? "length" : "stop",
    model: response.model || askedModel,
    usage: usage
      ? { input: usage.input_tokens, output: usage.output_tokens, ...cacheCounts(cached, cache_write) }
      : undefined,
    native: reasoned ? { format: FORMAT, model: askedModel, data: items as unknown as Json } : undefined,
  };
}
