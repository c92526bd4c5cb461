import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createLocalModel, defaultLocalModel } from "../../../../cli/providers/local/model.ts";
import { testConfig } from "../../../support/config.ts";

test("the default model fits the machine's memory", () => {
  expect([4e9, 7.8e9].map(defaultLocalModel)).toEqual([
    "Qwen/Qwen3-1.7B-GGUF:Q8_0",
    "Qwen/Qwen3-4B-GGUF:Q4_K_M",
  ]);
});

test("settings choose the model and its context, and a name overrides them", async () => {
  const settings = { local: { model: "a/b" }, models: { "a/b": { contextWindow: 32_768 } } };
  const { config } = await testConfig({ settings });
  expect(createLocalModel(config).info).toMatchObject({
    provider: "local",
    id: "a/b",
    requestBudget: 32_768,
  });
  expect(createLocalModel(config, "c/d").info).toMatchObject({ id: "c/d", requestBudget: 8_192 });
});

test("a mistyped file costs no download", async () => {
  const { config } = await testConfig();
  const model = createLocalModel(config, "typo.gguf");
  const request = { system: "", messages: [], tools: [], maxOutputTokens: 1, turnId: "turn" };
  const reply = model.complete(request, { signal: new AbortController().signal, onEvent() {} });
  await expect(reply).rejects.toThrow("no model file");
  await model.close();
  expect(existsSync(join(config.home, "engine"))).toBe(false);
});
