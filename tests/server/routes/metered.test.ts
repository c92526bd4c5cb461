import { expect, test } from "vitest";
import { fakeGroq, groqErrors, PNG } from "../../support/fake-groq.ts";
import { proxiedGroq, setClock, startProxy } from "../../support/proxy.ts";
import { HELLO, NEVER, outcomes, times, turnId } from "../../support/proxy-client.ts";

const CALL = {
  role: "assistant",
  tool_calls: [{ id: "a", function: { name: "read_file", arguments: "{}" } }],
};
const ALWAYS = { otherwise: "Hello." };

test("admits exactly 60 of 500 racing turns, and tells the rest when and how to go on", async () => {
  setClock("2030-01-01T10:59:59Z");
  const { groq, user } = await proxiedGroq([], {}, ALWAYS);
  expect(outcomes(await times(500, () => user.chat()))).toEqual({ ok: 60, turn_limit: 440 });
  expect(groq.chats).toHaveLength(60);

  setClock("2030-01-01T11:00:01Z");
  const { status, headers, body } = await user.chat();
  expect([status, headers["retry-after"], headers["x-polycode-turns-remaining"]]).toEqual([429, "3598", "0"]);
  expect(body.error.message).toMatch(/all 60 turns.* in 60 minutes.*polycode login/);
  expect(await user.quota()).toEqual({
    limit: 60,
    remaining: 0,
    reset_at: "2030-01-01T11:59:59.000Z",
    reset_after: 3598,
    install_id: user.id,
    state: "serving",
  });

  setClock("2030-01-01T11:59:59Z");
  expect((await user.chat()).headers["x-polycode-turns-remaining"]).toBe("59");
});

test("charges one turn for all the requests of a prompt, even the last turn of the hour", async () => {
  const { proxy, user } = await proxiedGroq([], { POLYCODE_TURNS_PER_HOUR: "1" }, ALWAYS);
  const turn = turnId(1);
  expect(outcomes(await times(51, () => user.chat({}, { turn })))).toEqual({ ok: 50, turn_limit: 1 });
  const other = await proxy.install();
  await other.chat({}, { turn });
  expect((await other.quota()).remaining).toBe(0);
});

test.each([
  ["as new prompts", (question) => [{ role: "user", content: question }], 8],
  ["in the instructions", (content) => [{ role: "system", content }, ...HELLO.messages], 8],
  [
    "as tool results",
    (content) => [...HELLO.messages, CALL, { role: "tool", tool_call_id: "a", content }],
    13,
  ],
])("one turn's name does not carry unrelated questions %s", async (_, messagesOf, most) => {
  const { user } = await proxiedGroq([], { POLYCODE_TURNS_PER_HOUR: "1" }, ALWAYS);
  const replies = [];
  for (let index = 0; index < 15; index++)
    replies.push(await user.chat({ messages: messagesOf(`Question ${index}`) }, { turn: turnId(1) }));
  expect(outcomes(replies)).toEqual({ ok: most, turn_limit: 15 - most });
});

test("a long run of tool calls is one turn", async () => {
  const { user } = await proxiedGroq([], {}, { otherwise: { calls: [["read_file", {}]] } });
  const tools = [{ type: "function", function: { name: "read_file" } }];
  const step = (content) => ({
    stream: true,
    tools,
    messages: [...HELLO.messages, CALL, { role: "tool", tool_call_id: "a", content }],
  });
  for (let index = 0; index < 20; index++) await user.chat(step(`Part ${index}`), { turn: turnId(1) });
  expect((await user.quota()).remaining).toBe(59);
});

test("four addresses that hang up on huge prompts pay what they used, and a newcomer is served", async () => {
  setClock("2030-01-01T00:10:00Z");
  const variables = { POLYCODE_TRUSTED_PROXIES: "127.0.0.1", POLYCODE_TOKENS_PER_DAY: "2000000" };
  const { proxy } = await proxiedGroq([], variables, {
    tokensPerMinute: 250_000,
    otherwise: ({ body }) => (body.stream ? { text: "One", hold: NEVER } : "Hello."),
  });
  const from = (host) => proxy.install({ headers: { "x-forwarded-for": `203.0.113.${host}` } });
  const body = { stream: true, messages: [{ role: "user", content: "word ".repeat(50_000) }] };
  const served = await times(4, async (host) => {
    const stranger = await from(host);
    for (let count = 0; ; count++) {
      const response = await stranger.stream({ body });
      response.destroy();
      if (response.statusCode !== 200) return count;
    }
  });
  const requests = served.reduce((sum, count) => sum + count);
  const used = async () => (await proxy.admin("/admin/usage")).body.budget.used;
  await expect.poll(used, { timeout: 30_000 }).toBeLessThan(requests * 51_000);
  expect(requests).toBeLessThan(9);
  expect((await (await from(99)).chat()).status).toBe(200);
});

test("tells a heavy address when more is released, and serves it then", async () => {
  setClock("2030-01-01T06:00:00Z");
  const costly = { otherwise: { text: "Hello.", usage: { input: 300_000, output: 10, cached: 50_000 } } };
  const { user } = await proxiedGroq([], {}, costly);
  await user.chat();
  const { error } = (await user.chat()).body;
  expect(error).toMatchObject({ code: "token_limit", message: expect.stringContaining("through the day") });
  expect((await user.quota()).tighter_limit).toEqual({
    unit: "tokens",
    remaining: 0,
    retry_after: error.retry_after,
  });
  setClock(Date.now() + error.retry_after * 1000);
  expect((await user.chat()).headers).toMatchObject({ "x-polycode-turns-remaining": "59" });
});

