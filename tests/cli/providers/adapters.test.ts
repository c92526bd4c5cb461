// What each provider needs beyond the contract.
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { adapterPlaying } from "../../support/adapters.ts";
import { ask, FORMATS, failure, named, READ_FILE, whole } from "../../support/fake-wires.ts";

const user = { role: "user", text: "hi" } as const;
const call = { id: "call_1", name: "read_file", input: { path: "a" } };
const result = {
  role: "tool",
  callId: "call_1",
  name: "read_file",
  text: "No such file",
  isError: true,
} as const;
const cached = { cache_control: { type: "ephemeral" } };

describe("Anthropic", () => {
  const done = whole(FORMATS.anthropic, { text: ["Done"] });
  const thinks = whole(FORMATS.anthropic, { reasoning: "", text: ["Reading"], calls: [call] });
  const thinking = { type: "thinking", thinking: "", signature: "signed " };

  test("gets cache breakpoints, its thinking unchanged, and results before text", async () => {
    const { model, requests } = await adapterPlaying("anthropic", [thinks, done], {
      spec: { adaptiveThinking: true },
    });
    const reply = await ask(model, { tools: [READ_FILE] });
    await ask(model, { tools: [READ_FILE], messages: [user, { role: "assistant", ...reply }, result, user] });
    expect(requests[1]).toMatchObject({
      path: "/v1/messages",
      headers: { "anthropic-beta": "thinking-binding-controls-2026-08-01" },
    });
    expect(requests[1].body).toEqual({
      model: "m",
      stream: true,
      max_tokens: 100,
      thinking: {
        type: "adaptive",
        display: "summarized",
        block_binding: { prefix_mismatch_behavior: "drop_block" },
      },
      system: [{ type: "text", text: "Be brief.", ...cached }],
      tools: [{ name: "read_file", description: "Reads a file.", input_schema: READ_FILE.parameters }],
      messages: [
        requests[0].body.messages[0],
        {
          role: "assistant",
          content: [thinking, { type: "text", text: "Reading" }, { type: "tool_use", ...call }],
        },
        {
          role: "user",
          content: [
            { type: "tool_result", tool_use_id: "call_1", content: "No such file", is_error: true },
            { type: "text", text: "hi", ...cached },
          ],
        },
      ],
    });
  });

  test("never gets more than four breakpoints", async () => {
    const { model, requests } = await adapterPlaying("anthropic", [done]);
    const exchange = [{ role: "assistant", text: "Yes?", toolCalls: [] }, user];
    await ask(model, { messages: [user, ...Array(9).fill(exchange).flat()] });
    expect(JSON.stringify(requests[0].body).match(/cache_control/g)).toHaveLength(3);
    expect(requests[0].body).not.toHaveProperty("thinking");
  });

  test("thinking that is refused as stale is left out from then on", async () => {
    const stale = {
      status: 400,
      json: { error: { message: "The block is bound to a different conversation." } },
    };
    const { model, requests } = await adapterPlaying("anthropic", [thinks, stale, done, done]);
    const messages = [user, { role: "assistant", ...(await ask(model)) }, result];
    await ask(model, { messages });
    await ask(model, { messages });
    expect(requests.slice(1).map(({ body }) => body.messages[1].content[0].type)).toEqual([
      "thinking",
      "text",
      "text",
    ]);
  });

  test("another provider's history is made valid", async () => {
    const { model, requests } = await adapterPlaying("anthropic", [done]);
    const id = "functions.open:0";
    const toolCalls = [{ id, name: "repo_browser.open_file", arguments: "{" }];
    const silent = { role: "assistant", text: " ", toolCalls: [] };
    await ask(model, {
      messages: [user, silent, user, { ...silent, toolCalls }, { ...result, callId: id, text: "" }],
    });
    expect(requests[0].body.messages).toMatchObject([
      { role: "user", content: [{ text: "hi" }, { text: "hi" }] },
      { role: "assistant", content: [{ id: "c00000000", name: "repo_browser_open_file", input: {} }] },
      { role: "user", content: [{ tool_use_id: "c00000000", content: "(no output)" }] },
    ]);
  });

  test("redacted thinking is kept, and tokens written to the cache are counted", async () => {
    const redacted = { type: "redacted_thinking", data: "opaque" };
    const usage = { input_tokens: 1, cache_creation_input_tokens: 9 };
    const start = named(
      { type: "message_start", message: { usage } },
      { type: "content_block_start", index: 0, content_block: redacted },
    );
    const { model } = await adapterPlaying("anthropic", [start + FORMATS.anthropic.ending({})]);
    expect(await ask(model)).toMatchObject({
      native: { data: [redacted] },
      usage: { input: 10, cache_write: 9, output: 7 },
    });
  });

  test("a refusal is an error, not an empty answer", async () => {
    const { model } = await adapterPlaying("anthropic", [done.replace("end_turn", "refusal")]);
    expect(await failure(ask(model))).toMatchObject({
      kind: "bad_request",
      message: "Server: the model declined to answer.",
    });
  });
});

