import { expect, test } from "vitest";
import { chooseRoute } from "../../../cli/providers/choose-route.ts";
import { isSmallModel } from "../../../shared/models/catalogue.ts";
import { testConfig } from "../../support/config.ts";
import { ask, data, wireServer } from "../../support/fake-wires.ts";

const { signal } = new AbortController();
const answerBy = (model) => data({ model, choices: [{ delta: { content: "Hi" }, finish_reason: "stop" }] });

/** Each call gives the model as a new process would have it. */
async function processesWith(setup) {
  const { config, notify } = await testConfig(setup);
  return async () => {
    const [model] = (await chooseRoute(config, notify)).models;
    await model.identify(signal);
    return model;
  };
}

test.each([
  ["HuggingFaceTB/SmolLM3-3B", true],
  ["qwen3:4b", true],
  ["Qwen/Qwen3-1.7B-GGUF:Q8_0", true],
  ["/srv/70b/SmolLM2-135M-Instruct.Q4_K_M.gguf", true],
  ["C:\\models\\Llama-3.1-8B\\model.gguf", true],
  ["gemma3n:e4b", true],
  ["openai/gpt-oss-20b", false],
  ["Qwen3-30B-A3B", false],
  ["Qwen2.5-14B-Instruct-1M", false],
  ["llama3.1:70b", false],
  ["mixtral:8x7b", undefined],
  ["claude-sonnet-5-6[1m]", undefined],
  ["Devstral-Small-4bit", undefined],
])("%s is small: %s", (id, small) => expect(isSmallModel(id)).toBe(small));

test.each([
  ["openai", { data: [{ id: "model.gguf", meta: { n_params: 3_075_098_624 } }] }],
  ["openai", { data: [{ id: "SmolLM3-3B.gguf" }] }],
  ["ollama", { models: [{ name: "llama3.2:latest", details: { parameter_size: "3.2B" } }] }],
])("the list of an %s server tells before the first request: %j", async (provider, json) => {
  const { url } = await wireServer([{ json }]);
  const start = await processesWith({ flags: { provider, baseUrl: url } });
  expect((await start()).info.small).toBe(true);
});

test("the model that a reply names corrects the name asked for, in the next process too", async () => {
  const { url } = await wireServer([answerBy("/models/SmolLM3-3B.gguf")]);
  const start = await processesWith({ flags: { baseUrl: url, model: "default" } });
  const model = await start();
  expect(model.info.small).toBeUndefined();
  await ask(model);
  expect([model.info.small, (await start()).info.small]).toEqual([true, true]);
});

test("a proxy is asked once which model it serves, and its replies keep that true", async () => {
  const { url, requests } = await wireServer([
    { json: { data: [{ id: "qwen3:4b" }] } },
    answerBy("qwen3:32b"),
  ]);
  const start = await processesWith({ env: { POLYCODE_PROXY_URL: url, POLYCODE_INSTALL_TOKEN: "t" } });
  expect([(await start()).info.small, (await start()).info.small]).toEqual([true, true]);
  await ask(await start());
  expect([(await start()).info.small, requests.length]).toEqual([false, 2]);
});

test("a proxy whose list cannot be had still answers", async () => {
  const { url } = await wireServer([{ status: 500, json: {} }, answerBy("qwen3:4b")]);
  const start = await processesWith({ env: { POLYCODE_PROXY_URL: url, POLYCODE_INSTALL_TOKEN: "t" } });
  expect((await ask(await start())).text).toBe("Hi");
});