test("limits the turns of one address, whatever it claims in a forwarded header", async () => {
  const { proxy, user } = await proxiedGroq(["Hello."], { POLYCODE_TURNS_PER_ADDRESS: "1" });
  await user.chat();
  const disguised = await proxy.install({ headers: { "x-forwarded-for": "203.0.113.9" } });
  expect(await disguised.chat()).toMatchObject({ status: 429, code: "address_limit" });
});

test("tells clients apart behind a trusted proxy", async () => {
  const variables = { POLYCODE_TURNS_PER_ADDRESS: "1", POLYCODE_TRUSTED_PROXIES: "127.0.0.1" };
  const { user } = await proxiedGroq([], variables, ALWAYS);
  const from = async (address) => (await user.chat({}, { headers: { "x-forwarded-for": address } })).status;
  expect([await from("203.0.113.1"), await from("203.0.113.2"), await from("203.0.113.1")]).toEqual([
    200, 200, 429,
  ]);
});

test("spends no more than the day's tokens, and starts afresh at midnight UTC", async () => {
  setClock("2030-01-01T23:00:00Z");
  const costly = { otherwise: { text: "Hello.", usage: { input: 20, output: 1000 } } };
  const { groq, proxy, user } = await proxiedGroq([], { POLYCODE_TOKENS_PER_DAY: "5000" }, costly);
  const users = await times(10, () => proxy.install());
  await Promise.all(users.map((one) => one.chat({ max_tokens: 1000, stream: true })));
  expect(groq.chats).toHaveLength(4);
  expect((await proxy.admin("/admin/usage")).body.budget).toMatchObject({ used: 4080, remaining: 920 });
  const { body } = await user.chat({ max_tokens: 1000 });
  expect(body.error).toMatchObject({ code: "service_limit", scope: "day", retry_after: 3600 });
  setClock("2030-01-02T00:00:00Z");
  expect((await user.chat({ max_tokens: 1000 })).status).toBe(200);
});

test("holds an install to its own tokens for the day", async () => {
  const costly = { otherwise: { text: "Hello.", usage: { input: 20, output: 2000 } } };
  const { proxy, user } = await proxiedGroq([], { POLYCODE_TOKENS_PER_INSTALL: "3000" }, costly);
  expect([(await user.chat()).code, (await user.chat()).code]).toEqual([undefined, "token_limit"]);
  expect((await (await proxy.install()).chat()).status).toBe(200);
});

test("new installs get one address no more than a quarter of the day's tokens", async () => {
  const costly = { otherwise: { text: "Hello.", usage: { input: 20, output: 2000 } } };
  const limits = { POLYCODE_TOKENS_PER_INSTALL: "3000", POLYCODE_TOKENS_PER_DAY: "20000" };
  const { proxy } = await proxiedGroq([], { ...limits, POLYCODE_TRUSTED_PROXIES: "127.0.0.1" }, costly);
  const codes = [];
  for (const address of ["203.0.113.1", "203.0.113.1", "203.0.113.1", "203.0.113.2"]) {
    const user = await proxy.install({ headers: { "x-forwarded-for": address } });
    codes.push((await user.chat()).code);
  }
  expect(codes).toEqual([undefined, undefined, "token_limit", undefined]);
});

test("holds a heavy install back while a lighter one waits for a scarce upstream", async () => {
  setClock("2030-01-01T10:00:00Z");
  const script = ["Heavy.", groqErrors.minuteLimit(20), "Light.", "Heavy again."];
  const { groq, proxy, user: heavy } = await proxiedGroq(script, { POLYCODE_MODELS: "openai/gpt-oss-20b" });
  const light = await proxy.install();
  await heavy.chat();
  expect((await light.chat()).code).toBe("upstream_busy");
  expect([(await heavy.chat()).code, groq.chats.length]).toEqual(["upstream_busy", 2]);
  expect([(await light.chat()).status, (await heavy.chat()).status]).toEqual([200, 200]);
  expect((await heavy.quota()).remaining).toBe(58);
});

async function pictureProxy(script) {
  const [groq, service] = [await fakeGroq(), await fakeGroq(script, { key: "picture-key" })];
  const variables = {
    POLYCODE_IMAGE_URL: `${service.url}/v1`,
    POLYCODE_IMAGE_KEY: "picture-key",
    POLYCODE_IMAGE_MODEL: "brush",
  };
  return { service, user: await (await startProxy({ ...groq.env, ...variables })).install() };
}

test("makes one picture a turn, at a size and count that the client cannot choose", async () => {
  const { service, user } = await pictureProxy([{ image: PNG }, { image: PNG }]);
  const { body } = await user.draw({ n: 10, size: "4096x4096", model: "costly" }, { turn: turnId(1) });
  expect(body).toMatchObject({ model: "brush", data: [{ b64_json: PNG.toString("base64") }] });
  expect(service.requests[0].body).toEqual({ model: "brush", prompt: "a cat" });
  expect((await user.draw({}, { turn: turnId(1) })).headers["x-polycode-turns-remaining"]).toBe("58");
});

test("refunds a picture that failed, and refuses one without a prompt", async () => {
  const { user } = await pictureProxy([groqErrors.serverError()]);
  expect([(await user.draw()).code, (await user.draw({ prompt: "" })).code]).toEqual([
    "upstream_error",
    "invalid_request",
  ]);
  expect((await user.quota()).remaining).toBe(60);
});

test("says how to get pictures when there is no image service", async () => {
  const { user } = await proxiedGroq();
  expect((await user.draw()).body.error).toMatchObject({
    code: "images_unavailable",
    message: expect.stringContaining("POLYCODE_IMAGE_URL"),
  });
});
