// Anthropic's Messages API.
import Anthropic from "@anthropic-ai/sdk";
import type {
  Base64ImageSource,
  ContentBlock,
  ContentBlockParam,
  MessageParam,
  OutputConfig,
  RawMessageStreamEvent,
  Tool,
} from "@anthropic-ai/sdk/resources/messages/messages";
import type { JsonObject } from "../../shared/json.ts";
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
import { attempt, unfinished } from "../../shared/models/endpoint.ts";
import {
  type AssistantMessage,
  type Message,
  ModelError,
  type ToolCall,
  type ToolSpec,
} from "../../shared/models/model.ts";
import { portableSchema } from "../../shared/models/tool-schema.ts";
import { sdkOptions } from "./server.ts";

const FORMAT = "anthropic";
const CACHED = { cache_control: { type: "ephemeral" } } as const;

// Text between tool calls arrives as thinking, so it is asked for. Thinking whose prefix has changed is
// to be dropped, not refused.
const THINKING = {
  type: "adaptive",
  display: "summarized",
  block_binding: { prefix_mismatch_behavior: "drop_block" },
} as const;
const THINKING_HEADERS = { "anthropic-beta": "thinking-binding-controls-2026-08-01" };
const STALE_THINKING = /bound to a different conversation|invalid `?signature/i;

export function anthropicAdapter({ endpoint, model, spec }: ServedModel): Adapter {
  /** The messages whose thinking has been refused. It stays out, since later thinking is bound to its absence. */
  const refused = new Set<string>();
  const nameOf = (message: AssistantMessage) => JSON.stringify(message.native?.data);

  function signedBlocks(message: AssistantMessage): ContentBlockParam[] | undefined {
    const blocks = nativeOf(message, FORMAT, model) as ContentBlockParam[] | undefined;
    if (!Array.isArray(blocks) || (refused.size > 0 && refused.has(nameOf(message)))) return undefined;
    // Repair may have changed the calls since, and each result must find its own.
    const ids = blocks.flatMap((block) => (block.type === "tool_use" ? block.id : []));
    return ids.join() === message.toolCalls.map(({ id }) => id).join() ? blocks : undefined;
  }

  const send: Adapter = (request, { signal, onEvent }) =>
    attempt(endpoint, signal, async (fetch, alive) => {
      const client = new Anthropic(
        sdkOptions(endpoint, fetch, spec.adaptiveThinking ? THINKING_HEADERS : {}),
      );
      const events = await client.messages.create({
        model,
        stream: true,
        max_tokens: request.maxOutputTokens,
        tools: anthropicTools(request.tools),
        system: request.system ? [{ type: "text", text: request.system, ...CACHED }] : undefined,
        messages: anthropicMessages(request.messages, signedBlocks),
        thinking: spec.adaptiveThinking ? THINKING : undefined,
        output_config: request.effort ? { effort: request.effort as OutputConfig["effort"] } : undefined,
      });
      return readAnthropicReply(events, model, { onEvent, alive });
    });

  return async (request, options) => {
    try {
      return await send(request, options);
    } catch (error) {
      if (!(error instanceof ModelError && STALE_THINKING.test(error.message))) throw error;
      for (const message of request.messages) if (message.role === "assistant") refused.add(nameOf(message));
      return send(request, options);
    }
  };
}

type BlockMessage = MessageParam & { content: ContentBlockParam[] };

/** `signedBlocks` gives a message as Anthropic sent it, thinking and all, when that may go back. */
function anthropicMessages(
  messages: readonly Message[],
  signedBlocks: (message: AssistantMessage) => ContentBlockParam[] | undefined,
): BlockMessage[] {
  const turns: BlockMessage[] = [];
  for (const message of withValidCallIds(messages, /^[\w-]{1,64}$/)) {
    const role = message.role === "assistant" ? "assistant" : "user";
    const content = (message.role === "assistant" && signedBlocks(message)) || blocksOf(message);
    const last = turns.at(-1);
    if (last?.role === role) last.content.push(...content);
    else if (content.length > 0) turns.push({ role, content: [...content] });
  }
  // One breakpoint writes the cache. The other reads what the last request wrote, however many blocks came since.
  for (const { content } of turns.filter(({ role }) => role === "user").slice(-2))
    Object.assign(content.at(-1) ?? {}, CACHED);
  return turns;
}

function anthropicTools(tools: readonly ToolSpec[]): Tool[] | undefined {
  if (tools.length === 0) return undefined;
  return tools.map(({ name, description, parameters }) => ({
    name,
    description,
    input_schema: { ...portableSchema(parameters), type: "object" },
  }));
}

function blocksOf(message: Message): ContentBlockParam[] {
  if (message.role === "tool") {
    const { callId, text, isError } = message;
    const content = text.trim() ? text : "(no output)";
    return [{ type: "tool_result", tool_use_id: callId, content, ...(isError && { is_error: true }) }];
  }
  // A blank text block is refused.
  const text: ContentBlockParam[] = message.text.trim() ? [{ type: "text", text: message.text }] : [];
  if (message.role === "assistant") {
    const calls = message.toolCalls.map((call): ContentBlockParam => {
      return { type: "tool_use", id: call.id, name: portableName(call), input: argumentsOf(call) };
    });
    return [...text, ...calls];
  }
  const images = (message.images ?? []).map(({ mediaType, base64 }): ContentBlockParam => {
    const media_type = mediaType as Base64ImageSource["media_type"];
    return { type: "image", source: { type: "base64", media_type, data: base64 } };
  });
  return [...images, ...text];
}

const COUNTS = [
  "input_tokens",
  "output_tokens",
  "cache_read_input_tokens",
  "cache_creation_input_tokens",
] as const;

interface OpenBlock {
  block: ContentBlock;
  /** A call's arguments, as far as they have come. */
  json: string;
}

async function readAnthropicReply(
  events: AsyncIterable<RawMessageStreamEvent>,
  askedModel: string,
  { onEvent, alive }: StreamWatcher,
): Promise<UnpricedReply> {
  const blocks = new Map<number, OpenBlock>();
  const counts: Partial<Record<(typeof COUNTS)[number], number>> = {};
  let model = askedModel;
  let stop: string | undefined;

  for await (const event of events) {
    alive();
    if (event.type === "message_start" || event.type === "message_delta") {
      const { usage } = event.type === "message_start" ? event.message : event;
      for (const name of COUNTS) counts[name] = usage?.[name] ?? counts[name];
    }
    if (event.type === "message_start") model = event.message.model || model;
    else if (event.type === "message_delta") stop = event.delta.stop_reason ?? stop;
    else if (event.type === "content_block_start")
      blocks.set(event.index, { block: event.content_block, json: "" });
    else if (event.type === "content_block_delta") extend(blocks.get(event.index), event.delta, onEvent);
  }
  if (!stop) throw unfinished();
  if (stop === "refusal") throw new ModelError("bad_request", "the model declined to answer.");
  if (stop === "schema_enforcement_failed")
    throw new ModelError("bad_tool_call", "the model's call did not fit the tool's schema.");

  const all = [...blocks.values()];
  const { input_tokens = 0, output_tokens: output = 0 } = counts;
  const { cache_read_input_tokens: cached = 0, cache_creation_input_tokens: written = 0 } = counts;
  const thought = all.some(({ block }) => block.type === "thinking" || block.type === "redacted_thinking");
  return {
    text: all.map(({ block }) => (block.type === "text" ? block.text : "")).join(""),
    toolCalls: all.flatMap((open) => callOf(open) ?? []),
    finish: stop === "max_tokens" || stop === "model_context_window_exceeded" ? "length" : "stop",
    model,
    usage: { input: input_tokens + cached + written, output, ...cacheCounts(cached, written) },
    native: thought ? { format: FORMAT, model: askedModel, data: all.flatMap(replayable) } : undefined,
  };
}

type BlockDelta = Extract<RawMessageStreamEvent, { type: "content_block_delta" }>["delta"];

function extend(open: OpenBlock | undefined, delta: BlockDelta, onEvent: StreamWatcher["onEvent"]): void {
  const block = open?.block;
  if (open && delta.type === "input_json_delta") open.json += delta.partial_json;
  else if (block?.type === "text" && delta.type === "text_delta") {
    block.text += delta.text;
    onEvent({ type: "text_delta", text: delta.text });
  } else if (block?.type === "thinking" && delta.type === "thinking_delta") {
    block.thinking += delta.thinking;
    onEvent({ type: "reasoning_delta", text: delta.thinking });
  } else if (block?.type === "thinking" && delta.type === "signature_delta")
    block.signature = delta.signature;
}

function callOf({ block, json }: OpenBlock): ToolCall | undefined {
  if (block.type !== "tool_use") return undefined;
  return { id: block.id, name: block.name, arguments: json || JSON.stringify(block.input ?? {}) };
}

/** Thinking is bound to all that came before it, so the blocks around it are kept too, in their order. */
function replayable(open: OpenBlock): JsonObject[] {
  const { block } = open;
  const call = callOf(open);
  if (call) return [{ type: "tool_use", id: call.id, name: call.name, input: argumentsOf(call) }];
  if (block.type === "text") return block.text.trim() ? [{ type: "text", text: block.text }] : [];
  if (block.type === "thinking") return block.signature ? [{ ...block }] : [];
  return block.type === "redacted_thinking" ? [{ ...block }] : [];
}
