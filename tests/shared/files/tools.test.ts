import { createHash } from "node:crypto";
import { describe, expect, test } from "vitest";
import { fileTools } from "../../../shared/files/tools.ts";
import { redact } from "../../../shared/secrets.ts";
import { caller, memoryWorkspace, SECRET } from "../../support/toolbox.ts";

function setUp(initial = {}, limits = {}) {
  const { files, workspace } = memoryWorkspace(initial);
  const tools = fileTools(workspace, { redact, ...limits });
  return { files, tools, call: caller(tools) };
}
const sha256 = (text) => createHash("sha256").update(text).digest("hex");

test.each([
  ["path/to/a.js", "Did you mean a.js?"],
  ["b.js", "Find files with glob."],
])("a read or an edit of the missing %s is told: %s", async (path, advice) => {
  const { call } = setUp({ "a.js": "x" });
  await expect(call("read_file", { path })).rejects.toThrow(advice);
  await expect(call("edit_file", { path, old_text: "x", new_text: "y" })).rejects.toThrow(advice);
});

describe("read_file", () => {
  test.each([
    ["\uFEFFa\r\nb\r\n", {}, "a\nb"],
    ["", {}, "[empty file]"],
    ["a\nb\nc\nd\n", { offset: 2, limit: 2 }, "b\nc\n[Lines 2-3 of 4. Continue with offset 4.]"],
    ["a\nb\nc\n", { offset: 3 }, "c\n[Lines 3-3 of 3.]"],
    ["a\nb\n", { offset: 0, limit: 0 }, "a\nb"],
  ])("shows %j with %j", async (content, range, expected) => {
    const { text } = await setUp({ f: content }).call("read_file", { path: "f", ...range });
    expect(text).toBe(expected);
  });

  test("says where to go on after a cut", async () => {
    const { call } = setUp({ f: "line\n".repeat(100) }, { maxOutputChars: 50 });
    const { text, howToGetRest } = await call("read_file", { path: "f", offset: 11 });
    expect(text).toContain("[Lines 11-20 of 100. Continue with offset 21.]");
    expect(howToGetRest(3)).toContain("offset 14");
  });

  test("redacts a long line before it cuts it", async () => {
    const { text } = await setUp({ f: `${" ".repeat(1985)}${SECRET}\nb` }).call("read_file", { path: "f" });
    expect(text).toContain("more characters]");
    expect(text).not.toContain("gsk_");
  });

  test.each([
    [{ path: "missing" }, "does not exist"],
    [{ path: "binary" }, "is binary"],
    [{ path: "big" }, "over the limit of 10 bytes"],
    [{ path: "short", offset: 5 }, "the last line is 1"],
    [{ offset: 1 }, "Missing or invalid: path"],
  ])("explains the failure of %j", async (input, message) => {
    const { call } = setUp({ binary: "a\0b", big: "x".repeat(11), short: "a" }, { maxFileBytes: 10 });
    await expect(call("read_file", input)).rejects.toThrow(message);
  });
});

describe("write_file and edit_file", () => {
  test("report the hashes before and after, and a diff", async () => {
    const { call } = setUp();
    const written = await call("write_file", { path: "f", content: "a\n" });
    expect(written.change).toEqual({ path: "f", before: null, after: sha256("a\n") });
    expect(await call("edit_file", { path: "f", old_text: "a", new_text: "b" })).toEqual({
      text: "Edited f (line 1).",
      whole: true,
      change: { path: "f", before: sha256("a\n"), after: sha256("b\n") },
      diff: "--- a/f\n+++ b/f\n@@ -1,1 +1,1 @@\n-a\n+b",
    });
  });

  test("change nothing in a preview, and keep what the user saved after it", async () => {
    const { files, tools } = setUp({ f: "a\n" });
    const call = tools
      .find(({ name }) => name === "edit_file")
      .prepare({ path: "f", old_text: "a", new_text: "b" });
    expect(await call.effects[0].preview()).toEqual({ before: "a\n", after: "b\n" });
    expect(String(files.get("f"))).toBe("a\n");
    files.set("f", Buffer.from("a\nmine\n"));
    await call.run({});
    expect(String(files.get("f"))).toBe("b\nmine\n");
  });

  test("keep a neighbouring secret in the file and out of the diff", async () => {
    const { call, files } = setUp({ f: `key=${SECRET}\nport=1\n` });
    const { diff } = await call("edit_file", { path: "f", old_text: "port=1", new_text: "port=2" });
    expect(diff).toContain("key=[REDACTED:groq-key]");
    expect(String(files.get("f"))).toBe(`key=${SECRET}\nport=2\n`);
  });

  test("bound the diff of a huge rewrite", async () => {
    const lines = (word) => Array.from({ length: 20_000 }, (_, n) => `${word} ${n}\n`).join("");
    const { diff } = await setUp({ f: lines("old") }).call("write_file", {
      path: "f",
      content: lines("new"),
    });
    expect(diff.length).toBeLessThan(21_000);
    expect(diff).toMatch(/\d+ more lines]$/);
  });

  test("make no file where a folder was meant", async () => {
    const { call, files } = setUp({});
    await expect(call("write_file", { path: "src/", content: "" })).rejects.toThrow("names a folder");
    expect(files.size).toBe(0);
  });

  test("refuse content over the size limit", async () => {
    const { call, files } = setUp({}, { maxFileBytes: 3 });
    await expect(call("write_file", { path: "f", content: "éé" })).rejects.toThrow("limit of 3 bytes");
    expect(files.size).toBe(0);
  });
});
