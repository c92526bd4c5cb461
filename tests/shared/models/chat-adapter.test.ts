import { describe, expect, test } from "vitest";
import { createFetch } from "../../../cli/system/net/fetch.ts";
import { CATALOGUE } from "../../../shared/models/catalogue.ts";
import { chatAdapter, GROQ_QUIRKS } from "../../../shared/models/chat-adapter.ts";
import { adapterPlaying } from "../../support/adapters.ts";
import { fakeGroq, GROQ_KEY, GROQ_ORG, groqErrors, type Step } from "../../support/fake-groq.ts";
import { ask, chunk, data, failure, READ_FILE } from "../../support/fake-wires.ts";

async function groqPlaying(script: Step[], fetch = createFetch({})) {
  const groq = await fakeGroq(script);
  const key = { value: GROQ_KEY, source: "GROQ_API_KEY" };
  const endpoint = { name: "Groq", baseUrl: `${groq.url}/openai/v1`, fetch, key, stallMs: 60_000 };
  const model = "openai/gpt-oss-120b";
  return {
    ...groq,
    model: { complete: chatAdapter({ endpoint, model, spec: CATALOGUE.groq[model] }, GROQ_QUIRKS) },
  };
}

const user = { role: "user", text: "hi" } as const;
const resultOf = (callId) =>
  ({ role: "tool", callId, name: "read_file", text: "x", isError: false }) as const;

