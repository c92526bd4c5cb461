// What keeps a write from destroying work: what the model has seen, what was approved, and a file's format.
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { messageOf } from "../../../shared/errors.ts";
import { applyEdit, applyWrite } from "../../../shared/files/edit.ts";
import { DEFAULT_LIMITS } from "../../../shared/files/limits.ts";
import { Seen } from "../../../shared/files/seen.ts";
import { fileTools } from "../../../shared/files/tools.ts";
import { redact } from "../../../shared/secrets.ts";
import { prompt, reply, toolResult } from "../../support/recorded-events.ts";
import { memoryWorkspace, SECRET } from "../../support/toolbox.ts";

const hex = (text) => Buffer.from(text, "hex");
const bytes = (...parts) => Buffer.concat(parts.map((part) => Buffer.from(part)));

/** The file tools as one conversation calls them, a step at a time. */
function conversation(initial, limits = {}) {
  const { workspace, files } = memoryWorkspace(initial);
  const tools = fileTools(workspace, { redact, ...limits });
  const seen = new Seen();
  const prepare = (name, input) => tools.find((tool) => tool.name === name).prepare(input);
  async function call(name, input) {
    seen.apply(reply(""));
    const { text, change, whole } = await prepare(name, input).run({ seen });
    seen.apply(toolResult(name, text, { change, whole }));
    return text;
  }
  return {
    seen,
    prepare,
    text: (path = "f") => String(files.get(path)),
    save: (text) => files.set("f", Buffer.from(text)),
    read: (range = {}, path = "f") => call("read_file", { path, ...range }),
    write: (content = "new\n", path = "f") => call("write_file", { path, content }),
    edit: (old_text, new_text, path = "f") => call("edit_file", { path, old_text, new_text }),
  };
}

describe("write_file replaces a file", () => {
  test.each(["one\n", "one", "\uFEFFone\r\ntwo\r\n", "one\n\n\n", "\n[see above.]\n"])(
    "that was read whole: %j",
    async (f) => {
      const c = conversation({ f });
      await c.read();
      await c.write();
      expect(c.text()).toContain("new");
    },
  );

  test("that was attached, but not if the attachment was cut into parts", async () => {
    const c = conversation({ f: "one\n", g: "two\n" });
    c.seen.apply(
      prompt("look", {
        attachments: [
          { name: "f", text: "one\n" },
          { name: "g", text: "two\n" },
        ],
      }),
    );
    c.seen.apply({ type: "briefing", request: "one\n [g is too long to show at once.]" });
    await c.write();
    await expect(c.write("x", "g")).rejects.toThrow(/not seen/);
  });

  test("that the model wrote, or edited after reading it, and not one that it edited unread", async () => {
    const c = conversation({ f: "one\ntwo\n", g: "three\nfour\n" });
    await c.read();
    await c.edit("one", "1");
    await c.write("again");
    await c.write("and again");
    await c.edit("three", "3", "g");
    await expect(c.write("x", "g")).rejects.toThrow(/not seen/);
  });

  test("that was read in ranges, only once they cover it", async () => {
    const range = fc.record({
      offset: fc.integer({ min: 1, max: 8 }),
      limit: fc.integer({ min: 1, max: 8 }),
    });
    const property = fc.asyncProperty(fc.array(range, { maxLength: 5 }), async (ranges) => {
      const lines = [1, 2, 3, 4, 5, 6, 7, 8];
      const c = conversation({ f: lines.map((n) => `line ${n}\n`).join("") });
      for (const range of ranges) await c.read(range);
      const unread = lines.find(
        (n) => !ranges.some(({ offset, limit }) => offset <= n && n < offset + limit),
      );
      const refusal = await c.write().then(
        () => undefined,
        ({ message }) => message,
      );
      if (unread === undefined) expect(refusal).toBeUndefined();
      else expect(refusal).toContain(unread > 1 ? `from line ${unread} on` : "now holds, and");
    });
    await fc.assert(property, { seed: 4, numRuns: 150 });
  });
});

