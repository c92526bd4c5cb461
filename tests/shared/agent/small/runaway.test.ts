import { describe, expect, test } from "vitest";
import { RunawayWatch } from "../../../../shared/agent/small/runaway.ts";

const call = (n) => `<tool_call>{"name": "read_file", "arguments": {"path": "${n}"}}</tool_call>`;
const calls = (count) => Array.from({ length: count }, (_, n) => call(n)).join("");

describe.each([1, 7, 1000])("in pieces of %i characters", (size) => {
  function keptOf(...attempts) {
    const watch = new RunawayWatch();
    for (const text of attempts) {
      watch.see({ type: "discard" });
      for (let at = 0; at < text.length; at += size)
        watch.see({ type: "text_delta", text: text.slice(at, at + size) });
    }
    return watch.kept;
  }

  test("a reply ends before a repeated call, or an eleventh", () => {
    expect([keptOf(calls(2) + call(0)), keptOf(calls(11))]).toEqual([calls(2), calls(10)]);
  });

  test("a circle is stopped", () => {
    const sentence = "It goes round and round, and never comes to an end. ";
    expect(keptOf(sentence.repeat(6))).toMatch(new RegExp(`^${sentence}.{0,20}$`));
  });

  test("an attempt that was discarded does not count", () => {
    expect(keptOf(calls(10), calls(10))).toBeUndefined();
  });
});
