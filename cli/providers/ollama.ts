// Ollama's own chat API. Its Chat Completions one cannot set the context size, and drops what does not fit in silence.
import { Readable } from "node:stream";
import type { JsonObject } from "../../shared/json.ts";
import {
  type Adapter,
  argumentsOf,
  callId,
  callsRunAway,
  reasoningOf,
  type ServedModel,
  type StreamWatcher,
  type UnpricedReply,
} from "../../shared/models/adapter.ts";
import { UNLISTED } from "../../shared/models/catalogue.ts";
import { chatTools } from "../../shared/models/chat-adapter.ts";
import { attempt, jsonHeaders, requestJson, unfinished } from "../../shared/models/endpoint.ts";
import { classifyFailure } from "../../shared/models/failures.ts";
import { type Message, ModelError, type ToolCall } from "../../shared/models/model.ts";
import type { Sourced } from "../config/config.ts";
import type { Provider } from "./provider.ts";
import { type Api, baseUrlOf, connectToServer, embedder } from "./server.ts";

export const ollama: Provider = {
  name: "ollama",
  addressVariable: "OLLAMA_HOST",
  keyless: true,
  connect(selection, config) {
    const { address, model } = selection;
    const api: Api = {
      name: "Ollama",
      baseUrl: address ? baseUrlOf(ollamaAddress(address), /\/(v1|api(\/chat)?)$/) : "http://localhost:11434",
      advice: {
        unavailable: "If Ollama is not running, `ollama serve` starts it.",
        model_gone: "`ollama list` shows its models, and `ollama pull NAME` fetches one.",
      },
      adapter: ollamaAdapter,
      unlisted: UNLISTED.other,
      modelsPath: "/api/tags",
    };
    const server = connectToServer(api, selection, config);
    return { ...server, embed: embedder(server.endpoint, "/v1/embeddings", model) };
  },
};

/** As Ollama itself reads OLLAMA_HOST: the scheme, the host and the port may each be left out. */
function ollamaAddress({ value, source }: Sourced): Sourced {
  const host = value.trim().replace(/^(https?:\/\/)?(0\.0\.0\.0|\[::\]|(?=:\d))/, "$1localhost");
  if (host.includes("://")) return { value: host, source };
  return {
    value: `http://${host.replace(/^[^/]*/, (name) => (/:\d+$/.test(name) ? name : `${name}:11434`))}`,
    source,
  };
}

interface OllamaLine {
  error?: string;
  message?: {
    content?: string;
    thinking?: string;
    tool_calls?: { id?: string; function: { name: string; arguments?: JsonObject | null } }[];
  };
  done?: boolean;
  done_reason?: string;
  prompt_eval_count?: number;
  eval_count?: number;
}

export function ollamaAdapter({ endpoint, model, spec }: ServedModel): Adapter {
  return async (request, { signal, onEvent }) => {
    if (request.messages.some((message) => message.role === "user" && message.images?.length))
      await requireVision({ endpoint, model }, signal);
    return attempt(endpoint, signal, async (fetch, alive) => {
      const system = request.system ? [{ role: "system", content: request.system }] : [];
      const body = JSON.stringify({
        model,
        messages: [...system, ...request.messages.map((message) => ollamaMessage(message, model))],
        tools: chatTools(request.tools),
        think: request.effort === "none" ? false : request.effort,
        truncate: false,
        shift: false,
        options: { num_ctx: spec.contextWindow, num_predict: request.maxOutputTokens },
      });
      const response = await fetch(`${endpoint.baseUrl}/api/chat`, {
        method: "POST",
        headers: jsonHeaders(endpoint),
        body,
      });
      const { createInterface } = await import("node:readline");
      // readline leaves its input's error unhandled once the loop has ended.
      const input = Readable.from(response.body ?? []).on("error", () => {});
      return readReply(createInterface({ input }), model, { onEvent, alive, mostCalls: request.mostCalls });
    });
  };
}

/** A text model is given the question without the image, and makes up an answer. */
async function requireVision(
  { endpoint, model }: Omit<ServedModel, "spec">,
  signal: AbortSignal,
): Promise<void> {
  const { capabilities } = await requestJson(endpoint, "/api/show", { body: { model }, signal });
  if (Array.isArray(capabilities) && !capabilities.includes("vision"))
    throw new ModelError("bad_request", `${model} cannot read images. Choose a vision model with --model.`);
}

function ollamaMessage(message: Message, model: string) {
  const { role, text: content } = message;
  if (message.role === "user") return { role, content, images: message.images?.map(({ base64 }) => base64) };
  if (message.role === "tool")
    return { role, content, tool_name: message.name, tool_call_id: message.callId };
  const calls = message.toolCalls.map((call) => ({
    id: call.id,
    function: { name: call.name, arguments: argumentsOf(call) },
  }));
  return {
    role,
    content,
    tool_calls: calls.length > 0 ? calls : undefined,
    ...reasoningOf(message, model, ["thinking"]),
  };
}

async function readReply(
  lines: AsyncIterable<string>,
  model: string,
  { onEvent, alive, mostCalls }: StreamWatcher,
): Promise<UnpricedReply> {
  const toolCalls: ToolCall[] = [];
  let text = "";
  let thought = "";
  let last: OllamaLine = {};
  for await (const line of lines) {
    if (!line.trim()) continue;
    alive();
    last = JSON.parse(line);
    if (last.error) throw classifyFailure({ body: last.error });
    const { content, thinking, tool_calls } = last.message ?? {};
    if (thinking) onEvent({ type: "reasoning_delta", text: thinking });
    if (content) onEvent({ type: "text_delta", text: content });
    thought += thinking ?? "";
    text += content ?? "";
    for (const { id, function: call } of tool_calls ?? [])
      toolCalls.push({
        id: id || callId(),
        name: call.name,
        arguments: JSON.stringify(call.arguments ?? {}),
      });
    if (mostCalls && !last.done && callsRunAway(toolCalls, mostCalls))
      return { text, toolCalls: toolCalls.slice(0, -1), finish: "stop", model };
  }
  if (!last.done) throw unfinished();
  const usage = { input: last.prompt_eval_count ?? 0, output: last.eval_count ?? 0 };
  const reasoning = thought ? ({ field: "thinking", model, text: thought } as const) : undefined;
  return {
    text,
    toolCalls,
    finish: last.done_reason === "length" ? "length" : "stop",
    model,
    usage,
    reasoning,
  };
}
