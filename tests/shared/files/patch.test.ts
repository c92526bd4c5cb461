import { structuredPatch } from "diff";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { fileTools } from "../../../shared/files/tools.ts";
import { redact } from "../../../shared/secrets.ts";
import { caller, memoryWorkspace } from "../../support/toolbox.ts";

function project(initial) {
  const { files, workspace } = memoryWorkspace(initial);
  const call = caller(fileTools(workspace, { redact }));
  return {
    workspace,
    call,
    patch: async (body) => call("apply_patch", { patch: `*** Begin Patch\n${body}\n*** End Patch` }),
    contents: (encoding = "utf8") =>
      Object.fromEntries([...files].map(([path, bytes]) => [path, bytes.toString(encoding)])),
  };
}

const TWINS =
  "class A:\n  def f():\n    return 1\nclass B:\n  def f():\n    return 1\n  def fg():\n    return 1\n";

test("one patch adds, updates, moves and deletes", async () => {
  const { patch, contents } = project({ "src/app.py": "def greet():\n  hi()\n", old: "x\n", keep: "1\n" });
  const { text, files } = await patch(
    "*** Add File: new\n+a\n+\n+b\n*** Update File: src/app.py\n*** Move to: src/main.py\n@@ def greet():\n-  hi()\n+  hello()\n" +
      "*** Delete File: old\n*** Update File: keep\n@@\n+2\n*** End of File",
  );
  expect(contents()).toEqual({ new: "a\n\nb\n", "src/main.py": "def greet():\n  hello()\n", keep: "1\n2\n" });
  expect(text).toBe(
    "Wrote new (3 lines).\nEdited src/app.py (line 2).\nMoved src/app.py to src/main.py.\nDeleted old.\nEdited keep (line 2).",
  );
  expect(files.filter(({ after }) => !after).map(({ path }) => path)).toEqual(["src/app.py", "old"]);
});

test.each([
  ["an anchor", TWINS, "@@ class A:\n-    return 1\n+    return 2", TWINS.replace("1", "2")],
  [
    "two anchors",
    TWINS,
    "@@ class B\n@@ def f\n-    return 1\n+    return 2",
    TWINS.replace("1\n  def fg", "2\n  def fg"),
  ],
  ["the order of hunks", "x\na\nx\n", "@@\n-a\n+b\n@@\n-x\n+y", "x\nb\ny\n"],
  ["hunks out of order", "a\nb\n", "@@\n-b\n+B\n@@\n-a\n+A", "A\nB\n"],
  ["a hunk for each twin", "x\n-\nx\n", "@@\n x\n+y\n@@\n x\n+y", "x\ny\n-\nx\ny\n"],
  ["the end of the file", "x\nx\n", "@@\n-x\n+y\n*** End of File", "x\ny\n"],
  ["a hunk that only gives the place", "x\nb\nx\n", "@@\n b\n@@\n-x\n+y", "x\nb\ny\n"],
  ["an anchor alone", "a\nb\n", "@@ a\n+new", "a\nnew\nb\n"],
  ["wrong line numbers", "a\nb\n", "@@ -7,2 +7,2 @@\n a\n-b\n+c", "a\nc\n"],
  ["context with no margin", "a\n\nb\n", "a\n\n-b\n+c\n", "a\n\nc\n"],
  ["other indentation", "if a:\n\tb\n", "@@\n if a:\n-    b\n+    c\n+    d", "if a:\n\tc\n\td\n"],
  [
    "the anchor's block before an exact match",
    "f:\n\tx\ng:\n  x\n",
    "@@ f:\n-  x\n+  y",
    "f:\n\ty\ng:\n  x\n",
  ],
  ["a BOM, CRLF and no last newline", "\uFEFFa\r\nb", "@@\n-a\n+A\n b\n+c", "\uFEFFA\r\nb\r\nc"],
  ["mixed endings", "a\r\nb\nc\r\n", "@@\n b\n+n", "a\r\nb\nn\nc\r\n"],
  ["an empty file", "", "@@\n+a", "a\n"],
])("a hunk is placed with %s", async (_name, before, hunks, after) => {
  const { patch, contents } = project({ a: before });
  await patch(`*** Update File: a\n${hunks}`);
  expect(contents()).toEqual({ a: after });
});

test("a file in a legacy encoding keeps its bytes", async () => {
  const { patch, contents } = project({ a: Buffer.from("caf\xe9\nx\n", "latin1") });
  await patch("*** Update File: a\n-x\n+y");
  expect(contents("latin1")).toEqual({ a: "caf\xe9\ny\n" });
  await expect(patch("*** Update File: a\n-y\n+é")).rejects.toThrow("plain ASCII");
});

