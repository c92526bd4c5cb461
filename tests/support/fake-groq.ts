// An HTTP server that answers from a script and is as strict as Groq. An unscripted request fails the test.
//
//   const groq = await fakeGroq([{ calls: [["read_file", { path: "a" }]] }, groqErrors.minuteLimit(), "Done."]);
//   await machine({ env: groq.env }).run(["-p", "read a"]);
//   expect(groq.chats[0].body.model).toBe("openai/gpt-oss-120b");
import type { ServerResponse } from "node:http";
import { httpServer, type SeenRequest, sendJson } from "./http-server.ts";

// Groq's published figures, kept apart from the product's so that a mistake there shows.
export const FREE_PLAN = { tokensPerMinute: 8_000, tokensPerDay: 200_000 };
const TEXT_MODELS = ["openai/gpt-oss-120b", "openai/gpt-oss-20b"];
const MODELS = [...TEXT_MODELS, "qwen/qwen3.8-27b"];

export const GROQ_KEY = ["gsk", "fake".repeat(13)].join("_");
export const GROQ_ORG = ["org", "01fakefakefakefakefakefake"].join("_");
export const PNG = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==",
  "base64",
);

export interface Failure {
  status: number;
  error: Record<string, unknown>;
  headers?: Record<string, string>;
}

export interface Answer {
  text?: string;
  reasoning?: string;
  /** Name and arguments. Arguments given as a string are sent as they are. */
  calls?: [string, unknown][];
  finish?: string;
  usage?: { input: number; output: number; cached?: number };
  headers?: Record<string, string>;
  /** The stream pauses after its content until this settles. */
  hold?: Promise<unknown>;
  /**
   * What follows the content in place of a finish reason: silence, a clean end, a reset, an error event
   * (a `Failure`), or the string that Groq puts in `x_groq.error`.
   */
  breakOff?: "stall" | "close" | "reset" | Failure | { xGroqError: string };
  /** The answer to an image generation. */
  image?: Uint8Array;
}

/** A function may wait, or never return, to keep even the headers back. */
export type Step = string | Answer | Failure | ((request: SeenRequest) => Step | Promise<Step>);

const invalid = (message: string, code?: string, status = 400, more = {}): Failure => ({
  status,
  error: { message, type: "invalid_request_error", code, ...more },
});

function limited(status: number, lead: string, detail: string, wait?: number): Failure {
  const message = `${lead} for model \`openai/gpt-oss-120b\` in organization \`${GROQ_ORG}\` service tier \`on_demand\` on ${detail} Need more tokens? Upgrade to Dev Tier today at https://console.groq.com/settings/billing`;
  return {
    status,
    error: { message, type: "tokens", code: "rate_limit_exceeded" },
    headers: wait === undefined ? {} : { "retry-after": String(Math.ceil(wait)) },
  };
}

/** As Groq writes it: `480ms`, `7.66s`, `9m38.016s`. */
export function duration(ms: number): string {
  if (ms < 1000) return `${Math.ceil(ms)}ms`;
  return `${ms < 60_000 ? "" : `${Math.floor(ms / 60_000)}m`}${Math.ceil(ms % 60_000) / 1000}s`;
}

export const groqErrors = {
  blockedNetwork: (): Failure => ({
    status: 403,
    error: { message: "Access denied. Please check your network settings." },
  }),
  /** A call that ran out of its allowance. Groq closes the raw text, so a cut string looks whole. */
  cutOffCall: (name: string, argumentsSoFar: string) =>
    invalid("Failed to parse tool call arguments as JSON", "tool_use_failed", 400, {
      failed_generation: `{"name": "${name}", "arguments": ${argumentsSoFar}"}`,
    }),
  wrongKey: () => invalid("Invalid API Key", "invalid_api_key", 401),
  tooLarge: (requested = 34_041, limit = FREE_PLAN.tokensPerMinute) =>
    limited(
      413,
      "Request too large",
      `tokens per minute (TPM): Limit ${limit}, Requested ${requested}, please reduce your message size and try again.`,
    ),
  outputTooLarge: (requested = 2_048, limit = 1_000) =>
    limited(
      429,
      "Request too large",
      `output tokens per minute (OTPM): Limit ${limit}, Requested ${requested}, please reduce max_tokens and try again.`,
    ),
  minuteLimit: (seconds = 0) =>
    limited(
      429,
      "Rate limit reached",
      `tokens per minute (TPM): Limit 8000, Used 6200, Requested 2400. Please try again in ${seconds}s.`,
      seconds,
    ),
  dayLimit: (seconds = 578.016) =>
    limited(
      429,
      "Rate limit reached",
      `tokens per day (TPD): Limit 200000, Used 199000, Requested 2338. Please try again in ${duration(seconds * 1000)}.`,
      seconds,
    ),
  modelNotFound: (model = "retired") =>
    invalid(`The model \`${model}\` does not exist or you do not have access to it.`, "model_not_found", 404),
  decommissioned: (model = "retired") =>
    invalid(
      `The model \`${model}\` has been decommissioned and is no longer supported.`,
      "model_decommissioned",
    ),
  toolUseFailed: (failedGeneration?: string) =>
    invalid(
      "Tool call validation failed: parameters did not match schema: missing properties: 'path'",
      "tool_use_failed",
      400,
      { failed_generation: failedGeneration },
    ),
  spendCap: () => invalid("Organization has blocked API access: spend limit reached.", "blocked_api_access"),
  serverError: (status = 503): Failure => ({
    status,
    error: { message: "Service Unavailable", type: "internal_server_error" },
  }),
};

