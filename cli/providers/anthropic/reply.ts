import type { ContentBlock, RawMessageStreamEvent } from "@anthropic-ai/sdk/resources/messages/messages";
import type { JsonObject } from "../../../shared/json.ts";
import { argumentsOf, type UnpricedReply } from "../../../shared/models/adapter.ts";
import { unfinished } from "../../../shared/models/endpoint.ts";
import { type CallOptions, ModelError, type ToolCall } from "../../../shared/models/model.ts";

export const ANTHROPIC_FORMAT = "anthropic";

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

export async function readAnthropicReply(
  events: AsyncIterable<RawMessageStreamEvent>,
  askedModel: string,
  onEvent: CallOptions["onEvent"],
  alive: () => void,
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
    usage: {
      input: input_tokens + cached + written,
      output,
      ...(cached > 0 && { cached }),
      ...(written > 0 && { cache_write: written }),
    },
    native: thought
      ? { format: ANTHROPIC_FORMAT, model: askedModel, data: all.flatMap(replayable) }
      : undefined,
  };
}

type Delta = Extract<RawMessageStreamEvent, { type: "content_block_delta" }>["delta"];

function extend(open: OpenBlock | undefined, delta: Delta, onEvent: CallOptions["onEvent"]): void {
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
