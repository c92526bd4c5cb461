import type {
  Base64ImageSource,
  ContentBlockParam,
  MessageParam,
  Tool,
} from "@anthropic-ai/sdk/resources/messages/messages";
import { argumentsOf, portableName, withValidCallIds } from "../../../shared/models/adapter.ts";
import type { AssistantMessage, Message, ToolSpec } from "../../../shared/models/model.ts";
import { standardSchema } from "./schema.ts";

export const CACHED = { cache_control: { type: "ephemeral" } } as const;

type Turn = MessageParam & { content: ContentBlockParam[] };

/** `signedBlocks` gives a message as Anthropic sent it, thinking and all, when that may go back. */
export function anthropicMessages(
  messages: readonly Message[],
  signedBlocks: (message: AssistantMessage) => ContentBlockParam[] | undefined,
): Turn[] {
  const turns: Turn[] = [];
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

export function anthropicTools(tools: readonly ToolSpec[]): Tool[] | undefined {
  if (tools.length === 0) return undefined;
  return tools.map(({ name, description, parameters }) => ({
    name,
    description,
    input_schema: { ...standardSchema(parameters), type: "object" },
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
