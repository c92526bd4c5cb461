import Anthropic from "@anthropic-ai/sdk";
import type { ContentBlockParam } from "@anthropic-ai/sdk/resources/messages/messages";
import { type Adapter, nativeOf, type Target } from "../../../shared/models/adapter.ts";
import { attempt } from "../../../shared/models/endpoint.ts";
import { type AssistantMessage, ModelError } from "../../../shared/models/model.ts";
import { sdkOptions } from "../sdk-options.ts";
import { ANTHROPIC_FORMAT, readAnthropicReply } from "./reply.ts";
import { anthropicMessages, anthropicTools, CACHED } from "./request.ts";

// Text between tool calls arrives as thinking, so it is asked for. Thinking whose prefix has changed is
// to be dropped, not refused.
const THINKING = {
  type: "adaptive",
  display: "summarized",
  block_binding: { prefix_mismatch_behavior: "drop_block" },
} as const;
const THINKING_HEADERS = { "anthropic-beta": "thinking-binding-controls-2026-08-01" };
const STALE_THINKING = /bound to a different conversation|invalid `?signature/i;

export function anthropicAdapter({ endpoint, model, spec }: Target): Adapter {
  /** The messages whose thinking has been refused. It stays out, since later thinking is bound to its absence. */
  const refused = new Set<string>();
  const nameOf = (message: AssistantMessage) => JSON.stringify(message.native?.data);

  function signedBlocks(message: AssistantMessage): ContentBlockParam[] | undefined {
    const blocks = nativeOf(message, ANTHROPIC_FORMAT, model) as ContentBlockParam[] | undefined;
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
      });
      return readAnthropicReply(events, model, onEvent, alive);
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
