// What the agent loop may rely on, whichever provider answers.
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { ModelError } from "../../../shared/models/model.ts";
import { ADAPTERS, adapterAt, adapterPlaying, TEST_KEY } from "../../support/adapters.ts";
import { ask, failure, READ_FILE, requestOf, whole } from "../../support/fake-wires.ts";
import { httpServer } from "../../support/http-server.ts";

const calls = [
  { id: "call_a", name: "read_file", input: { path: "naïve/文書 🙂.md" } },
  { id: "call_b", name: "read_file", input: { path: "b\n\u2028" } },
];
const toolCalls = calls.map(({ id, name, input }) => ({ id, name, arguments: JSON.stringify(input) }));

describe.each(Object.entries(ADAPTERS))("%s", (name, { format }) => {
  const begun = format.content({ text: ["Hal"] });

  test("streams reasoning and text, and reports usage", async () => {
    const { model } = await adapterPlaying(name, [whole(format, { reasoning: "Hm.", text: ["Hel", "lo"] })]);
    const events = [];
    const reply = await ask(model, {}, events);
    expect(events).toEqual([
      { type: "reasoning_delta", text: "Hm." },
      { type: "text_delta", text: "Hel" },
      { type: "text_delta", text: "lo" },
    ]);
    expect(reply).toMatchObject({ text: "Hello", toolCalls: [], finish: "stop", model: "m" });
    expect(reply.usage).toEqual({ input: 100, output: 7, ...(name !== "ollama" && { cached: 40 }) });
  });

  test.each([1, 2])("returns %i tool calls, and sends them back with their results", async (count) => {
    const script = [whole(format, { calls: calls.slice(0, count) }), whole(format, { text: ["Done"] })];
    const { model, requests } = await adapterPlaying(name, script);
    const reply = await ask(model, { tools: [READ_FILE] });
    expect(reply.toolCalls).toEqual(toolCalls.slice(0, count));

    const results = reply.toolCalls.map(({ id, name }) => ({
      role: "tool",
      callId: id,
      name,
      text: `of ${id}`,
      isError: false,
    }));
    await ask(model, {
      tools: [READ_FILE],
      messages: [...requestOf().messages, { role: "assistant", ...reply }, ...results],
    });
    const sent = JSON.stringify(requests[1].body);
    expect(sent).toContain(JSON.stringify(READ_FILE.parameters.properties));
    for (const { id } of reply.toolCalls) expect(sent.split(id)).toHaveLength(4);
  });

  test("offers a tool whose schema is a choice as a plain object", async () => {
    const { model, requests } = await adapterPlaying(name, [whole(format, { text: ["Hi"] })]);
    await ask(model, { tools: [{ ...READ_FILE, parameters: { anyOf: [READ_FILE.parameters] } }] });
    expect(JSON.stringify(requests[0].body.tools)).toContain(`:${JSON.stringify(READ_FILE.parameters)}`);
    expect(JSON.stringify(requests[0].body.tools)).not.toContain("anyOf");
  });

  test("sends an image", async () => {
    const abilities = name === "ollama" ? [{ json: { capabilities: ["vision"] } }] : [];
    const { model, requests } = await adapterPlaying(name, [
      ...abilities,
      whole(format, { text: ["A dot."] }),
    ]);
    await ask(model, {
      messages: [{ role: "user", text: "What?", images: [{ mediaType: "image/png", base64: "QUJD" }] }],
    });
    expect(JSON.stringify(requests.at(-1).body)).toContain('QUJD"');
  });

  test("says when the reply allowance cut the reply", async () => {
    const { model } = await adapterPlaying(name, [whole(format, { calls, cut: true })]);
    expect((await ask(model)).finish).toBe("length");
  });

  test("reads the same reply however the bytes are split, and with either line ending", async () => {
    const stream = whole(format, { reasoning: "é", text: ["日本", "語 🙂"], calls });
    const cuts = fc.array(fc.nat(stream.length), { maxLength: 60 });
    const read = async (bytes: Buffer, offsets: number[]) => {
      async function* body() {
        const edges = [...new Set([0, ...offsets, bytes.length])].toSorted((a, b) => a - b);
        for (let index = 1; index < edges.length; index++)
          yield bytes.subarray(edges[index - 1], edges[index]);
      }
      const fetch = async (url) => ({ ok: true, status: 200, url, headers: new Map(), body: body() });
      const reply = await ask(adapterAt(name, { baseUrl: "http://127.0.0.1", fetch }));
      expect(reply).toMatchObject({ text: "日本語 🙂", toolCalls, usage: { input: 100, output: 7 } });
    };
    const [unix, windows] = [stream, stream.replaceAll("\n", "\r\n")].map((text) => Buffer.from(text));
    await read(unix, [...unix.keys()]);
    await fc.assert(fc.asyncProperty(fc.constantFrom(unix, windows), cuts, read), { seed: 1, numRuns: 25 });
  });

  test("an abort rejects with its reason and closes the connection", async () => {
    const { model, requests } = await adapterPlaying(name, [{ stream: begun, end: "stall" }]);
    const controller = new AbortController();
    const reason = new Error("Ctrl-C");
    const options = { signal: controller.signal, onEvent: () => controller.abort(reason) };
    expect(await failure(model.complete(requestOf(), options))).toBe(reason);
    expect(await requests[0].closed).toBe(true);
    expect(await failure(model.complete(requestOf(), options))).toBe(reason);
    expect(requests).toHaveLength(1);
  });

  test.each([
    ["an error in mid-stream", begun + format.failure, "Overloaded"],
    ["a stream with no finish reason", begun, "ended before it was finished"],
    ["a reset", { stream: begun, end: "reset" }, "broke off"],
    ["a line that is not JSON", `${begun}event: message_delta\ndata: {"type\n\n`, "not JSON"],
    ["a 503", { status: 503, json: { error: { message: "Down" } } }, "Down"],
  ])("%s is worth another attempt, which is left to the caller", async (_what, step, words) => {
    const { model, requests } = await adapterPlaying(name, [step]);
    const error = await failure(ask(model));
    expect(error).toBeInstanceOf(ModelError);
    expect(error).toMatchObject({ kind: "unavailable", message: expect.stringContaining(words) });
    expect(requests).toHaveLength(1);
  });

  test("gives up on a stream that stalls", async () => {
    const { model } = await adapterPlaying(name, [{ stream: begun, end: "stall" }], {
      endpoint: { stallMs: 100 },
    });
    expect(await failure(ask(model))).toMatchObject({
      kind: "unavailable",
      message: "Server: no answer for 0.1 s.",
    });
  });

  test("gives up on a stream of only pings", async () => {
    const pings = name === "ollama" ? "\n" : ': ping\n\nevent: ping\ndata: {"type":"ping"}\n\n';
    const { url } = await httpServer(async ({ closed }, response) => {
      response.writeHead(200, { "content-type": "text/event-stream" });
      const timer = setInterval(() => response.write(pings), 10);
      await closed;
      clearInterval(timer);
    });
    const { message } = await failure(ask(adapterAt(name, { baseUrl: url, stallMs: 100 })));
    expect(message).toBe("Server: no answer for 0.1 s.");
  });

  test("a refused key is named by its source and never shown", async () => {
    const json = { error: { message: `Incorrect key ${TEST_KEY.value}` } };
    const { model } = await adapterPlaying(name, [{ status: 401, json }]);
    expect(await failure(ask(model))).toMatchObject({
      kind: "auth",
      message: "Server refused the key from TEST_KEY: Incorrect key <key>.",
    });
  });

  test("a rate limit carries the wait that the server names", async () => {
    const step = { status: 429, json: { error: "Slow down" }, headers: { "retry-after": "7" } };
    const { model } = await adapterPlaying(name, [step]);
    expect(await failure(ask(model))).toMatchObject({
      kind: "rate_limit",
      details: { retryAfterMs: 7000, scope: "minute" },
    });
  });

  test("a dead server is named with the cause", async () => {
    const { model, url, close } = await adapterPlaying(name, []);
    close();
    const { kind, message } = await failure(ask(model));
    expect(kind).toBe("unavailable");
    expect(message).toContain(`${new URL(url).host}: nothing is listening there`);
  });

  test("a web page is called a wrong address", async () => {
    const { model } = await adapterPlaying(name, [
      { json: "<html>", headers: { "content-type": "text/html" } },
    ]);
    expect(await failure(ask(model))).toMatchObject({
      kind: "bad_request",
      message: expect.stringContaining("web page"),
    });
  });

  test.each(Object.keys(ADAPTERS).filter((other) => ADAPTERS[other].format !== format))(
    "carries on from %s without its signed reasoning",
    async (other) => {
      const before = await adapterPlaying(other, [
        whole(ADAPTERS[other].format, { reasoning: "Hm.", calls: [calls[0]] }),
      ]);
      const reply = await ask(before.model);
      const { model, requests } = await adapterPlaying(name, [whole(format, { text: ["Done"] })]);
      const result = { role: "tool", callId: "call_a", name: "read_file", text: "x", isError: false };
      await ask(model, { messages: [...requestOf().messages, { role: "assistant", ...reply }, result] });
      const sent = JSON.stringify(requests[0].body);
      expect(sent).not.toContain("Hm.");
      expect(sent.split("call_a")).toHaveLength(3);
    },
  );
});