test("OpenAI stores nothing, and gets its encrypted reasoning back", async () => {
  const script = [{ reasoning: "Hm.", calls: [call] }, { text: ["Done"] }].map((turn) =>
    whole(FORMATS.responses, turn),
  );
  const { model, requests } = await adapterPlaying("responses", script);
  await ask(model, {
    tools: [READ_FILE],
    messages: [user, { role: "assistant", ...(await ask(model)) }, result],
  });
  expect(requests[1].path).toBe("/responses");
  expect(requests[1].body).toEqual({
    model: "m",
    stream: true,
    store: false,
    include: ["reasoning.encrypted_content"],
    max_output_tokens: 100,
    instructions: "Be brief.",
    tools: [{ type: "function", strict: false, ...READ_FILE }],
    input: [
      { role: "user", content: [{ type: "input_text", text: "hi" }] },
      { type: "reasoning", id: "rs_1", summary: [], encrypted_content: "signed Hm." },
      { type: "function_call", call_id: "call_1", name: "read_file", arguments: '{"path":"a"}' },
      { type: "function_call_output", call_id: "call_1", output: "No such file" },
    ],
  });
});

test.each(["anthropic", "responses"])(
  "the %s SDK sends nothing that it finds in the environment",
  async (name) => {
    for (const variable of ["OPENAI_API_KEY", "OPENAI_ORG_ID", "ANTHROPIC_AUTH_TOKEN"])
      vi.stubEnv(variable, "stray");
    for (const variable of ["OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"])
      vi.stubEnv(variable, "x-a: stray");
    onTestFinished(() => void vi.unstubAllEnvs());
    const { model, requests } = await adapterPlaying(name, [whole(FORMATS[name], { text: ["Hi"] })]);
    await ask(model);
    expect(JSON.stringify(requests[0].headers)).not.toContain("stray");
  },
);

test("Ollama is given the context size, and told to drop nothing", async () => {
  const { model, requests } = await adapterPlaying("ollama", [whole(FORMATS.ollama, { text: ["Done"] })]);
  const toolCalls = [{ id: "call_1", name: "read_file", arguments: '{"path":"a"}' }];
  await ask(model, { system: "", messages: [user, { role: "assistant", text: "", toolCalls }, result] });
  expect(requests[0].path).toBe("/api/chat");
  expect(requests[0].body).toEqual({
    model: "m",
    truncate: false,
    shift: false,
    options: { num_ctx: 32_768, num_predict: 100 },
    messages: [
      { role: "user", content: "hi" },
      {
        role: "assistant",
        content: "",
        tool_calls: [{ id: "call_1", function: { name: "read_file", arguments: { path: "a" } } }],
      },
      { role: "tool", content: "No such file", tool_name: "read_file", tool_call_id: "call_1" },
    ],
  });
});

test("Ollama's text models are not left to guess at an image", async () => {
  const { model } = await adapterPlaying("ollama", [{ json: { capabilities: ["completion", "tools"] } }]);
  const images = [{ mediaType: "image/png", base64: "QUJD" }];
  await expect(ask(model, { messages: [{ ...user, images }] })).rejects.toThrow("m cannot read images");
});

test("Ollama gets its thinking back", async () => {
  const script = [whole(FORMATS.ollama, { reasoning: "Hm.", text: ["Yes?"] }), whole(FORMATS.ollama, {})];
  const { model, requests } = await adapterPlaying("ollama", script);
  await ask(model, { system: "", messages: [{ role: "assistant", ...(await ask(model)) }] });
  expect(requests[1].body.messages).toEqual([{ role: "assistant", content: "Yes?", thinking: "Hm." }]);
});

test("OpenAI's writes to its cache are counted", async () => {
  const input_tokens_details = { cached_tokens: 40, cache_write_tokens: 50 };
  const usage = { input_tokens: 100, output_tokens: 7, input_tokens_details };
  const { model } = await adapterPlaying("responses", [
    named({ type: "response.completed", response: { usage } }),
  ]);
  expect((await ask(model)).usage).toEqual({ input: 100, output: 7, cached: 40, cache_write: 50 });
});