describe("Groq", () => {
  test("gets a reply allowance and only the fields that it knows", async () => {
    const { model, chats } = await groqPlaying(["Hello"]);
    const native = {
      format: "chat",
      model: "openai/gpt-oss-120b",
      data: { reasoning_details: [{ text: "Hm." }] },
    };
    await ask(model, {
      effort: "low",
      messages: [user, { role: "assistant", text: "Yes?", toolCalls: [], native }, user, user],
    });
    expect(chats[0].body).toEqual({
      model: "openai/gpt-oss-120b",
      stream: true,
      reasoning_effort: "low",
      max_completion_tokens: 100,
      messages: [
        { role: "system", content: "Be brief." },
        { role: "user", content: "hi" },
        { role: "assistant", content: "Yes?" },
        { role: "user", content: "hi\n\nhi" },
      ],
    });
  });

  test("reports usage from x_groq and the limit from the headers", async () => {
    const headers = { "x-ratelimit-remaining-tokens": "5000", "x-ratelimit-reset-tokens": "1m7.66s" };
    const { model } = await groqPlaying([{ text: "Hi", usage: { input: 9, output: 2, cached: 4 }, headers }]);
    expect(await ask(model)).toMatchObject({
      usage: { input: 9, output: 2, cached: 4 },
      tokenLimit: { perMinute: 8000, remaining: 5000, resetMs: 67_660 },
    });
  });

  test("a reply allowance that passes the minute's limit is too large, not a wait", async () => {
    const { model } = await groqPlaying([]);
    const { kind, details, message } = await failure(ask(model, { maxOutputTokens: 32_768 }));
    expect([kind, details.limit, details.retryAfterMs]).toEqual(["too_large", 8000, undefined]);
    expect(details.requested).toBeGreaterThan(32_768);
    expect(message).not.toContain(GROQ_ORG);
  });

  const generation = '<function=read={"file_path": "sample.txt"}</function>';
  test.each([
    ["as a status", groqErrors.toolUseFailed(generation), generation],
    ["in mid-stream", { text: "Let me", breakOff: groqErrors.toolUseFailed(generation) }, generation],
    ["without the generation", groqErrors.toolUseFailed(), undefined],
    ["in x_groq.error", { breakOff: { xGroqError: "Tool call validation failed: no path" } }, undefined],
  ])("a rejected tool call %s is the model's fault", async (_how, step, failedGeneration) => {
    const { model } = await groqPlaying([step]);
    const { kind, details } = await failure(ask(model, { tools: [READ_FILE] }));
    expect([kind, details.failedGeneration]).toEqual(["bad_tool_call", failedGeneration]);
  });

  test.each([
    ["reasoning", "openai/gpt-oss-120b", "Hm."],
    ["reasoning", "openai/gpt-oss-20b", "Hm."],
    ["reasoning", "qwen/qwen3.8-27b", undefined],
    ["reasoning_content", "gpt-oss-120b", undefined],
  ])("the %s of %s goes back as %s", async (field, maker, sent) => {
    const { model, chats } = await groqPlaying(["Hello"]);
    const reasoning = { field, model: maker, text: "Hm." };
    await ask(model, {
      messages: [user, { role: "assistant", text: "Yes?", toolCalls: [], reasoning }, user],
    });
    expect(chats[0].body.messages[2]).toEqual({ role: "assistant", content: "Yes?", reasoning: sent });
  });

  test("a refused network is not blamed on the key", async () => {
    const { model } = await groqPlaying([groqErrors.blockedNetwork()]);
    const { message, details } = await failure(ask(model));
    expect(message).toBe("Groq: Access denied. Please check your network settings.");
    expect(details.advice).toContain("VPN");
  });

  test.each([
    ["Your input was flagged.", /^Groq: Your input/],
    ["This API key lacks permission.", /^Groq refused the key/],
  ])("a 403 that says %j is blamed on the key only if it names one", async (message, expected) => {
    const { model } = await groqPlaying([{ status: 403, error: { message } }]);
    expect((await failure(ask(model))).message).toMatch(expected);
  });

  test("a call that outruns its allowance is refused, with its text closed", async () => {
    const { model } = await groqPlaying([{ calls: [["write_file", { content: "word ".repeat(200) }]] }]);
    const { kind, details } = await failure(ask(model));
    expect(kind).toBe("bad_tool_call");
    expect(details.failedGeneration).toMatch(
      /^{"name": "write_file", "arguments": {"content":"[word ]{400,600}"}$/,
    );
  });

  test("works over the platform's own fetch, as in a browser", async () => {
    const { model } = await groqPlaying(["Hello there"], globalThis.fetch);
    expect((await ask(model)).text).toBe("Hello there");
  });
});

describe("a compatible server", () => {
  const A = '{"path":"a"}';
  const B = '{"path":"b"}';
  const piece = (fields, name?, text?) => ({ ...fields, function: { name, arguments: text } });
  const streamOf = (deltas, finish = "stop") =>
    deltas.map((delta) => chunk({ tool_calls: [delta].flat() })).join("") + chunk({}, finish);

  test.each([
    ["Gemini: whole calls with no index", [[piece({ id: "1" }, "f", A), piece({ id: "2" }, "f", B)]]],
    ["Gemini: no index and no id", [piece({ id: "" }, "f", A), piece({ id: "" }, "f", B)]],
    [
      "llama.cpp: arguments in the first delta, and the name repeated",
      [
        piece({ index: 0, id: "1" }, "f", '{"path"'),
        piece({ index: 0 }, "f", ':"a"}'),
        piece({ index: 0 }, "f", ""),
        piece({ index: 1, id: "2" }, "f", B),
      ],
    ],
    [
      "vLLM: no arguments at first, and a null name later",
      [
        piece({ index: 0, id: "1" }, "f"),
        piece({ index: 0, id: null }, null, A),
        piece({ index: 1, id: "2" }, "f"),
        piece({ index: 1, id: null }, null, B),
      ],
    ],
    [
      "LM Studio: blank ids and names",
      [
        piece({ index: 0, id: "" }, "f", ""),
        piece({ index: 0, id: "" }, "", A),
        piece({ index: 1, id: "" }, "f", ""),
        piece({ index: 1, id: "" }, "", B),
      ],
    ],
    [
      "an index of -1, and a late type",
      [
        piece({ index: -1, id: "1" }, "f", '{"path"'),
        piece({ index: -1, type: "function" }, undefined, ':"a"}'),
        piece({ index: -1, id: "2" }, "f", B),
      ],
    ],
    [
      "a reused index",
      [
        piece({ index: 0, id: "1" }, "f", A),
        piece({ index: 0, id: "2" }, "f", ""),
        piece({ index: 0 }, "", B),
      ],
    ],
    ["a reused id", [piece({ index: 0, id: "1" }, "f", A), piece({ index: 1, id: "1" }, "f", B)]],
    ["a reused id and index", [piece({ index: 0, id: "1" }, "f", A), piece({ index: 0, id: "1" }, "f", B)]],
    [
      "calls that interleave",
      [
        piece({ index: 0, id: "1" }, "f", '{"path"'),
        piece({ index: 1, id: "2" }, "f", '{"path"'),
        piece({ index: 0 }, "", ':"a"}'),
        piece({ index: 1 }, "", ':"b"}'),
      ],
    ],
    [
      "arguments as an object",
      [piece({ index: 0 }, "f", { path: "a" }), piece({ index: 1 }, "f", { path: "b" })],
    ],
  ])("%s", async (_quirk, deltas) => {
    const { model } = await adapterPlaying("compatible", [streamOf(deltas)]);
    const { toolCalls } = await ask(model);
    expect(toolCalls).toMatchObject([A, B].map((text) => ({ name: "f", arguments: text })));
    expect(new Set(["", ...toolCalls.map(({ id }) => id)]).size).toBe(3);
  });

  test("gets Gemini's thought signature and OpenRouter's reasoning details back", async () => {
    const extra_content = { google: { thought_signature: "sig" } };
    const detail = { type: "reasoning.text", index: 0 };
    const first = [
      ": OPENROUTER PROCESSING\n\n",
      chunk({ reasoning_details: [{ ...detail, text: "H" }] }),
      chunk({ reasoning_details: [{ ...detail, text: "m.", signature: "s" }] }),
      streamOf([piece({ id: "1", extra_content }, "f", A)]),
    ].join("");
    const { model, requests } = await adapterPlaying("compatible", [first, chunk({}, "stop")]);
    const reply = await ask(model);
    await ask(model, { messages: [user, { role: "assistant", ...reply }, resultOf("1")] });
    expect(requests[1].body.messages[2]).toEqual({
      role: "assistant",
      content: null,
      reasoning_details: [{ ...detail, text: "Hm.", signature: "s" }],
      tool_calls: [{ id: "1", type: "function", function: { name: "f", arguments: A }, extra_content }],
    });
  });

  test("gets its reasoning back in the field that it used, until it refuses that", async () => {
    const { model, requests } = await adapterPlaying("compatible", [
      chunk({ reasoning_content: "H" }) + chunk({ reasoning_content: "m.", content: "Yes?" }, "stop"),
      { status: 400, json: { error: "messages.2.reasoning_content: Extra inputs are not permitted" } },
      chunk({}, "stop"),
    ]);
    await ask(model, { messages: [user, { role: "assistant", ...(await ask(model)) }, user] });
    expect(requests.slice(1).map(({ body }) => body.messages[2])).toEqual([
      { role: "assistant", content: "Yes?", reasoning_content: "Hm." },
      { role: "assistant", content: "Yes?" },
    ]);
  });

  test("never gets broken arguments or a repeated id back", async () => {
    const { model, requests } = await adapterPlaying("compatible", [chunk({}, "stop")]);
    const step = [
      { role: "assistant", text: "", toolCalls: [{ id: "0", name: "f", arguments: '{"pa' }] },
      resultOf("0"),
    ];
    await ask(model, { system: "", messages: [user, ...step, ...step] });
    const [, first, firstResult, second, secondResult] = requests[0].body.messages;
    expect(first.tool_calls[0].function.arguments).toBe("{}");
    expect([firstResult.tool_call_id, secondResult.tool_call_id]).toEqual(["0", second.tool_calls[0].id]);
    expect(second.tool_calls[0].id).not.toBe("0");
  });

  test("gets max_tokens and stream_options until it refuses them by name", async () => {
    const refusal = (message) => ({ status: 400, json: { error: { message } } });
    const { model, requests } = await adapterPlaying("compatible", [
      refusal("Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."),
      {
        status: 422,
        json: { detail: [{ loc: ["body", "stream_options"], msg: "Extra inputs are not permitted" }] },
      },
      chunk({}, "stop"),
      refusal("max_completion_tokens and stream_options are no good"),
    ]);
    await ask(model);
    expect((await failure(ask(model))).kind).toBe("bad_request");
    expect(requests.map(({ body }) => Object.keys(body).slice(3).join())).toEqual([
      "max_tokens,stream_options",
      "max_completion_tokens,stream_options",
      "max_completion_tokens",
      "max_completion_tokens",
    ]);
  });

  test.each([
    [
      "a list of parts",
      [
        [{ type: "thinking", thinking: [{ type: "text", text: "Hm." }] }],
        [{ type: "text", text: "Line " }],
        "7",
      ],
    ],
    ["a figure as a number", ["Line ", 7]],
  ])("may send content as %s", async (_shape, pieces) => {
    const { model } = await adapterPlaying("compatible", [
      pieces.map((content) => chunk({ content })).join("") + chunk({}, "stop"),
    ]);
    expect((await ask(model)).text).toBe("Line 7");
  });

  test.each([
    [A, "stop"],
    ['{"path":"a', "length"],
  ])("may close with [DONE] and no reason, after the arguments %s", async (text, finish) => {
    const { model } = await adapterPlaying("compatible", [
      `${chunk({ tool_calls: [piece({ id: "1" }, "f", text)] })}data: [DONE]\n\n`,
    ]);
    expect((await ask(model)).finish).toBe(finish);
  });

  test("a finished reply is kept when the connection breaks before its usage", async () => {
    const { model } = await adapterPlaying("compatible", [
      { stream: chunk({ content: "Hi" }, "stop"), end: "reset" },
    ]);
    expect(await ask(model)).toMatchObject({ text: "Hi", usage: undefined });
  });

  test("may answer with one JSON object: a whole reply, or an error under status 200", async () => {
    const message = { content: "Hi", tool_calls: [piece({ id: "1" }, "f", A)] };
    const script = [
      { choices: [{ message, finish_reason: "tool_calls" }] },
      { error: "Unexpected endpoint or method." },
    ];
    const { model } = await adapterPlaying(
      "compatible",
      script.map((json) => ({ json })),
    );
    expect(await ask(model)).toMatchObject({ text: "Hi", toolCalls: [{ id: "1", name: "f", arguments: A }] });
    expect(await failure(ask(model))).toMatchObject({
      kind: "bad_request",
      message: "Server: Unexpected endpoint or method.",
    });
  });

  test("an error in mid-stream is read by its numeric code", async () => {
    const { model } = await adapterPlaying("compatible", [data({ error: { code: 429, message: "Busy" } })]);
    expect((await failure(ask(model))).kind).toBe("rate_limit");
  });
});
