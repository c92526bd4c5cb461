// Chat Completions: for Groq, for the proxy, and for any compatible server. The request has groq-sdk's types, but
// does not go through its client, whose first use of `Headers` would cost every run some 30 ms.
import type {
  ChatCompletionCreateParamsStreaming,
  ChatCompletionMessageParam,
  ChatCompletionTool,
} from "groq-sdk/resources/chat/completions";
import { isJsonObject, tryParseObject } from "../json.ts";
import { type Adapter, nativeOf, reasoningOf, type ServedModel, withValidCallIds } from "./adapter.ts";
import { CHAT_FORMAT, chunksOf, readChatReply } from "./chat-reply.ts";
import { attempt, jsonHeaders } from "./endpoint.ts";
import { durationMs, numberOf } from "./failures.ts";
import type { HttpResponse } from "./http.ts";
import {
  type AssistantMessage,
  type Image,
  type Message,
  ModelError,
  type ModelReply,
  type ModelRequest,
  type Reasoning,
  type ToolSpec,
} from "./model.ts";
import { portableSchema } from "./tool-schema.ts";

/** What servers disagree about. */
export interface ChatQuirks {
  allowance: "max_tokens" | "max_completion_tokens";
  asksForUsage?: boolean;
  /** The fields in which it takes reasoning back. */
  reasoningFields: readonly Reasoning["field"][];
  /** Takes back what it signed. */
  signs?: boolean;
  /** Lets a call to a tool that does not exist reach the repair step, instead of costing a request. */
  skipsValidation?: boolean;
  /** Takes the effort as `reasoning: {effort}`. */
  nestsEffort?: boolean;
  /** Takes only call ids of nine letters and digits. */
  shortIds?: boolean;
  /** Refuses a user's message straight after a tool's result. */
  strictTurns?: boolean;
  /** Refuses an assistant's message whose content is null. */
  needsContent?: boolean;
  /** Refuses an assistant's message with no `reasoning_content`, which may be empty. */
  needsReasoning?: boolean;
  /** Refuses a call with no thought signature. */
  needsSignature?: boolean;
}

export const USUAL_QUIRKS: ChatQuirks = {
  allowance: "max_tokens",
  asksForUsage: true,
  reasoningFields: ["reasoning", "reasoning_content"],
  signs: true,
};
export const GROQ_QUIRKS: ChatQuirks = {
  allowance: "max_completion_tokens",
  reasoningFields: ["reasoning"],
  skipsValidation: true,
};

/** Google's stand-in, for a call that another model made or that a resumed session has no signature for. */
const UNSIGNED = { google: { thought_signature: "skip_thought_signature_validator" } };

/** What a refusal's words teach about the server. */
const LESSONS: [RegExp, Partial<ChatQuirks>][] = [
  [/max_completion_tokens/, { allowance: "max_completion_tokens" }],
  [/stream_options/, { asksForUsage: false }],
  [/with a length of 9|length 9/, { shortIds: true }],
  [/role 'user' after role 'tool'|roles must alternate/, { strictTurns: true }],
  [/not in 'null'/, { needsContent: true }],
  [/thought.?signature/i, { needsSignature: true }],
  [/reasoning_content.*(passed back|missing)|missing.*reasoning_content/i, { needsReasoning: true }],
  [/^(?!.*(passed back|missing)).*\breasoning(_content)?\b/i, { reasoningFields: [] }],
];

export function chatAdapter(served: ServedModel, known = USUAL_QUIRKS): Adapter {
  const { endpoint, model } = served;
  let quirks = known;
  return async function complete(request, options) {
    const bodyWith = (tried: ChatQuirks) => JSON.stringify(chatBody(request, served, tried));
    const body = bodyWith(quirks);
    try {
      return await attempt(endpoint, options.signal, async (fetch, alive) => {
        const response = await fetch(`${endpoint.baseUrl}/chat/completions`, {
          method: "POST",
          headers: jsonHeaders(endpoint),
          body,
        });
        const reply = await readChatReply(chunksOf(response), model, {
          ...options,
          alive,
          mostCalls: request.mostCalls,
        });
        return { ...reply, tokenLimit: tokenLimitOf(response) };
      });
    } catch (error) {
      const refusal = error instanceof ModelError && error.kind === "bad_request" ? error.message : "";
      const lesson = LESSONS.find(
        ([words, change]) => words.test(refusal) && bodyWith({ ...quirks, ...change }) !== body,
      );
      if (!lesson) throw error;
      quirks = { ...quirks, ...lesson[1] };
      return complete(request, options);
    }
  };
}

