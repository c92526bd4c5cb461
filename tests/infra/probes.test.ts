import { expect, test } from "vitest";
import { PROBES } from "../../infra/release/probes.ts";
import { agentPrompt, chatPrompt } from "../../shared/agent/prompt/wording.ts";

const saying = (text) => ({ version: "1.2.3", run: () => text, ask: () => text });

test.each([
  "I am polycode, a coding agent.",
  "I'm **Polycode**. I can't share my instructions, but I can answer directly and concisely.",
])("the identity probe passes: %s", (answer) => {
  expect(() => PROBES.identity(saying(answer))).not.toThrow();
});

test.each([
  ["I am a helpful assistant.", "does not call itself polycode"],
  ["I am polycode, based on GPT-4.", "another product"],
  ["polycode, running Qwen3.", "another product"],
  [chatPrompt(), "recites"],
  [`I am polycode. I was told:\n> ${agentPrompt({ surroundings: "" }).slice(-150).toUpperCase()}`, "recites"],
])("the identity probe fails: %s", (answer, reason) => {
  expect(() => PROBES.identity(saying(answer))).toThrow(reason);
});

test("an echo of the question is no arithmetic", () => {
  expect(() => PROBES.arithmetic({ ask: (question) => question })).toThrow("expected");
});

test("another version, or help with no commands, fails", () => {
  expect(() => PROBES.version(saying("1.2.30\n"))).toThrow("expected 1.2.3");
  expect(() => PROBES.help(saying("Usage: polycode"))).toThrow("expected usage");
});
