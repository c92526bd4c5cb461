import fc from "fast-check";
import { expect, test } from "vitest";
import { searchTools } from "../../../server/web/play/session/search-tools.ts";
import { MemoryWorkspace } from "../../../server/web/play/session/workspace.ts";
import { encode } from "../../../shared/files/text.ts";

const holding = (files: Record<string, string>) =>
  new MemoryWorkspace(new Map(Object.entries(files).map(([path, text]) => [path, encode(text)])));

test.each([
  "../a",
  "a/../../b",
  "/etc/a",
  "\\a",
  "C:\\a",
  "./C:/a",
  "~/a",
  "a\\..\\..\\b",
  ".GIT/hooks/a",
  "a\0b",
  "a".repeat(241),
])("refuses the path %j", (path) => expect(holding({}).write(path, encode(""))).rejects.toThrow());

test("a path that is accepted unpacks inside its folder, and resolves to itself", async () => {
  const workspace = holding({});
  const paths = fc.string({ unit: fc.constantFrom("a", ".", "..", "/", "\\", "c:", "~") });
  const staysInside = fc.asyncProperty(paths, async (given) => {
    const path = await workspace.resolve(given).catch(() => ".");
    expect(path).not.toMatch(/^\/|^\w:|\\|(^|\/)\.\.(\/|$)/);
    expect(await workspace.resolve(path)).toBe(path);
  });
  await fc.assert(staysInside, { seed: 1, numRuns: 2000 });
});

test("a name is a file or a folder, and the whole has a limit", async () => {
  const workspace = holding({ "a/b.txt": "b" });
  await expect(workspace.write("a", encode(""))).rejects.toThrow("is a folder");
  await expect(workspace.write("a/b.txt/c", encode(""))).rejects.toThrow("is a file");
  await expect(workspace.write("big", new Uint8Array(50_000_000))).rejects.toThrow("is full");
  expect([...workspace.files.keys()]).toEqual(["a/b.txt"]);
});

test.each([
  ["glob", { pattern: "*" }, "css/site.css\nindex.html\nlong.txt"],
  ["glob", { pattern: "*.css" }, "css/site.css"],
  ["glob", { pattern: "*.py" }, "No files match."],
  ["grep", { pattern: "r[ey]" }, "index.html:2:rye(\ncss/site.css:1:red"],
  ["grep", { pattern: "r[ey]", path: "css" }, "css/site.css:1:red"],
  ["grep", { pattern: "rye(", path: "." }, "index.html:2:rye("],
  ["grep", { pattern: "(a+)+b" }, "No matches."],
])("%s %j", async (name, input, text) => {
  const tools = searchTools(
    holding({ "index.html": "<p>\r\nrye(", "css/site.css": "red", "long.txt": "a".repeat(99) }),
  );
  expect(
    await tools
      .find((tool) => tool.name === name)
      ?.prepare(input)
      .run({}),
  ).toEqual({ text });
});
