// A conversation as Chat Completions wants it. Groq refuses any field that it does not know, so each is named here.
import type { ChatCompletionMessageParam, ChatCompletionTool } from "groq-sdk/resources/chat/completions";
import { isJsonObject, tryParseObject } from "../json.ts";
import { nativeOf, reasoningOf, withValidCallIds } from "./adapter.ts";
import type { AssistantMessage, Image, Message, ModelRequest, Reasoning, ToolSpec } from "./model.ts";

export const CHAT_FORMAT = "chat";

/** What a server takes back of a model's earlier replies. */
export interface Replay {
  model: string;
  reasoningFields: readonly Reasoning["field"][];
  signed?: boolean;
}

export function chatMessages(request: ModelRequest, replay: Replay): ChatCompletionMessageParam[] {
  const messages = withValidCallIds(joinUserMessages(request.messages), /^.{1,40}$/).map(
    (message): ChatCompletionMessageParam => {
      if (message.role === "assistant") return assistantMessage(message, replay);
      if (message.role === "tool")
        return { role: "tool", tool_call_id: message.callId, content: message.text };
      const { text, images = [] } = message;
      const parts = images.map((image) => ({
        type: "image_url" as const,
        image_url: { url: dataUrl(image) },
      }));
      return { role: "user", content: parts.length > 0 ? [{ type: "text", text }, ...parts] : text };
    },
  );
  return request.system ? [{ role: "system", content: request.system }, ...messages] : messages;
}

export function chatTools(tools: readonly ToolSpec[]): ChatCompletionTool[] | undefined {
  if (tools.length === 0) return undefined;
  return tools.map(({ name, description, parameters }) => ({
    type: "function",
    function: { name, description, parameters },
  }));
}

export function dataUrl({ mediaType, base64 }: Image): string {
  return `data:${mediaType};base64,${base64}`;
}

function assistantMessage(message: AssistantMessage, replay: Replay): ChatCompletionMessageParam {
  const native = replay.signed ? nativeOf(message, CHAT_FORMAT, replay.model) : undefined;
  const { reasoning_details, extra_content } = isJsonObject(native) ? native : {};
  const calls = message.toolCalls.map(({ id, name, arguments: written }, index) => ({
    id,
    type: "function" as const,
    // Good arguments go back as written, which keeps a server's cache of them. Broken ones make llama.cpp fail.
    function: { name, arguments: tryParseObject(written) ? written : "{}" },
    ...(Array.isArray(extra_content) && extra_content[index] ? { extra_content: extra_content[index] } : {}),
  }));
  return {
    role: "assistant",
    content: message.text || (calls.length > 0 ? null : ""),
    ...(calls.length > 0 && { tool_calls: calls }),
    ...(reasoning_details
      ? { reasoning_details }
      : reasoningOf(message, replay.model, replay.reasoningFields)),
  };
}

/** Many chat templates insist that the user and the assistant take turns. */
function joinUserMessages(messages: readonly Message[]): Message[] {
  const joined: Message[] = [];
  for (const message of messages) {
    const last = joined.at(-1);
    if (last?.role === "user" && message.role === "user") {
      const images = [...(last.images ?? []), ...(message.images ?? [])];
      joined[joined.length - 1] = { role: "user", text: `${last.text}\n\n${message.text}`, images };
    } else joined.push(message);
  }
  return joined;
}
