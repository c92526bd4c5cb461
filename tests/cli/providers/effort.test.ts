import { expect, test } from "vitest";
import { chooseRoute } from "../../../cli/providers/choose-route.ts";
import { adapterPlaying } from "../../support/adapters.ts";
import { testConfig } from "../../support/config.ts";
import { fakeGroq } from "../../support/fake-groq.ts";
import { ask, FORMATS, whole, wireServer } from "../../support/fake-wires.ts";
import { testAgent } from "../../support/scripted-model.ts";

async function routeOf(setup) {
  const { config, notify } = await testConfig(setup);
  return chooseRoute(config, notify);
}

test.each([
  ["groq", "chat", { reasoning_effort: "medium" }],
  ["openai", "chat", { reasoning_effort: "medium" }],
  ["openrouter", "chat", { reasoning: { effort: "medium" } }],
  ["anthropic", "anthropic", { output_config: { effort: "medium" } }],
  ["ollama", "ollama", { think: "medium" }],
])("%s is told the effort in its own way", async (provider, format, fields) => {
  const { url, requests } = await wireServer([whole(FORMATS[format], { text: ["Hi"] })]);
  await ask((await routeOf({ flags: { provider, baseUrl: url, model: "m", effort: "medium" } })).models[0]);
  expect(requests[0].body).toMatchObject(fields);
});

test("so is OpenAI itself", async () => {
  const { model, requests } = await adapterPlaying("responses", [whole(FORMATS.responses, {})]);
  await ask(model, { effort: "high" });
  expect(requests[0].body.reasoning).toEqual({ effort: "high" });
});

test.each([
  ["a proxy", { provider: "hosted", effort: "high" }, {}, "high"],
  ["a proxy, left to choose", { provider: "hosted" }, {}, undefined],
  [
    "a model that lacks the level",
    { provider: "mistral", model: "mistral-small-latest", effort: "low" },
    {},
    "none",
  ],
  ["a model that cannot reason and call tools", { model: "gpt-6-luna", effort: "high" }, {}, "none"],
  [
    "a model's setting over the general one",
    { model: "m" },
    { effort: "low", models: { m: { reasoningEffort: "max" } } },
    "max",
  ],
  [
    "the flag over both",
    { model: "m", effort: "high" },
    { effort: "low", models: { m: { reasoningEffort: "max" } } },
    "high",
  ],
])("%s", async (_what, flags, settings, sent) => {
  const registration = flags.provider === "hosted" ? [{ json: { install_id: "i", token: "t" } }] : [];
  const { url, requests } = await wireServer([...registration, whole(FORMATS.chat, {})]);
  await ask((await routeOf({ flags: { ...flags, baseUrl: url }, settings })).models[0]);
  expect(requests.at(-1).body.reasoning_effort).toBe(sent);
});

test.each([
  [8_000, ["low", "low"]],
  [250_000, ["low", undefined]],
])("unasked, a Groq key of %i tokens a minute gets %j", async (tokensPerMinute, efforts) => {
  const { env, chats } = await fakeGroq(["One.", "Two."], { tokensPerMinute });
  const { run } = testAgent((await routeOf({ env })).models);
  await run("go");
  await run("again");
  expect(chats.map(({ body }) => body.reasoning_effort)).toEqual(efforts);
});

test("the model that describes images keeps its small allowance for the answer", async () => {
  const { env, chats } = await fakeGroq(["A dot."]);
  await ask((await routeOf({ env, flags: { effort: "high" } })).vision);
  expect(chats[0].body.reasoning_effort).toBe("none");
});

test("a model that refuses an effort works without it, and that is said once", async () => {
  const answer = whole(FORMATS.ollama, { text: ["Hi"] });
  const { url, requests } = await wireServer([
    { status: 400, json: { error: '"m" does not support thinking' } },
    answer,
    answer,
  ]);
  const [model] = (await routeOf({ flags: { provider: "ollama", baseUrl: url, model: "m", effort: "low" } }))
    .models;
  const events = [];
  await ask(model, {}, events);
  await ask(model, {}, events);
  expect(requests.map(({ body }) => body.think)).toEqual(["low", undefined, undefined]);
  expect(events.filter(({ type }) => type === "notice")).toHaveLength(1);
});
