import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { grammarSchema, toHistory } from "../../../../cli/providers/local/conversation.ts";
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

test("a turn's replies, calls and results become one item, even with another provider's broken call", () => {
  const call = (id, text) => ({ id, name: "grep", arguments: text });
  const result = (callId) => ({
    role: "tool" as const,
    callId,
    name: "grep",
    text: `${callId}!`,
    isError: false,
  });
  const seen = (params, result, startsNewChunk) => ({
    type: "functionCall",
    name: "grep",
    params,
    result,
    startsNewChunk,
  });
  const history = toHistory({
    system: "Be brief.",
    messages: [
      { role: "user", text: "Find it" },
      { role: "assistant", text: "Looking.", toolCalls: [call("a", '{"pattern":"x"}'), call("b", "{oops")] },
      result("a"),
      result("b"),
      { role: "assistant", text: "Found.", toolCalls: [] },
      { role: "user", text: "Thanks" },
    ],
  });
  expect(history).toEqual([
    { type: "system", text: "Be brief." },
    { type: "user", text: "Find it" },
    {
      type: "model",
      response: ["Looking.", seen({ pattern: "x" }, "a!", true), seen({}, "b!", false), "Found."],
    },
    { type: "user", text: "Thanks" },
    { type: "model", response: [] },
  ]);
});

test("the grammar demands required arguments and only allows optional ones", () => {
  const properties = { path: { type: "string", description: "A file" }, limit: { type: "integer" } };
  expect(grammarSchema({ type: "object", properties, required: ["path"] })).toEqual({
    type: "object",
    properties: { path: { type: "string" } },
    additionalProperties: true,
    maxProperties: 2,
  });
});

test("a schema that the grammar cannot express allows any value", () => {
  const anything = grammarSchema(undefined);
  expect(grammarSchema({ type: "array", items: { anyOf: [{ $ref: "#/x" }] } })).toEqual({
    type: "array",
    items: anything,
  });
  expect(grammarSchema({ enum: [{ a: 1 }] })).toEqual(anything);
  expect(grammarSchema({ type: "string", enum: ["a"] })).toEqual({ enum: ["a"] });
});