const MESSAGE_FIELDS = {
  system: ["role", "content"],
  user: ["role", "content"],
  assistant: ["role", "content", "tool_calls", "reasoning"],
  tool: ["role", "content", "tool_call_id"],
};

const partsOf = ({ content }) => (Array.isArray(content) ? content : [{ text: content ?? "" }]);

/** What Groq refuses before a model sees it. Such a refusal uses no step of the script. */
function refusal({ model, messages, tools = [], service_tier }, models): Failure | undefined {
  if (!models.includes(model)) return groqErrors.modelNotFound(model);
  if (!Array.isArray(messages) || messages.length === 0) return invalid("'messages' : minimum number is 1");
  if (tools.length > 128) return invalid("'tools' : maximum number of items is 128");
  if (service_tier === "auto") return invalid("`service_tier` `auto` is not available for this org.");
  const unanswered = new Set();
  for (const [index, message] of messages.entries()) {
    const unknown = Object.keys(message).find((field) => !MESSAGE_FIELDS[message.role]?.includes(field));
    if (unknown) return invalid(`'messages.${index}' : property '${unknown}' is unsupported`);
    if (message.role === "tool" ? !unanswered.delete(message.tool_call_id) : unanswered.size > 0)
      return invalid(`'messages.${index}' : tool calls and their results do not pair up`);
    for (const call of message.tool_calls ?? []) unanswered.add(call.id);
    if (message.reasoning && !MODELS.includes(model))
      return invalid(`'messages.${index}' : reasoning is not supported with this model`);
    if (partsOf(message).some((part) => part.image_url) && TEXT_MODELS.includes(model))
      return invalid(`messages[${index}].content must be a string`);
  }
  return unanswered.size > 0 ? invalid("a tool call has no result") : undefined;
}

async function promptTokens({ messages, tools }): Promise<number> {
  const parts = messages.flatMap(partsOf);
  const calls = messages
    .flatMap((message) => message.tool_calls ?? [])
    .map((call) => call.function.arguments);
  const reasoning = messages.flatMap((message) => message.reasoning ?? []);
  const texts = [
    JSON.stringify(tools ?? ""),
    ...parts.map((part) => part.text ?? ""),
    ...calls,
    ...reasoning,
  ];
  const images = parts.filter((part) => part.image_url).length;
  return (await tokensOf(texts.join("\n"))) + 4 * messages.length + 2_048 * images;
}

async function tokensOf(text: string): Promise<number> {
  const { countTokens } = await import("gpt-tokenizer");
  // In slices, since the tokenizer is quadratic in the length of one word.
  const slices = text.match(/.{1,2000}/gs) ?? [];
  return slices.reduce((sum, slice) => sum + countTokens(slice, { disallowedSpecial: new Set() }), 0);
}

const written = (input: unknown) => (typeof input === "string" ? input : JSON.stringify(input));

/** The refusal for an answer whose last call does not fit the reply allowance. */
async function cutOff({ reasoning = "", text = "", calls = [] }: Answer, allowance: number) {
  const [name, input] = calls.at(-1) ?? [];
  const all = [reasoning, text, ...calls.map((call) => written(call[1]))].join("");
  if (!name || all.length <= allowance) return undefined;
  const excess = Math.ceil(all.length * (1 - allowance / (await tokensOf(all))));
  return excess > 0 ? groqErrors.cutOffCall(name, written(input).slice(0, -excess)) : undefined;
}

let serial = 0;

