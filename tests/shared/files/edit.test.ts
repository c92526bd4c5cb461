import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { applyEdit, applyWrite } from "../../../shared/files/edit.ts";
import { DEFAULT_LIMITS } from "../../../shared/files/limits.ts";
import { redact } from "../../../shared/secrets.ts";
import { SECRET } from "../../support/toolbox.ts";

const limits = { ...DEFAULT_LIMITS, redact };
const editBytes = (bytes, old_text, new_text, replace_all = false) =>
  Buffer.from(applyEdit(bytes, { old_text, new_text, replace_all }, limits).bytes);
const edit = (file, ...rest: [string, string, boolean?]) => editBytes(Buffer.from(file), ...rest).toString();
const write = (file, content) => Buffer.from(applyWrite(Buffer.from(file), content, limits).bytes).toString();

describe("an edit", () => {
  test.each([
    ["matches across CRLF and writes CRLF", "alpha\r\nbeta", "alpha\nbeta", "a\nb\nc", "a\r\nb\r\nc"],
    ["takes CRLF from the model for an LF file", "a\nb\n", "a\r\nb", "c\r\nd", "c\nd\n"],
    ["leaves mixed endings as they are", "a\r\nb\nc\r\nd\n", "a\nb\nc", "a\nB\nc", "a\r\nB\nc\r\nd\n"],
    ["keeps a BOM and matches behind it", "\uFEFFone\n", "one", "two", "\uFEFFtwo\n"],
    ["keeps a BOM on a loose match", "\uFEFFone\n", "  one", "  two", "\uFEFFtwo\n"],
    ["inserts dollar patterns literally", "x", "x", 'log("$& $$ $\' $` $1");', 'log("$& $$ $\' $` $1");'],
    [
      "changes nothing around a loose match",
      "say “hi”\na — b\n",
      'say "hi"',
      'ask "hi"',
      "ask “hi”\na — b\n",
    ],
    ["prefers the one exact match", 'g = "hi"\ng = “hi”\n', 'g = "hi"', 'g = "yo"', 'g = "yo"\ng = “hi”\n'],
    ["turns spaces into the file's tabs", "\tfoo()\n", "    foo()", "    bar()", "\tbar()\n"],
    [
      "indents new levels as the file does",
      "if a:\n\tfoo()\n",
      "    foo()",
      "    if b:\n        foo()",
      "if a:\n\tif b:\n\t\tfoo()\n",
    ],
    [
      "turns tabs into the file's spaces",
      "a {\n  b\n}\n",
      "a {\n\tb\n}",
      "a {\n\tb\n\tc\n}",
      "a {\n  b\n  c\n}\n",
    ],
    ["forgives trailing spaces", "a  \nb\n", "a\nb", "a\nc", "a  \nc\n"],
    ["deletes whole lines that matched loosely", "a\n\tb\nc\n", "    b\n", "", "a\nc\n"],
    ["swaps one emoji for its neighbour", "x😀y", "😀", "😁", "x😁y"],
  ])("%s", (_name, file, oldText, newText, expected) => {
    expect(edit(file, oldText, newText)).toBe(expected);
  });

  test("replaces everywhere with the same care", () => {
    expect(edit("a\r\nb\r\na\r\nb\r\n", "a\nb", "$&\n$$", true)).toBe("$&\r\n$$\r\n$&\r\n$$\r\n");
  });

  test("carries bytes that are not UTF-8 through, and refuses to mix encodings", () => {
    const file = Buffer.from("const x = 1;\n// caf\xe9\n", "latin1");
    expect(editBytes(file, "1", "2")).toEqual(Buffer.from("const x = 2;\n// caf\xe9\n", "latin1"));
    expect(() => editBytes(file, "1", "é")).toThrow("not UTF-8");
  });

  test.each([
    ["duplicates, by line number", "x\ny\nx\n", "x", "lines 1, 3"],
    ["overlapping duplicates", "aaa", "aa", "more than once"],
    ["loose duplicates", "\ta()\n\t\ta()\n", "    a()", "lines 1, 2"],
    [
      "an invented middle, showing the real one",
      "f() {\n  real\n}\n",
      "f() {\n  made up\n}",
      "reads:\nf() {\n  real\n}",
    ],
    ["a quote that flattens the nesting", "if a:\n  b\nc\n", "if a:\nb\nc", "not found"],
    ["a change that is made already", "a\nnew\n", "old", "line 2 already has new_text"],
    ["a miss whose new text is only what it keeps", "new\n", "new and old", "copy the text exactly"],
    ["empty old text", "x", "", "old_text is empty"],
    ["no change", "new", "new", "are the same"],
    ["a quoted mask", `key=${SECRET}\n`, "key=[REDACTED:groq-key]", "hidden secret"],
  ])("refuses %s", (_name, file, oldText, message) => {
    expect(() => edit(file, oldText, "new")).toThrow(message);
  });

  test("refuses to grow a file past the limit", () => {
    expect(() => edit("a".repeat(100_000), "a", "b".repeat(100_000), true)).toThrow("over the limit");
  });

  test("keeps every byte outside the replaced text", () => {
    const unit = fc.constantFrom("a", " ", "\t", "\n", "\r\n", "\r", "“", "—", "$&", "😀");
    const around = fc.oneof(
      fc.string({ unit }).map((text) => Buffer.from(text)),
      fc.uint8Array(),
    );
    const property = fc.property(around, around, fc.stringMatching(/^[ -~]{0,20}$/), (head, tail, text) => {
      const file = (middle) => Buffer.concat([head, Buffer.from(middle), tail]);
      expect(editBytes(file("<<target>>"), "<<target>>", text)).toEqual(file(text));
    });
    fc.assert(property, { seed: 1, numRuns: 500 });
  });

  test("gives the same result whichever line ending and indentation the file has", () => {
    const line = fc.record({ depth: fc.nat(3), isReplaced: fc.boolean() });
    const style = fc.record({
      unit: fc.constantFrom("\t", "  ", "    "),
      ending: fc.constantFrom("\n", "\r\n"),
    });
    const property = fc.property(fc.array(line, { minLength: 1 }), style, style, (lines, file, model) => {
      fc.pre(lines.some(({ isReplaced }) => isReplaced));
      const render = ({ unit, ending }, edited) =>
        [{ depth: 0, isReplaced: false }, ...lines]
          .map(
            ({ depth, isReplaced }, n) => `${unit.repeat(depth)}${edited && isReplaced ? "new" : "old"}${n};`,
          )
          .join(ending);
      expect(edit(render(file, false), render(model, false), render(model, true))).toBe(render(file, true));
    });
    fc.assert(property, { seed: 2, numRuns: 500 });
  });
});

describe("a whole write", () => {
  test("keeps the file's BOM and line endings", () => {
    expect(write("\uFEFFa\r\nb\r\n", "c\nd\n")).toBe("\uFEFFc\r\nd\r\n");
  });

  test("refuses to save replacement characters over another encoding", () => {
    expect(() => write(Buffer.from("caf\xe9", "latin1"), "caf\uFFFD!")).toThrow("would change its encoding");
  });
});