describe("all or nothing", () => {
  const initial = { a: TWINS, b: "b\n", "c.json": "{}\n", ".env": "A=1\n" };
  const GOOD = "*** Add File: new\n+n\n*** Update File: b\n-b\n+B\n";

  test.each([
    ["*** Update File: a\n-    return 1\n+x", "a: Hunk 1 fits at lines 3, 6, 8."],
    ["*** Update File: a\n@@ def f():\n-    return 1\n+x", "fits at lines 3, 6."],
    ["*** Update File: a\n class A:\n-  def g():\n+x", "From line 1 the file reads:\nclass A:\n  def f():"],
    ["*** Update File: a\n@@ class B:\n-class A:\n+x", "below the one after @@"],
    ["*** Update File: a\n@@\n-class A:\n+x\n@@\n-class A:\n+y", "Hunk 2 was not found"],
    ["*** Update File: a\n+x", "does not say where it goes"],
    ["*** Update File: a\n class A:", "changes nothing in a"],
    ["*** Update File: c.json\n-{}\n+{", "is valid JSON, and would not be"],
    ["*** Update File: a\n*** Move to: b", "b is taken"],
    ["*** Update File: .env\n*** Move to: notes", "would not be hidden"],
    ["*** Delete File: none", "none does not exist"],
    ["*** Add File: d\nplain", 'starts with "+"'],
    ["*** Rename File: a", "cannot have"],
  ])("nothing is written beside %j", async (bad, message) => {
    const { patch, contents } = project(initial);
    await expect(patch(GOOD + bad)).rejects.toThrow(message);
    expect(contents()).toEqual(initial);
  });

  test.each([1, 2, 3, 4, 5])(
    "what was written is taken back when change %i fails on the disk",
    async (failing) => {
      const { patch, contents, workspace } = project(initial);
      let changes = 0;
      for (const name of ["write", "remove"]) {
        const real = workspace[name];
        workspace[name] = (...given) =>
          ++changes === failing ? Promise.reject(new Error("Full.")) : real(...given);
      }
      await expect(
        patch(`${GOOD}*** Update File: a\n*** Move to: z\n*** Delete File: c.json`),
      ).rejects.toThrow("No file was changed. Full.");
      expect(contents()).toEqual(initial);
    },
  );

  test("multi_edit makes its edits in order, or none", async () => {
    const { call, contents } = project({ a: "1\n", b: "x\n" });
    const edit = (path, old_text, new_text) => ({ path, old_text, new_text });
    const edits = [edit("a", "1", "2"), edit("b", "x", "y"), edit("a", "2", "3")];
    await expect(call("multi_edit", { edits: [...edits, edit("b", "x", "z")] })).rejects.toThrow(
      "No file was changed. b: Edit 4: old_text was not found",
    );
    expect(contents()).toEqual({ a: "1\n", b: "x\n" });
    await call("multi_edit", { edits });
    expect(contents()).toEqual({ a: "3\n", b: "y\n" });
  });
});

describe("properties", () => {
  const options = { seed: 19, numRuns: 150 };
  const word = fc.constantFrom("a", "b", "  a", "", "+", "-x", "@@", "*** End Patch", "é");
  const ended = (lines, ending = "\n") => lines.map((line) => line + ending).join("");
  const hunksBetween = (before, after, context) =>
    structuredPatch("", "", ended(before), ended(after), "", "", { context })
      .hunks.map(({ lines }) => `@@\n${lines.join("\n")}`)
      .join("\n");

  test("the diff of two files turns one into the other, whatever the endings", async () => {
    const line = fc.tuple(word, fc.constantFrom("both", "both", "both", "old", "new"));
    const style = fc.tuple(fc.constantFrom("\n", "\r\n"), fc.constantFrom("", "\uFEFF"));
    const property = fc.asyncProperty(
      fc.array(line, { maxLength: 40 }),
      style,
      async (given, [ending, mark]) => {
        const without = (side) => [
          "top",
          ...given.flatMap(([text, kept], at) => (kept === side ? [] : `${text}${at}`)),
        ];
        const [before, after] = [without("new"), without("old")];
        fc.pre(String(before) !== String(after));
        const { patch, contents } = project({ a: mark + ended(before, ending) });
        await patch(`*** Update File: a\n${hunksBetween(before, after, 1)}`);
        expect(contents()).toEqual({ a: mark + ended(after, ending) });
      },
    );
    await fc.assert(property, options);
  });

  test("among repeated lines the result is right, or the patch is refused whole", async () => {
    const lines = fc.array(word, { minLength: 1, maxLength: 25 });
    let applied = 0;
    const property = fc.asyncProperty(lines, lines, async (before, after) => {
      const { patch, contents } = project({ a: ended(before) });
      const isApplied = await patch(
        `*** Add File: b\n+b\n*** Update File: a\n${hunksBetween(before, after, 3)}`,
      ).then(
        () => ++applied,
        () => false,
      );
      expect(contents()).toEqual(isApplied ? { a: ended(after), b: "b\n" } : { a: ended(before) });
    });
    await fc.assert(property, options);
    expect(applied).toBeGreaterThan(125);
  });

  test("any jumble of the format's lines changes nothing unless it succeeds, and fails with advice", async () => {
    const headers = ["Add File", "Update File", "Delete File", "Move to"].flatMap((kind) =>
      ["a", "b", "c"].map((path) => `*** ${kind}: ${path}`),
    );
    const line = fc.constantFrom(...headers, "@@", "@@ 1", " 1", "-1", "-2", "+3", "", "*** End of File");
    let refused = 0;
    const property = fc.asyncProperty(fc.array(line, { maxLength: 8 }), async (lines) => {
      const initial = { a: "1\n2\n", b: "2\n" };
      const { patch, contents } = project(initial);
      await patch(lines.join("\n")).catch((error) => {
        expect([error.name, contents()]).toEqual(["Error", initial]);
        refused++;
      });
    });
    await fc.assert(property, options);
    expect(refused).toBeGreaterThan(50);
  });
});