async function sendAnswer(response: ServerResponse, answer: Answer, request, input: number, limitHeaders) {
  const { text = "", reasoning, calls = [], usage: counts = { input, output: 10 }, breakOff } = answer;
  const head = { id: `chatcmpl-${++serial}`, created: 1, model: request.model };
  const headers = { ...limitHeaders, ...answer.headers };
  const finish_reason = answer.finish ?? (calls.length > 0 ? "tool_calls" : "stop");
  const usage = {
    prompt_tokens: counts.input,
    completion_tokens: counts.output,
    total_tokens: counts.input + counts.output,
    ...(counts.cached && { prompt_tokens_details: { cached_tokens: counts.cached } }),
  };
  const toolCalls = calls.map(([name, input], index) => ({
    index,
    id: `fc_${++serial}`,
    type: "function",
    function: { name, arguments: written(input) },
  }));
  if (!request.stream) {
    await answer.hold;
    const message = { role: "assistant", content: text, reasoning, tool_calls: calls[0] && toolCalls };
    const choices = [{ index: 0, message, finish_reason }];
    return sendJson(response, 200, { ...head, object: "chat.completion", choices, usage }, headers);
  }

  const event = (data) => `data: ${JSON.stringify(data)}\n\n`;
  const chunk = (delta, finish_reason = null as string | null, more = {}) =>
    event({
      ...head,
      object: "chat.completion.chunk",
      choices: [{ index: 0, delta, finish_reason }],
      ...more,
    });
  response.writeHead(200, { "content-type": "text/event-stream", ...headers });
  response.write(chunk({ role: "assistant", content: "" }));
  if (reasoning) response.write(chunk({ reasoning, channel: "analysis" }));
  for (const content of text.match(/\s*\S+|\s+/g) ?? []) response.write(chunk({ content }));
  for (const call of toolCalls) response.write(chunk({ tool_calls: [call] }));
  await answer.hold;

  if (!breakOff) response.end(`${chunk({}, finish_reason, { x_groq: { usage } })}data: [DONE]\n\n`);
  else if (breakOff === "close") response.end();
  else if (breakOff === "reset") response.write(":\n\n", () => response.destroy());
  else if (breakOff === "stall") return;
  else if ("error" in breakOff) response.end(`event: error\n${event({ error: breakOff.error })}`);
  else response.end(chunk({}, null, { x_groq: { error: breakOff.xGroqError } }));
}

export interface FakeGroqOptions {
  /** A request whose prompt and reply allowance pass this gets 413. */
  tokensPerMinute?: number;
  /** Any other model gets 404. */
  models?: string[];
  /** Any other key gets 401. Null takes any key, or none. */
  key?: string | null;
  /** Answers every request once the script has run out. */
  otherwise?: Step;
}

/** Serves `/openai/v1` as Groq does, and `/v1` as compatible servers do. */
export async function fakeGroq(script: Step[] = [], options: FakeGroqOptions = {}) {
  const { tokensPerMinute = FREE_PLAN.tokensPerMinute, models = MODELS } = options;
  const { key = GROQ_KEY, otherwise } = options;
  const steps = [...script];
  const chats: SeenRequest[] = [];

  async function nextStep(request: SeenRequest): Promise<Answer | Failure> {
    let step = steps.shift() ?? otherwise;
    if (step === undefined)
      throw new Error(`Unscripted request: ${JSON.stringify(request.body).slice(-400)}`);
    while (typeof step === "function") step = await step(request);
    return typeof step === "string" ? { text: step } : step;
  }

  const { url, requests, close } = await httpServer(async (request, response) => {
    const fail = ({ status, error, headers }: Failure) => sendJson(response, status, { error }, headers);
    const route = `${request.method} ${request.path.replace(/^(\/openai)?\/v1\//, "")}`;
    if (route === "POST chat/completions") chats.push(request);
    if (key !== null && request.headers.authorization !== `Bearer ${key}`) return fail(groqErrors.wrongKey());

    if (route === "GET models")
      return sendJson(response, 200, { object: "list", data: models.map((id) => ({ id, object: "model" })) });
    if (route === "POST images/generations") {
      const step = await nextStep(request);
      if ("error" in step) return fail(step);
      if (!step.image) throw new Error("An image was asked for, but the script has none here.");
      return sendJson(response, 200, {
        created: 1,
        data: [{ b64_json: Buffer.from(step.image).toString("base64") }],
      });
    }
    if (route !== "POST chat/completions")
      throw new Error(`Unscripted route: ${request.method} ${request.path}`);

    const refused = refusal(request.body, models);
    if (refused) return fail(refused);
    const input = await promptTokens(request.body);
    const allowance = request.body.max_completion_tokens ?? request.body.max_tokens;
    const requested = input + (allowance ?? 0);
    if (requested > tokensPerMinute) return fail(groqErrors.tooLarge(requested, tokensPerMinute));
    const step = await nextStep(request);
    if ("error" in step) return fail(step);
    const isGroqPath = request.path.startsWith("/openai/");
    const cut = isGroqPath && !step.finish && (await cutOff(step, allowance ?? Infinity));
    if (cut) return fail(cut);
    // The minute refills at once here, so that no test waits. meteredGroq keeps real time.
    await sendAnswer(response, step, request.body, input, {
      "x-ratelimit-limit-requests": "1000",
      "x-ratelimit-limit-tokens": String(tokensPerMinute),
      "x-ratelimit-remaining-tokens": String(tokensPerMinute - requested),
      "x-ratelimit-reset-tokens": "1ms",
    });
  });

  return {
    /** The origin, as GROQ_BASE_URL wants it. */
    url,
    /** Points the CLI or the proxy at this server. */
    env: { GROQ_API_KEY: key ?? GROQ_KEY, GROQ_BASE_URL: url },
    /** Every request, refused ones too. */
    requests,
    /** The chat requests among them. */
    chats,
    /** The steps not yet used. Push to script more. */
    steps,
    close,
  };
}
