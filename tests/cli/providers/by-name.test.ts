import { describe, expect, test } from "vitest";
import { loadConfig } from "../../../cli/config/load.ts";
import { currentSelection, logIn, logOut, offeredModels } from "../../../cli/providers/account.ts";
import { chooseRoute, connect } from "../../../cli/providers/choose-route.ts";
import { classifyFailure } from "../../../shared/models/failures.ts";
import { testConfig } from "../../support/config.ts";
import { fakeService, SERVICES } from "../../support/fake-services.ts";
import { ask } from "../../support/fake-wires.ts";

const { signal } = new AbortController();
const PROXY = { POLYCODE_PROXY_URL: "http://proxy.test" };
const OWN = { OPENAI_API_KEY: "k", OPENAI_BASE_URL: "http://own.test/v1" };
const ALL_KEYS = Object.assign(
  {},
  ...Object.values(SERVICES).map(({ variables, key, env }) => ({ [variables[0]]: key, ...env })),
);

/** Another model's step, and a word from the user after it. */
const messages = [
  { role: "user", text: "hi" },
  { role: "assistant", text: "", toolCalls: [{ id: "call_1", name: "read_file", arguments: "{}" }] },
  { role: "tool", callId: "call_1", name: "read_file", text: "x", isError: false },
  { role: "user", text: "go on" },
];

async function modelsOf(setup) {
  const { config, notify } = await testConfig(setup);
  return (await chooseRoute(config, notify)).models;
}
const idsOf = async (setup) => (await modelsOf(setup)).map(({ info }) => `${info.provider}:${info.id}`);

describe.each(Object.entries(SERVICES))("%s", (name, service) => {
  test("needs only its key, and takes up another model's work in one request", async () => {
    const { env, chats } = await fakeService(name);
    const [model] = await modelsOf({ env });
    expect((await ask(model, { messages })).text).toBe("Hi");
    expect(chats()).toMatchObject([{ model: service.model }]);
    expect(await offeredModels((await testConfig({ env })).config, signal)).toEqual([service.model]);
  });

  test("has its quirks learned from its refusals when it is reached by address", async () => {
    const { url } = await fakeService(name);
    const [model] = await modelsOf({
      flags: { baseUrl: url + service.path, apiKey: service.key, model: "m" },
    });
    expect((await ask(model, { messages })).text).toBe("Hi");
  });

  test("comes before a proxy once logged in to, at its own address, until logged out of", async () => {
    const { config, env, cwd } = await testConfig({ env: PROXY });
    const reload = () => loadConfig({ env, cwd, notify() {} });
    const answers = [service.key, "acct"];
    await logIn(config, async () => answers.shift(), name === "mistral" ? name : undefined);
    const selection = await currentSelection(await reload());
    const { endpoint } = await connect(selection, await reload());
    expect([selection.provider, endpoint.baseUrl, endpoint.key.value]).toEqual([
      name,
      service.origin + service.path,
      service.key,
    ]);
    logOut(config.configHome, name);
    expect((await currentSelection(await reload())).provider).toBe("hosted");
  });

  test("can be failed over to", async () => {
    const settings = { routing: { failover: [name, `${name}:other`] } };
    const ids = await idsOf({ env: { ...ALL_KEYS, GROQ_API_KEY: "k" }, settings });
    expect(ids.slice(1)).toEqual([expect.stringContaining(`${name}:`), `${name}:other`]);
  });
});

test.each([
  ["a key", { env: { ANTHROPIC_API_KEY: "k" } }],
  ["a proxy that serves one of their models", { env: PROXY, settings: { model: "gpt-oss-120b" } }],
  ["the local model", { settings: { local: { fallback: true } } }],
  ["one of them by its address", { env: OWN, settings: { model: "deepseek-flash" } }],
  ["one of their keys for that address", { env: OWN, flags: { apiKey: SERVICES.openrouter.key } }],
  [
    "Ollama's own mistral",
    { settings: { provider: "ollama", routing: { failover: ["mistral:7b", "mistral"] } } },
  ],
])("their variables leave alone a set-up with %s", async (_what, setup) => {
  const before = await idsOf(setup);
  expect(await idsOf({ ...setup, env: { ...ALL_KEYS, ...setup.env } })).toEqual(before);
  expect(before.join()).toMatch(/^(anthropic|hosted|local|openai|ollama):[^,]+(,ollama:mistral[^,]*)*$/);
});

test("among them, a model picks its own provider's key", async () => {
  expect(await idsOf({ env: ALL_KEYS, flags: { model: "deepseek-flash" } })).toEqual([
    "deepseek:deepseek-flash",
  ]);
});

test("a Cloudflare token with no account is not a route", async () => {
  expect(
    await currentSelection((await testConfig({ env: { CLOUDFLARE_API_TOKEN: "t" } })).config),
  ).toBeUndefined();
});

test("LM Studio needs no key", async () => {
  const { config, env, cwd } = await testConfig({ env: PROXY });
  await logIn(config, () => expect.unreachable(), "lmstudio");
  expect((await currentSelection(await loadConfig({ env, cwd, notify() {} }))).provider).toBe("lmstudio");
});

test.each([
  ["MISTRAL_API_KEY='abc'", {}, "mistral"],
  [SERVICES.deepseek.key, OWN, "openai"],
  [SERVICES.gemini.key, OWN, "gemini"],
])("login reads %s", async (pasted, env, provider) => {
  expect(await logIn((await testConfig({ env })).config, async () => pasted)).toMatchObject({ provider });
});

test.each([
  ["openrouter", { cost: 0.25 }, 0.25],
  ["deepseek", { prompt_cache_hit_tokens: 1e6 }, 0.006 + 1.2],
  ["gemini", { total_tokens: 3e6 }, 0.75 + 2 * 3.75],
])("%s's usage %j costs $%f", async (name, more, cost) => {
  const { env } = await fakeService(name, { prompt_tokens: 1e6, completion_tokens: 1e6, ...more });
  expect((await ask((await modelsOf({ env }))[0])).costUsd).toBeCloseTo(cost);
});

test.each([
  [400, [{ error: { code: 400, message: "Please pass a valid API key" } }], { kind: "auth" }],
  [
    429,
    [{ error: { message: "You exceeded your quota. Please retry in 12.5s." } }],
    { details: { retryAfterMs: 12_500 } },
  ],
  [
    400,
    { error: { message: "Provider returned error", metadata: { raw: '{"message":"No."}' } } },
    { message: "No." },
  ],
  [
    400,
    {
      error:
        "Trying to keep the first 5650 tokens when context the overflows. However, the model is loaded with context length of only 4096 tokens",
    },
    { kind: "too_large", details: { limit: 4096, requested: 5650 } },
  ],
])("status %i with %j", (status, body, expected) =>
  expect(classifyFailure({ status, body })).toMatchObject(expected),
);
