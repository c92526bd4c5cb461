// Chat Completions through groq-sdk: for Groq, for the proxy, and for any compatible server.
import Groq from "groq-sdk";
import type { ChatCompletionCreateParamsStreaming } from "groq-sdk/resources/chat/completions";
import { isJsonObject, tryParseJson } from "../json.ts";
import type { Adapter, Target } from "./adapter.ts";
import { readChatReply } from "./chat-reply.ts";
import { chatMessages, chatTools, type Replay } from "./chat-request.ts";
import { attempt, type Endpoint, jsonHeaders } from "./endpoint.ts";
import { classifyFailure, durationMs, numberOf } from "./failures.ts";
import { type Fetch, type HttpResponse, textOf } from "./http.ts";
import { ModelError, type ModelReply, type ModelRequest } from "./model.ts";

/**
 * On Node, the SDK's first touch of `Headers` and `ReadableStream` loads undici and web streams: near half of
 * what a whole turn may cost. So its transport is replaced, which also keeps GROQ_CUSTOM_HEADERS from other servers.
 */
class LightGroq extends Groq {
  tokenLimit: ModelReply["tokenLimit"];

  constructor(
    private readonly endpoint: Endpoint,
    private readonly send: Fetch,
  ) {
    super({
      baseURL: endpoint.baseUrl,
      apiKey: "",
      maxRetries: 0,
      logLevel: "off",
      dangerouslyAllowBrowser: true,
    });
  }

  override async buildRequest(...[{ path, body }]: Parameters<Groq["buildRequest"]>) {
    const built = { url: this.buildURL(path, null), req: { body: JSON.stringify(body) } };
    return built as Awaited<ReturnType<Groq["buildRequest"]>>;
  }

  override async fetchWithTimeout(url: string, { body }: RequestInit): Promise<Response> {
    const request = { method: "POST", headers: jsonHeaders(this.endpoint), body: String(body) };
    const { headers, ...response } = await this.send(url, request);
    this.tokenLimit = tokenLimitOf(headers);
    const streamed = !headers.get("content-type")?.startsWith("application/json");
    return (streamed ? response : { ...response, body: asOneEvent(response) }) as Response;
  }
}

/** Some servers ignore `stream`. LM Studio answers a wrong path with status 200 and an error. */
async function* asOneEvent(response: Pick<HttpResponse, "body">): AsyncGenerator<Uint8Array> {
  const text = await textOf(response, Number.POSITIVE_INFINITY);
  const reply = tryParseJson(text);
  if (isJsonObject(reply) && reply.error) throw classifyFailure({ status: 400, body: reply });
  yield new TextEncoder().encode(reply ? `data: ${JSON.stringify(reply)}\n\n` : text);
}

/** The fields that compatible servers disagree about. */
interface Dialect {
  allowance: "max_tokens" | "max_completion_tokens";
  asksForUsage: boolean;
  reasoningFields: Replay["reasoningFields"];
}

export function groqAdapter(
  target: Target,
  reasoningFields: Replay["reasoningFields"] = ["reasoning"],
): Adapter {
  return (request, options) =>
    send(target, options, {
      ...commonFields(request, target),
      messages: chatMessages(request, { model: target.model, reasoningFields }),
      max_completion_tokens: request.maxOutputTokens,
      // A call to a tool that does not exist then reaches the repair step, instead of costing a request.
      disable_tool_validation: request.tools.length > 0 || undefined,
    });
}

/** Starts with what most servers take, and learns from a refusal that names a field. */
export function compatibleAdapter(target: Target): Adapter {
  let dialect: Dialect = {
    allowance: "max_tokens",
    asksForUsage: true,
    reasoningFields: ["reasoning", "reasoning_content"],
  };
  return async function complete(request, options) {
    const tried = dialect;
    try {
      return await send(target, options, {
        ...commonFields(request, target),
        messages: chatMessages(request, { ...tried, model: target.model, signed: true }),
        [tried.allowance]: request.maxOutputTokens,
        ...(tried.asksForUsage && { stream_options: { include_usage: true } }),
      });
    } catch (error) {
      const refusal = error instanceof ModelError && error.kind === "bad_request" ? error.message : "";
      if (tried.allowance === "max_tokens" && refusal.includes("max_completion_tokens"))
        dialect = { ...tried, allowance: "max_completion_tokens" };
      else if (tried.asksForUsage && refusal.includes("stream_options"))
        dialect = { ...tried, asksForUsage: false };
      else if (tried.reasoningFields.length > 0 && /\breasoning(_content)?\b/.test(refusal))
        dialect = { ...tried, reasoningFields: [] };
      else throw error;
      return complete(request, options);
    }
  };
}

type Body = ChatCompletionCreateParamsStreaming;

function commonFields({ tools }: ModelRequest, { model, spec }: Target): Omit<Body, "messages"> {
  const reasoning_effort = spec.reasoningEffort as Body["reasoning_effort"];
  return { model, stream: true, tools: chatTools(tools), reasoning_effort };
}

function send({ endpoint, model }: Target, { signal, onEvent }: Parameters<Adapter>[1], body: Body) {
  return attempt(endpoint, signal, async (fetch, alive) => {
    const client = new LightGroq(endpoint, fetch);
    const chunks = await client.chat.completions.create(body, { path: "/chat/completions" });
    return { ...(await readChatReply(chunks, model, onEvent, alive)), tokenLimit: client.tokenLimit };
  });
}

function tokenLimitOf(headers: HttpResponse["headers"]): ModelReply["tokenLimit"] {
  const perMinute = numberOf(headers.get("x-ratelimit-limit-tokens"));
  if (!perMinute) return undefined;
  return {
    perMinute,
    remaining: numberOf(headers.get("x-ratelimit-remaining-tokens")),
    resetMs: durationMs(headers.get("x-ratelimit-reset-tokens")),
  };
}
