import fc from "fast-check";
import { expect, test } from "vitest";
import { readChatReply } from "../../../shared/models/chat-reply.ts";

async function read(pieces) {
  async function* chunks() {
    for (const content of pieces) yield { choices: [{ delta: { content } }] };
    yield { choices: [{ finish_reason: "stop" }] };
  }
  const shown = { reasoning_delta: "", text_delta: "" };
  const { text } = await readChatReply(chunks(), "m", {
    onEvent: (event) => (shown[event.type] += event.text),
    alive() {},
  });
  expect(shown.text_delta).toBe(text);
  return [shown.reasoning_delta, text];
}

test.each([
  ["\n<think>a < b</think>\n\nYes.", "a < b", "Yes."],
  ["<think>cut off</th", "cut off</th", ""],
  ["<think></think>Use <think>x</think>.", "", "Use <think>x</think>."],
  ["Use <think>x</think>.", "", "Use <think>x</think>."],
  [" <thing>", "", " <thing>"],
  ["<th", "", "<th"],
])("%j is the reasoning %j and the answer %j, however it is split", async (content, reasoning, text) => {
  const cuts = fc.uniqueArray(fc.nat(content.length)).map((at) => [0, ...at.sort((a, b) => a - b)]);
  await fc.assert(
    fc.asyncProperty(cuts, async (at) => {
      expect(await read(at.map((start, n) => content.slice(start, at[n + 1])))).toEqual([reasoning, text]);
    }),
    { seed: 1 },
  );
});
