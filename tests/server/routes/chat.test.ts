import { once } from "node:events";
import { request } from "node:http";
import { text } from "node:stream/consumers";
import { describe, expect, test } from "vitest";
import { PATHS } from "../../../shared/protocol/wire.ts";
import { fakeGroq, GROQ_KEY } from "../../support/fake-groq.ts";
import { httpServer } from "../../support/http-server.ts";
import { proxiedGroq, startProxy } from "../../support/proxy.ts";
import { eventsOf, gate, HELLO, NEVER } from "../../support/proxy-client.ts";

const PICTURE = { type: "image_url", image_url: { url: "data:image/png;base64,AAAA" } };
const LOOK = { messages: [{ role: "user", content: [{ type: "text", text: "what is it?" }, PICTURE] }] };

describe("answers", () => {
  test("with the operator's key and the first model, and says which", async () => {
    const { groq, user } = await proxiedGroq(["Hello."]);
    const { status, body, headers } = await user.chat();
    expect([status, body.choices[0].message.content]).toEqual([200, "Hello."]);
    expect(headers).toMatchObject({
      "x-polycode-model": "openai/gpt-oss-120b",
      "x-polycode-turns-remaining": "59",
      "x-polycode-request-budget": "8000",
    });
    expect(Object.keys(headers).filter((name) => name.includes("ratelimit"))).toEqual([]);
    expect(groq.chats[0].headers.authorization).toBe(`Bearer ${GROQ_KEY}`);
  });

  test("the first chunk before the upstream has finished, with headers that stop buffering", async () => {
    const rest = gate();
    const { user } = await proxiedGroq([{ text: "One two", hold: rest.opened }]);
    const response = await user.stream();
    expect(response.headers).toMatchObject({
      "x-accel-buffering": "no",
      "cache-control": "no-cache, no-transform",
    });
    await once(response, "readable");
    rest.open();
    const events = eventsOf(await text(response));
    expect(events.map((event) => event.choices?.[0].delta.content ?? "").join("")).toBe("One two");
    expect(events.at(-1)).toBe("[DONE]");
  });

  test("image parts with the vision model, within its smaller reply allowance", async () => {
    const { groq, user } = await proxiedGroq(["A cat."]);
    expect((await user.chat({ ...LOOK, model: "openai/gpt-oss-120b" })).status).toBe(200);
    expect(groq.chats[0].body).toMatchObject({
      model: "qwen/qwen3.8-27b",
      max_completion_tokens: 800,
      ...LOOK,
    });
  });
});

describe("forwards", () => {
  test("a developer message, and no list that is null", async () => {
    const { groq, user } = await proxiedGroq(["Hello."]);
    const messages = [{ role: "developer", content: "Be brief." }, ...HELLO.messages];
    const earlier = { role: "assistant", content: "Hi." };
    await user.chat({
      messages: [...messages, { ...earlier, tool_calls: null }],
      tools: null,
      tool_choice: null,
    });
    expect(groq.chats[0].body.messages).toEqual([...messages, earlier]);
    expect(Object.keys(groq.chats[0].body).filter((key) => key.startsWith("tool"))).toEqual([]);
  });

  test("only the fields on its list, with the reply allowance capped", async () => {
    const { groq, user } = await proxiedGroq(["Hello."], { POLYCODE_MAX_REPLY_TOKENS: "300" });
    await user.chat({
      messages: [{ role: "user", content: "hi", name: "me", reasoning_content: "…" }],
      max_tokens: 32_768,
      temperature: 0,
      disable_tool_validation: true,
      n: 8,
      service_tier: "flex",
      user: "someone else",
    });
    expect(groq.chats[0].body).toEqual({
      model: "openai/gpt-oss-120b",
      messages: HELLO.messages,
      max_completion_tokens: 300,
      temperature: 0,
      disable_tool_validation: true,
      reasoning_effort: "low",
      user: user.id,
    });
  });

  test("to any Chat Completions server, in the words that it knows and without Groq's key", async () => {
    const server = await fakeGroq(["Hello."], { key: null, models: ["mine"] });
    const variables = { POLYCODE_UPSTREAM_URL: server.url, POLYCODE_MODELS: "mine", GROQ_API_KEY: GROQ_KEY };
    const user = await (await startProxy(variables)).install();
    await user.chat({
      stream: true,
      max_completion_tokens: 50,
      reasoning_effort: "low",
      disable_tool_validation: true,
    });
    const [{ path, headers, body }] = server.chats;
    expect([path, headers.authorization]).toEqual(["/v1/chat/completions", undefined]);
    const asked = { stream: true, stream_options: { include_usage: true }, max_tokens: 50, user: user.id };
    expect(body).toEqual({ ...HELLO, ...asked, model: "mine", reasoning_effort: "low" });
  });

  test("image parts to such a server's first model, unless the operator says that none reads them", async () => {
    const server = await fakeGroq(["A cat."], { key: null, models: ["mine"] });
    const variables = { POLYCODE_UPSTREAM_URL: server.url, POLYCODE_MODELS: "mine,other" };
    await (await (await startProxy(variables)).install()).chat(LOOK);
    expect(server.chats[0].body).toMatchObject({ ...LOOK, model: "mine" });
    const user = await (await startProxy({ ...variables, POLYCODE_VISION_MODEL: "none" })).install();
    expect((await user.chat(LOOK)).body.error.message).toMatch(/no model that reads images/);
  });
});

