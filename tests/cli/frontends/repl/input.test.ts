import { appendFileSync, existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { InputHistory } from "../../../../cli/frontends/repl/input-history.ts";
import { parseLine, typedAhead } from "../../../../cli/frontends/repl/line.ts";
import { RestOfAnswer } from "../../../../cli/frontends/repl/rich/approval.ts";
import { bestPaths } from "../../../../cli/frontends/repl/rich/completion.ts";
import { bestMatches } from "../../../../cli/frontends/repl/rich/dialogs.ts";
import { Keyboard } from "../../../../cli/frontends/repl/rich/keyboard.ts";
import { Pastes } from "../../../../cli/frontends/repl/rich/pastes.ts";
import { tempDir } from "../../../support/machine.ts";

test.each([
  ["/help", { kind: "command", name: "help", argument: "" }],
  ["/HELP  me", { kind: "command", name: "help", argument: "me" }],
  ["/git:commit all\nof it", { kind: "command", name: "git:commit", argument: "all\nof it" }],
  ["/hlep", { kind: "unknown", name: "hlep" }],
  ["/constructor", { kind: "unknown", name: "constructor" }],
  ["/", { kind: "unknown", name: "" }],
  ["/src/app.ts fails", { kind: "message" }],
  ["/notes.md is stale", { kind: "message" }],
  ["/tmp is full", { kind: "message" }],
  ["// a comment", { kind: "message" }],
  ["! ls -l", { kind: "shell", command: "ls -l" }],
  ["!! make", { kind: "shared shell", command: "make" }],
  ["so! /help", { kind: "message" }],
])("%j is read as %j", (typed, intent) => {
  expect(parseLine({ typed, text: typed }, ["help", "git:commit"], (path) => path === "/tmp")).toEqual(
    intent,
  );
});

test.each([
  ["hello\r/exit", ["hello", "/exit"]],
  ["/help\r\n\r\n/exit", ["/help", "/exit"]],
  ["/key\rgsk_secret", ["/key gsk_secret"]],
  ["/key\n/exit", ["/key", "/exit"]],
  ["/exit", undefined],
  ["/help\nis broken", undefined],
  ["/usr\n/tmp", undefined],
  ["!rm a\n/exit", undefined],
])("%j, come at once, was typed ahead as %j", (text, lines) => {
  expect(typedAhead(text, ["help", "key", "exit"])).toEqual(lines);
});

test.each([
  ["y", "es\rok", 100, "ok"],
  ["Y", "\r\r", 100, "\r"],
  ["a", "lways\r", 600, ""],
  ["n", "use tabs\r", 100, "use tabs\r"],
  ["y", "edit\r", 1_000, "edit\r"],
  ["\r", "\r", 100, "\r"],
])("after the answer %j, %j at %i ms a key leaves %j", (letter, keys, gapMs, left) => {
  const rest = new RestOfAnswer();
  rest.expectAfter(letter, 0);
  expect([...keys].filter((key, index) => !rest.swallows(key, (index + 1) * gapMs)).join("")).toBe(left);
});

test.each([
  ["20b", ["gpt-oss-120b", "gpt-oss-20b"], "gpt-oss-20b"],
  ["mini", ["gemini-pro", "minimax", "gpt-mini-tts", "gpt-mini"], "gpt-mini"],
  ["GPT-5", ["gpt-5.1", "openai/gpt-5", "gpt-5"], "gpt-5"],
  ["fix", ["prefix it", "fix the newer", "fix the older"], "fix the newer"],
])("in a picker, %j among %j is %j", (typed, labels, best) => {
  const items = labels.map((searched) => ({ searched }));
  expect(bestMatches(items, typed)[0].searched).toBe(best);
});

describe("the keyboard", () => {
  /** What is heard of reads that come `gapMs` apart. */
  async function heard(reads, gapMs) {
    vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
    onTestFinished(() => void vi.useRealTimers());
    const inputs = [];
    const keyboard = new Keyboard({
      onKey: (key) => inputs.push(key),
      onPaste: (paste) => inputs.push({ paste }),
      onEnd: () => inputs.push("end"),
    });
    for (const read of reads) {
      for (const input of read) keyboard.push(input);
      await Promise.resolve();
      vi.advanceTimersByTime(gapMs);
    }
    vi.runAllTimers();
    return inputs;
  }

  test.each([
    ["keys typed one by one", ["a", "\r", "b", "\n"], 1, ["a", "\r", "b", "\n"]],
    ["a line and its Enter in one read", ["a😀\r"], 1, ["a", "😀", "\r"]],
    ["a line typed ahead", ["hi\n"], 1, ["h", "i", "\r"]],
    ["a long line and its Enter", [`${"a".repeat(300)}\r`], 1, [{ paste: "a".repeat(300) }, "\r"]],
    ["Ctrl-D typed ahead, and Ctrl-Space later", ["a\n\0", "\0"], 1, ["a", "\r", "end", "\0"]],
    ["Esc twice in one read", [["\x1b\x1b"]], 1, ["\x1b", "\x1b"]],
    ["lines in one read", ["a\r\rb\r"], 1, [{ paste: "a\r\rb\r" }]],
    ["lines in quick reads", ["a\r", "b\r", "c\r", "d"], 20, [{ paste: "a\rb\rc\rd" }]],
    ["lines in slow reads", ["a\r", "b\r"], 100, ["a", "\r", "b", "\r"]],
    ["a marked paste", [["x", "\x1b[200~a\rb\x1b[201~", "\r"]], 1, ["x", { paste: "a\rb" }, "\r"]],
  ])("%s", async (_name, reads, gapMs, inputs) => {
    expect(await heard(reads, gapMs)).toEqual(inputs);
  });
});

describe("pastes", () => {
  test("any text of several lines comes back exactly", () => {
    const piece = fc.oneof(
      fc.string(),
      fc.constantFrom("\t", "\n", "$&", "\x1b[2J", "[Pasted #1 (2 lines)]", "한"),
    );
    const property = fc.property(fc.array(piece), (pieces) => {
      const pastes = new Pastes();
      const text = `a\n${pieces.join("")}z`;
      expect(pastes.unfold(`see ${pastes.fold(text.replaceAll("\n", "\r"))}`)).toBe(`see ${text}`);
    });
    fc.assert(property, { seed: 7 });
  });

  test("a short line stays text, a long one is folded, and a huge one is refused", () => {
    const pastes = new Pastes();
    const url = `https://example.com/${"a".repeat(2_000)}`;
    expect(pastes.fold("one \x1b[2J\r\n")).toBe("one ␛[2J");
    expect(pastes.fold(url)).toBe("[Pasted #1 (1 line)]");
    expect(pastes.unfold("[Pasted #1 (1 line)] [Pasted #9 (2 lines)]")).toBe(`${url} [Pasted #9 (2 lines)]`);
    expect(() => pastes.fold("x".repeat(10_000_001))).toThrow("over 10 MB");
  });
});

describe("input history", () => {
  test("is shared by terminals, private, and reads past a torn line", () => {
    const path = join(tempDir(), "home", "input.jsonl");
    const [one, other] = [new InputHistory(path, true), new InputHistory(path, true)];
    one.add("first\nline");
    other.add("second");
    one.add("first\nline");
    appendFileSync(path, '"torn');
    expect(new InputHistory(path, true).entries).toEqual(["second", "first\nline"]);
    if (process.platform !== "win32") expect(statSync(path).mode & 0o777).toBe(0o600);
  });

  test("is cut back to the newest thousand", () => {
    const path = join(tempDir(), "input.jsonl");
    writeFileSync(path, Array.from({ length: 2_500 }, (_, index) => `"${index}"\r\n`).join(""));
    const { entries } = new InputHistory(path, true);
    expect([entries[0], entries.at(-1)]).toEqual(["1500", "2499"]);
    expect(readFileSync(path, "utf8").trimEnd().split("\n")).toHaveLength(1_000);
  });

  test("stays in memory without persistence", () => {
    const path = join(tempDir(), "input.jsonl");
    const history = new InputHistory(path, false);
    history.add("private");
    expect([history.entries, existsSync(path)]).toEqual([["private"], false]);
  });
});

test("paths are suggested by where the text starts, then by length", () => {
  const paths = ["reparse.c", "src/deep/Parser.ts", "parser/index.ts", "other.ts"];
  expect(bestPaths(paths, "./pars")).toEqual(["parser/index.ts", "src/deep/Parser.ts", "reparse.c"]);
});