describe("write_file refuses a file", () => {
  test.each([
    ["that gained a line", "one\ntwo\nmine\n"],
    ["that lost a line", "one\n"],
    ["that changed within a line", "one\ntwo!\n"],
  ])("%s since it was read", async (_name, saved) => {
    const c = conversation({ f: "one\ntwo\n" });
    await c.read();
    c.save(saved);
    await expect(c.write()).rejects.toThrow(/not seen .* read_file/);
    expect(c.text()).toBe(saved);
  });

  test.each([
    ["was cut", "same\n".repeat(900), { maxOutputChars: 1000 }],
    ["had a line clipped", `a\n${"long ".repeat(900)}\n`, {}],
    ["had a secret hidden", `a\n${SECRET}\n`, {}],
  ])("whose read %s", async (_name, f, limits) => {
    const c = conversation({ f }, limits);
    await c.read();
    await expect(c.write()).rejects.toThrow(/not seen/);
  });

  test("that the same reply only now reads", async () => {
    const c = conversation({ f: "one\n" });
    await c.read();
    await expect(c.prepare("write_file", { path: "f", content: "x" }).run({ seen: c.seen })).rejects.toThrow(
      /not seen/,
    );
  });
});

describe("a save while an approval is open", () => {
  async function approve(name, input, saved) {
    const c = conversation({ f: "a\nb\n" });
    await c.read();
    c.seen.apply(reply(""));
    const call = c.prepare(name, { path: "f", ...input });
    await call.effects[0].preview(c.seen);
    c.save(saved);
    const refusal = await call.run({ seen: c.seen }).then(() => undefined, messageOf);
    return { text: c.text(), refusal };
  }

  test("stops a write, and an edit that would now change more", async () => {
    expect(await approve("write_file", { content: "x\n" }, "a\nb\nmine\n")).toEqual({
      text: "a\nb\nmine\n",
      refusal: expect.stringContaining("you have not seen"),
    });
    expect(
      await approve("edit_file", { old_text: "a", new_text: "x", replace_all: true }, "a\nb\na\n"),
    ).toEqual({ text: "a\nb\na\n", refusal: expect.stringContaining("changed by someone else") });
  });

  test("is kept beside an edit that is still the one shown", async () => {
    expect(await approve("edit_file", { old_text: "a", new_text: "x" }, "mine\na\nb\n")).toEqual({
      text: "mine\nx\nb\n",
    });
  });
});

describe("a file's format", () => {
  const edit = (file, old_text, new_text, replace_all = false) =>
    Buffer.from(applyEdit(file, { old_text, new_text, replace_all }, DEFAULT_LIMITS).bytes);

  test.each(["n.ipynb", "package.json", ".eslintrc"])("%s stays valid JSON", async (path) => {
    const c = conversation({ [path]: '\uFEFF{"source": ["x = 1\\n"]}\n' });
    await c.read({}, path);
    await expect(c.edit("x = 1", "x = 1\ny = 2", path)).rejects.toThrow(/is valid JSON, and would not be/);
    await expect(c.write("{", path)).rejects.toThrow(/is valid JSON/);
    await c.edit("x = 1", "x = 1\\ny = 2", path);
  });

  test("broken JSON may be edited, and so may code that happens to parse as JSON", async () => {
    const c = conversation({ "a.json": "{,,}", "a.js": "{}" });
    await c.edit(",,", ",", "a.json");
    await c.edit("{}", "export {};", "a.js");
    expect([c.text("a.json"), c.text("a.js")]).toEqual(["{,}", "export {};"]);
  });

  test("another encoding is named on a read, and never replaced", async () => {
    const c = conversation({ f: bytes("# ", hex("bcc6cbe3"), "\nprice = 1\n") });
    expect(await c.read()).toMatch(/not UTF-8/);
    await expect(c.write("price = 2\n")).rejects.toThrow(/change its encoding/);
  });

  test.each([
    ["Shift-JIS", bytes("rem ", hex("955c8ea6"), "\ncopy a\\b\n")],
    ["Big5", bytes(hex("b35c"), "\ncopy a\\b\n")],
    ["ISO-2022-JP", bytes("\x1b$BK\\\x1b(B\ncopy a\\b\n")],
  ])("half of a %s character is not taken for ASCII", (_name, file) => {
    expect(() => edit(file, "\\", "/", true)).toThrow(/inside a character/);
    expect(edit(file, "a\\b", "a/b")).toEqual(bytes(file.subarray(0, -3), "/b\n"));
  });

  test("with mixed line endings, new lines get those around them", () => {
    const file = Buffer.from("a\nb\nc\nd\r\ne\r\n");
    expect(String(edit(file, "d", "d\nd2"))).toBe("a\nb\nc\nd\r\nd2\r\ne\r\n");
    expect(String(edit(file, "a", "a\na2"))).toBe("a\na2\nb\nc\nd\r\ne\r\n");
    const { bytes } = applyWrite(file, "a\nnew\nd\nnew\ne\n", DEFAULT_LIMITS);
    expect(String(Buffer.from(bytes))).toBe("a\nnew\nd\r\nnew\r\ne\r\n");
  });
});