test("lists its models, and learns a paid plan's larger budget from a reply", async () => {
  const { proxy, user } = await proxiedGroq(["Hello."], {}, { tokensPerMinute: 250_000 });
  await user.chat();
  const { data, images } = (await proxy.call(PATHS.models)).body;
  expect(images).toBe(false);
  expect(data.map(({ id, request_budget, vision }) => [id, request_budget, vision])).toEqual([
    ["openai/gpt-oss-120b", 131_072, false],
    ["openai/gpt-oss-20b", 8000, false],
    ["qwen/qwen3.8-27b", 8000, true],
  ]);
});

describe("refuses, before the upstream and at no charge,", () => {
  const saying = (content) => ({ messages: [{ role: "user", content }] });
  const nested = `${"[".repeat(50_000)}${"]".repeat(50_000)}`;
  test.each([
    ["text that is not JSON", { body: "{" }, 400, "invalid_request"],
    ["an empty body", { body: "" }, 400, "invalid_request"],
    ["a list", { body: [] }, 400, "invalid_request"],
    ["no messages", { body: { messages: [] } }, 400, "invalid_request"],
    ["an unknown role", { body: { messages: [{ role: "robot", content: "" }] } }, 400, "invalid_request"],
    ["a built-in tool", { body: { ...HELLO, tools: [{ type: "browser_search" }] } }, 400, "invalid_request"],
    [
      "a picture by address",
      { body: saying([{ ...PICTURE, image_url: { url: "https://example.com/a.png" } }]) },
      400,
      "invalid_request",
    ],
    ["a malformed turn id", { turn: "short" }, 400, "invalid_request"],
    ["a model that is not offered", { body: { ...HELLO, model: "costly" } }, 404, "model_not_found"],
    ["too many messages", { body: { messages: Array(1001).fill(HELLO.messages[0]) } }, 413, "body_too_large"],
    ["too many values", { body: { messages: Array(200_000).fill(0) } }, 413, "body_too_large"],
    ["deep nesting", { body: `{"messages":${nested}}` }, 413, "body_too_large"],
    ["too many bytes", { body: saying("a".repeat(2_100_000)) }, 413, "body_too_large"],
    [
      "too many bytes of undeclared length",
      { body: saying("a".repeat(2_100_000)), headers: { "transfer-encoding": "chunked" } },
      413,
      "body_too_large",
    ],
    ["text that no window could hold", { body: saying("a ".repeat(900_000)) }, 413, "request_too_large"],
    ["no token", { token: undefined }, 401, "token_invalid"],
    ["a made-up token", { token: "a.b.c" }, 401, "token_invalid"],
  ])("%s", async (_, call, status, code) => {
    const { user } = await proxiedGroq([], { POLYCODE_MAX_BODY_BYTES: "2000000" });
    const headers = { connection: "keep-alive", ...call.headers };
    expect(await user.chat({}, { ...call, headers })).toMatchObject({ status, code });
    expect((await user.quota()).remaining).toBe(60);
  });

  test("a wrong field, by its name", async () => {
    const { user } = await proxiedGroq();
    expect((await user.chat({ temperature: "hot" })).body.error.message).toMatch(
      /^temperature: .*expected number/,
    );
  });

  test("a body that stops arriving", async () => {
    const { proxy, user } = await proxiedGroq([], { POLYCODE_CLIENT_TIMEOUT: "1" });
    const slow = request(proxy.url + PATHS.chat, {
      method: "POST",
      headers: { authorization: `Bearer ${user.token}` },
    });
    slow.write('{"messages":');
    const [response] = await once(slow, "response");
    expect(JSON.parse(await text(response)).error.code).toBe("request_timeout");
    slow.destroy();
  });
});

describe("when the client leaves, stops the upstream, frees the slot and charges what was used:", () => {
  test.each([
    ["mid-stream", { text: "One two", hold: NEVER }],
    ["before the first byte", () => NEVER],
  ])("%s", async (_, step) => {
    const { groq, proxy, user } = await proxiedGroq([step, "Next."], { POLYCODE_STREAMS_PER_INSTALL: "1" });
    const leaving = new AbortController();
    const opening = user.stream({ signal: leaving.signal });
    opening.catch(() => {});
    await expect.poll(() => groq.steps.length, { timeout: 30_000 }).toBe(1);
    if (typeof step !== "function") await once(await opening, "readable");
    expect((await user.chat()).code).toBe("stream_limit");
    leaving.abort();

    expect(await groq.chats[0].closed).toBe(true);
    const logged = () => proxy.logs.find(({ outcome }) => outcome === "client_left")?.input_tokens ?? 0;
    await expect.poll(logged, { timeout: 30_000 }).toBeGreaterThan(0);
    expect((await user.chat()).headers["x-polycode-turns-remaining"]).toBe("58");
    expect((await proxy.admin("/admin/usage")).body.budget.used).toBeLessThan(100);
  });
});

test("reads no faster than its client, and drops one that has stopped reading", async () => {
  const event = `data: {"choices":[{"delta":{"content":"${"a".repeat(60_000)}"}}]}\n\n`;
  let sent = 0;
  const upstream = await httpServer((_, response) => {
    const pump = () => {
      do sent += event.length;
      while (response.write(event));
    };
    response.on("drain", pump);
    pump();
  });
  const proxy = await startProxy({ POLYCODE_UPSTREAM_URL: upstream.url, POLYCODE_CLIENT_TIMEOUT: "1" });
  const response = await (await proxy.install()).stream();
  expect(await upstream.requests[0].closed).toBe(true);
  expect(sent).toBeLessThan(64_000_000);
  response.destroy();
});
