// One reply, written in each provider's wire format, and a server that plays such replies in order.
import type { Model, ModelEvent, ModelRequest } from "../../shared/models/model.ts";
import { httpServer, sendJson } from "./http-server.ts";

export interface Turn {
  /** Streamed piece by piece. */
  text?: string[];
  reasoning?: string;
  calls?: { id: string; name: string; input: object }[];
  /** Stopped by the reply allowance. */
  cut?: boolean;
}

/** Every format reports 100 tokens in, 40 of them cached where it can say so, and 7 out. */
export interface WireFormat {
  content(turn: Turn): string;
  ending(turn: Turn): string;
  /** An overloaded server's error, in the middle of a stream. */
  failure: string;
}

export const data = (...events: unknown[]) =>
  events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join("");
export const named = (...events) => events.map((event) => `event: ${event.type}\n${data(event)}`).join("");
export const chunk = (delta, finish_reason: string | null = null) =>
  data({ choices: [{ index: 0, delta, finish_reason }] });
const lines = (...values) => values.map((value) => `${JSON.stringify(value)}\n`).join("");
const halves = (input: object) => [JSON.stringify(input).slice(0, 5), JSON.stringify(input).slice(5)];

const chat: WireFormat = {
  content: ({ text = [], reasoning, calls = [] }) =>
    [
      chunk({ role: "assistant", reasoning }),
      ...text.map((content) => chunk({ content })),
      ...calls.flatMap(({ id, name, input }, index) => [
        chunk({ tool_calls: [{ index, id, type: "function", function: { name, arguments: "" } }] }),
        ...halves(input).map((half) => chunk({ tool_calls: [{ index, function: { arguments: half } }] })),
      ]),
    ].join(""),
  ending({ calls, cut }) {
    const usage = { prompt_tokens: 100, completion_tokens: 7, prompt_tokens_details: { cached_tokens: 40 } };
    return `${chunk({}, cut ? "length" : calls ? "tool_calls" : "stop")}${data({ choices: [], usage })}data: [DONE]\n\n`;
  },
  failure: data({ error: { message: "Overloaded", type: "server_error" } }),
};

const anthropic: WireFormat = {
  content({ text, reasoning, calls = [] }) {
    const usage = { input_tokens: 60, cache_read_input_tokens: 40, output_tokens: 1 };
    const thinking = [
      { type: "thinking", thinking: "", signature: "" },
      { type: "thinking_delta", thinking: reasoning },
      { type: "signature_delta", signature: `signed ${reasoning}` },
    ];
    const blocks = [
      ...(reasoning === undefined ? [] : [thinking]),
      ...(text ? [[{ type: "text", text: "" }, ...text.map((text) => ({ type: "text_delta", text }))]] : []),
      ...calls.map(({ id, name, input }) => [
        { type: "tool_use", id, name, input: {} },
        ...halves(input).map((partial_json) => ({ type: "input_json_delta", partial_json })),
      ]),
    ];
    return named(
      { type: "message_start", message: { role: "assistant", content: [], usage } },
      { type: "ping" },
      ...blocks.flatMap(([content_block, ...deltas], index) => [
        { type: "content_block_start", index, content_block },
        ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
        { type: "content_block_stop", index },
      ]),
    );
  },
  ending({ calls, cut }) {
    const delta = { stop_reason: cut ? "max_tokens" : calls ? "tool_use" : "end_turn" };
    return named({ type: "message_delta", delta, usage: { output_tokens: 7 } }, { type: "message_stop" });
  },
  failure: named({ type: "error", error: { type: "overloaded_error", message: "Overloaded" } }),
};

const itemDone = (item) => ({ type: "response.output_item.done", item });
const responses: WireFormat = {
  content: ({ text = [], reasoning, calls = [] }) =>
    named(
      { type: "response.created", response: { status: "in_progress" } },
      ...(reasoning
        ? [
            { type: "response.reasoning_summary_text.delta", delta: reasoning },
            itemDone({
              type: "reasoning",
              id: "rs_1",
              summary: [],
              encrypted_content: `signed ${reasoning}`,
            }),
          ]
        : []),
      ...text.map((delta) => ({ type: "response.output_text.delta", delta })),
      ...(text[0]
        ? [
            itemDone({
              type: "message",
              role: "assistant",
              content: [{ type: "output_text", text: text.join("") }],
            }),
          ]
        : []),
      ...calls.map(({ id, name, input }) =>
        itemDone({ type: "function_call", call_id: id, name, arguments: JSON.stringify(input) }),
      ),
    ),
  ending({ cut }) {
    const status = cut ? "incomplete" : "completed";
    const usage = { input_tokens: 100, output_tokens: 7, input_tokens_details: { cached_tokens: 40 } };
    return named({ type: `response.${status}`, response: { status, usage } });
  },
  failure: named({
    type: "response.failed",
    response: { error: { code: "server_error", message: "Overloaded" } },
  }),
};

const ollama: WireFormat = {
  content: ({ text = [], reasoning, calls = [] }) =>
    lines(
      { message: { role: "assistant", content: "", thinking: reasoning }, done: false },
      ...text.map((content) => ({ message: { content }, done: false })),
      ...calls.map(({ id, name, input }, index) => ({
        message: { content: "", tool_calls: [{ id, function: { index, name, arguments: input } }] },
        done: false,
      })),
    ),
  ending: ({ cut }) =>
    lines({ done: true, done_reason: cut ? "length" : "stop", prompt_eval_count: 100, eval_count: 7 }),
  failure: lines({ error: "Overloaded" }),
};

export const FORMATS = { chat, anthropic, responses, ollama };

export const whole = (format: WireFormat, turn: Turn) => format.content(turn) + format.ending(turn);

/** A stream's whole text; a stream that then stays open or is reset; or a JSON answer. */
export type Played =
  | string
  | { stream: string; end?: "stall" | "reset"; headers?: Record<string, string> }
  | { status?: number; json: unknown; headers?: Record<string, string> };

export async function wireServer(script: Played[]) {
  const steps = [...script];
  return httpServer(({ method, path }, response) => {
    const next = steps.shift();
    if (next === undefined) throw new Error(`Unscripted request: ${method} ${path}`);
    const step = typeof next === "string" ? { stream: next } : next;
    if ("json" in step) return sendJson(response, step.status ?? 200, step.json, step.headers);
    response.writeHead(200, { "content-type": "text/event-stream", ...step.headers });
    if (step.end) response.write(step.stream, () => step.end === "reset" && response.destroy());
    else response.end(step.stream);
  });
}

export function requestOf(fields: Partial<ModelRequest> = {}): ModelRequest {
  const messages = [{ role: "user" as const, text: "hi" }];
  return {
    system: "Be brief.",
    messages,
    tools: [],
    maxOutputTokens: 100,
    turnId: "turn-0123456789abcdef",
    ...fields,
  };
}

/** One request. `events` fills as the reply streams. */
export function ask(
  model: Pick<Model, "complete">,
  fields?: Partial<ModelRequest>,
  events: ModelEvent[] = [],
) {
  const signal = new AbortController().signal;
  return model.complete(requestOf(fields), { signal, onEvent: (event) => events.push(event) });
}

export const READ_FILE = {
  name: "read_file",
  description: "Reads a file.",
  parameters: { type: "object", properties: { path: { type: "string" } }, required: ["path"] },
};

/** What a promise rejects with. Fails if it resolves. */
export function failure(promise: Promise<unknown>) {
  return promise.then(
    () => Promise.reject(new Error("Expected a failure.")),
    (error) => error,
  );
}
