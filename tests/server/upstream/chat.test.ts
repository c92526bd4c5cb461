import { once } from "node:events";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test, vi } from "vitest";
import { PATHS } from "../../../shared/protocol/wire.ts";
import { fakeGroq, groqErrors } from "../../support/fake-groq.ts";
import { httpServer, sendJson } from "../../support/http-server.ts";
import { proxiedGroq, setClock, startProxy } from "../../support/proxy.ts";
import { eventsOf, gate, HELLO, times, turnId } from "../../support/proxy-client.ts";

const THOUGHT = { role: "assistant", content: "Looking.", reasoning: "I should look." };
const STEP = { messages: [...HELLO.messages, THOUGHT, { role: "user", content: "go on" }] };

/** Groq with one model, and then another provider. */
async function twoUpstreams(groqScript, groqEntry = {}, model = "other-model") {
  const groq = await fakeGroq(groqScript, {
    otherwise: { text: "From Groq.", usage: { input: 1000, output: 0 } },
  });
  const other = await fakeGroq([], {
    key: "other-key",
    tokensPerMinute: 100_000,
    models: [model],
    otherwise: "From the other.",
  });
  const POLYCODE_UPSTREAMS = JSON.stringify([
    { provider: "groq", models: ["openai/gpt-oss-120b"], ...groqEntry },
    { name: "other", url: other.url, key_env: "OTHER_KEY", models: [model] },
  ]);
  const proxy = await startProxy({ ...groq.env, OTHER_KEY: "other-key", POLYCODE_UPSTREAMS });
  const user = await proxy.install();
  const ask = async (turn, body = {}) =>
    (await user.chat(body, { turn: turnId(turn) })).headers["x-polycode-model"];
  const states = async () => (await proxy.admin("/admin/status")).body;
  return { groq, other, proxy, user, ask, states };
}

test("a turn that moved on stays there, while new turns go back", async () => {
  const { ask } = await twoUpstreams([groqErrors.minuteLimit(1)]);
  expect([await ask(1), await ask(2), await ask(1)]).toEqual([
    "other-model",
    "openai/gpt-oss-120b",
    "other-model",
  ]);
});

test("a turn stays through every later step, although only the first is written down", async () => {
  const { groq, ask } = await twoUpstreams([groqErrors.minuteLimit(1)]);
  expect([await ask(1), await ask(1), await ask(1)]).toEqual(Array(3).fill("other-model"));
  expect(groq.chats).toHaveLength(1);
});

test.each([
  ["allowance_spent", groqErrors.dayLimit()],
  ["key_refused", groqErrors.wrongKey()],
  ["down", groqErrors.serverError()],
  ["retired", groqErrors.decommissioned()],
])("an upstream that is %s is passed over for a while, and the service goes on", async (state, failure) => {
  setClock("2030-01-01T10:00:00Z");
  const { groq, proxy, ask, states } = await twoUpstreams([failure]);
  expect([await ask(1), await ask(2), groq.chats.length]).toEqual(["other-model", "other-model", 1]);
  expect((await proxy.call(PATHS.models)).body.data[0].id).toBe("other-model");
  expect(await states()).toMatchObject({
    state: "serving",
    problems: [{ stops_service: false }],
    upstreams: [{ state }, { state: "serving" }],
  });
  setClock("2030-01-01T10:11:00Z");
  expect([await ask(3), (await states()).problems]).toEqual(["openai/gpt-oss-120b", []]);
});

test("racing requests spend no more than an upstream's own budget, and the rest go to the next", async () => {
  const { groq, user, states } = await twoUpstreams([], { tokens_per_day: 3500 });
  await times(8, () => user.chat({ max_tokens: 1000 }));
  for (let index = 0; index < 3; index++) await user.chat({ max_tokens: 1000 });
  expect(groq.chats).toHaveLength(3);
  expect((await states()).upstreams).toMatchObject([
    { state: "budget_spent", tokens_today: 3000, budget: 3500 },
    { state: "serving" },
  ]);
});

test("reasoning goes back to the family that made it, and to no other", async () => {
  const { groq, other, ask } = await twoUpstreams(["One.", "Two.", groqErrors.minuteLimit(1)]);
  for (const body of [HELLO, STEP, STEP, STEP]) await ask(1, body);
  expect(groq.chats[1].body.messages[1]).toEqual(THOUGHT);
  expect(other.chats.map(({ body }) => body.messages[1].reasoning)).toEqual([undefined, undefined]);
});

test("Groq gets reasoning under its own name, and only for a model that reasons", async () => {
  const { groq, user } = await proxiedGroq(["One.", "Two."]);
  const messages = [
    ...HELLO.messages,
    { role: "assistant", content: "A", reasoning_content: "R" },
    ...HELLO.messages,
  ];
  for (const model of ["auto", "qwen/qwen3.8-27b"]) await user.chat({ model, messages });
  expect(groq.chats.map(({ body }) => body.messages[1])).toEqual([
    { role: "assistant", content: "A", reasoning: "R" },
    { role: "assistant", content: "A" },
  ]);
});

test.each([false, true])("relays a cut-off call, and charges for it (in a stream: %s)", async (stream) => {
  const cutOff = groqErrors.cutOffCall("write_file", `{"content": "${"word ".repeat(400)}`);
  const { proxy, user } = await proxiedGroq([stream ? { breakOff: cutOff } : cutOff]);
  const reply = await user.chat({ stream });
  const { error } = stream ? eventsOf(reply.text).at(-1) : reply.body;
  expect(error).toMatchObject({
    code: "tool_use_failed",
    message: cutOff.error.message,
    failed_generation: cutOff.error.failed_generation,
  });
  expect((await proxy.admin("/admin/usage")).body.totals.output_tokens).toBeGreaterThan(400);
});

async function ownServer(handle) {
  const upstream = await httpServer(handle);
  const proxy = await startProxy({ POLYCODE_UPSTREAM_URL: upstream.url, POLYCODE_MODELS: "SmolLM3-3B" });
  return { upstream, proxy, user: await proxy.install() };
}

test("keeps the client waiting through ten minutes before a processor's first token", async () => {
  const token = gate();
  const { upstream, user } = await ownServer(async (_, response) => {
    await token.opened;
    response.end('data: {"choices":[{"delta":{"content":"Hi"},"finish_reason":"stop"}]}\n\n');
  });
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "performance"] });
  onTestFinished(() => void vi.useRealTimers());
  const opening = user.stream();
  await once(upstream.server, "request");
  await vi.advanceTimersByTimeAsync(20_000);
  const response = await opening;
  await vi.advanceTimersByTimeAsync(580_000);
  token.open();
  const deltas = eventsOf(await text(response)).map(({ choices }) => choices[0].delta);
  expect([response.headers["x-polycode-model"], deltas]).toEqual([
    "SmolLM3-3B",
    [...Array(29).fill({}), { content: "Hi" }],
  ]);
});

test("has clients wait for a model that is loading, and learns a server's context from its refusal", async () => {
  const replies = [
    [503, { message: "Loading model", type: "unavailable_error" }],
    [400, { message: "too long", type: "exceed_context_size_error", n_ctx: 4096, n_prompt_tokens: 5000 }],
  ];
  const { proxy, user } = await ownServer((_, response) => {
    const [status, error] = replies.shift();
    sendJson(response, status, { error });
  });
  expect([(await user.chat()).code, (await user.chat()).code]).toEqual([
    "upstream_busy",
    "request_too_large",
  ]);
  expect((await proxy.call(PATHS.models)).body.data).toMatchObject([
    { id: "SmolLM3-3B", request_budget: 4096 },
  ]);
});