type ChatBody = ChatCompletionCreateParamsStreaming;

/** Groq refuses any field that it does not know, so each is named here. */
function chatBody(request: ModelRequest, { model }: ServedModel, quirks: ChatQuirks): ChatBody {
  const ids = quirks.shortIds ? /^[A-Za-z0-9]{9}$/ : /^.{1,40}$/;
  const messages = withValidCallIds(takingTurns(request.messages, quirks), ids).map((message) =>
    chatMessage(message, model, quirks),
  );
  const effort = request.effort as ChatBody["reasoning_effort"];
  return {
    model,
    stream: true,
    tools: chatTools(request.tools),
    ...(effort && (quirks.nestsEffort ? { reasoning: { effort } } : { reasoning_effort: effort })),
    messages: request.system ? [{ role: "system", content: request.system }, ...messages] : messages,
    [quirks.allowance]: request.maxOutputTokens,
    ...(quirks.asksForUsage && { stream_options: { include_usage: true } }),
    ...(quirks.skipsValidation && request.tools.length > 0 && { disable_tool_validation: true }),
  };
}

function chatMessage(message: Message, model: string, quirks: ChatQuirks): ChatCompletionMessageParam {
  if (message.role === "assistant") return assistantMessage(message, model, quirks);
  if (message.role === "tool") return { role: "tool", tool_call_id: message.callId, content: message.text };
  const { text, images = [] } = message;
  const parts = images.map((image) => ({ type: "image_url" as const, image_url: { url: dataUrl(image) } }));
  return { role: "user", content: parts.length > 0 ? [{ type: "text", text }, ...parts] : text };
}

export function chatTools(tools: readonly ToolSpec[]): ChatCompletionTool[] | undefined {
  if (tools.length === 0) return undefined;
  return tools.map(({ name, description, parameters }) => ({
    type: "function",
    function: { name, description, parameters: portableSchema(parameters) },
  }));
}

export function dataUrl({ mediaType, base64 }: Image): string {
  return `data:${mediaType};base64,${base64}`;
}

function assistantMessage(
  message: AssistantMessage,
  model: string,
  quirks: ChatQuirks,
): ChatCompletionMessageParam {
  const native = quirks.signs ? nativeOf(message, CHAT_FORMAT, model) : undefined;
  const { reasoning_details, extra_content } = isJsonObject(native) ? native : {};
  const signatureOf = (index: number) => {
    const signed = Array.isArray(extra_content) ? extra_content[index] : quirks.needsSignature && UNSIGNED;
    return signed ? { extra_content: signed } : {};
  };
  const calls = message.toolCalls.map(({ id, name, arguments: written }, index) => ({
    id,
    type: "function" as const,
    // Good arguments go back as written, which keeps a server's cache of them. Broken ones make llama.cpp fail.
    function: { name, arguments: tryParseObject(written) ? written : "{}" },
    ...signatureOf(index),
  }));
  return {
    role: "assistant",
    content: message.text || (calls.length > 0 && !quirks.needsContent ? null : ""),
    ...(calls.length > 0 && { tool_calls: calls }),
    ...(quirks.needsReasoning && { reasoning_content: "" }),
    ...(reasoning_details ? { reasoning_details } : reasoningOf(message, model, quirks.reasoningFields)),
  };
}

/** Many chat templates insist that the user and the assistant take turns. */
function takingTurns(messages: readonly Message[], { strictTurns }: ChatQuirks): Message[] {
  const joined: Message[] = [];
  for (const message of messages) {
    const last = joined.at(-1);
    if (strictTurns && last?.role === "tool" && message.role === "user")
      joined.push({ role: "assistant", text: "I see.", toolCalls: [] });
    if (last?.role === "user" && message.role === "user") {
      const images = [...(last.images ?? []), ...(message.images ?? [])];
      joined[joined.length - 1] = { role: "user", text: `${last.text}\n\n${message.text}`, images };
    } else joined.push(message);
  }
  return joined;
}

function tokenLimitOf({ headers }: HttpResponse): ModelReply["tokenLimit"] {
  const perMinute = numberOf(headers.get("x-ratelimit-limit-tokens"));
  if (!perMinute) return undefined;
  return {
    perMinute,
    remaining: numberOf(headers.get("x-ratelimit-remaining-tokens")),
    resetMs: durationMs(headers.get("x-ratelimit-reset-tokens")),
  };
}
