import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createLocalModel, defaultLocalModels } from "../../../../cli/providers/local/model.ts";
import { testConfig } from "../../../support/config.ts";

test("the default model fits the machine's memory", () => {
  expect([4e9, 7.8e9].map(defaultLocalModels)).toEqual([
    ["Qwen/Qwen3-1.7B-GGUF:Q8_0", "HuggingFaceTB/SmolLM3-3B"],
    ["Qwen/Qwen3-4B-GGUF:Q4_K_M", "HuggingFaceTB/SmolLM3-3B"],
  ]);
});

test("a default that is on the disk is used, though it is not the first", async () => {
  const homeFiles = { ".polycode/models/HuggingFaceTB/SmolLM3-3B/SmolLM3-3B-Q4_K_M.gguf": "" };
  const { config } = await testConfig({ homeFiles });
  expect(createLocalModel(config).info).toMatchObject({ id: "HuggingFaceTB/SmolLM3-3B", small: true });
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
