import fc from "fast-check";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { parseMarkdown, withoutFrontMatter } from "../../../cli/extensions/front-matter.ts";

const fieldsOf = async (header) => (await parseMarkdown(`---\n${header}\n---\nBody`)).fields;

test.each([
  ["a colon in flat text", "description: Use when: asked", "Use when: asked"],
  ["a hash in flat text", "description: Fixes bug #12", "Fixes bug #12"],
  ["double quotes", 'description: "Say \\"hi\\""', 'Say "hi"'],
  ["single quotes", "description: 'It''s on'", "It's on"],
  ["text that starts with a quotation", 'description: "Ship it" checklist', '"Ship it" checklist'],
  ["text that starts with a bracket", "description: [WIP] Cache", "[WIP] Cache"],
  ["a folded block", "description: >-\n  One\n  two\n\n  three", "One two three"],
  ["a literal block with a rule", "description: |\n  One\n  ---\n  # two", "One --- # two"],
  ["plain text over two lines", "description: One: a\n  two", "One: a two"],
  ["text that starts on the next line", "description:\n  One\n  two", "One two"],
  ["comments and blank lines", "# note\n\ndescription: One\n\n# note\nname: x", "One"],
  ["another letter case", "Description : One", "One"],
  ["nested fields beside it", "metadata:\n  a:\n    - b: 1\ndescription: One", "One"],
  ["JSON over several lines beside it", 'metadata: {\n  "a": [1]\n}\ndescription: One', "One"],
])("reads %s", async (_name, header, description) => {
  expect((await fieldsOf(header)).text("description")).toBe(description);
});

test.each(["a, b", "a,b, # why", '["a", "b"]', "[a, b]", "\n  - a\n  - b", "\n- a\n- b", '"a, b"'])(
  "reads the list %j",
  async (list) => {
    expect((await fieldsOf(`tools: ${list}`)).list("tools")).toEqual(["a", "b"]);
  },
);

test("reads flags and names in any spelling", async () => {
  const fields = await fieldsOf('run_on_startup: Yes # always\nenabled: "false"\nodd: maybe');
  expect([fields.flag("runOnStartup"), fields.flag("enabled")]).toEqual([true, false]);
  expect(() => fields.flag("odd")).toThrow('"odd" must be true or false');
});

test.each([
  ["---\nname: x\nBody", "no closing ---"],
  ["---\njust words\n---\n", 'not "key: value": just words'],
  ["---\ntools: [a, b\n---\n", '"tools" is not valid YAML'],
  [`---\nname: ${"x".repeat(70_000)}\n---\n`, "longer than 64 KB"],
])("names what is wrong with a broken header (%#)", async (text, message) => {
  const description = parseMarkdown(text).then(({ fields }) => [
    fields.text("description"),
    fields.list("tools"),
  ]);
  await expect(description).rejects.toThrow(message);
});

test("drops front matter from prose, and keeps text between two rules", () => {
  expect(withoutFrontMatter("---\nkind: agents\n---\n\nUse tabs.")).toBe("Use tabs.");
  expect(withoutFrontMatter("---\nUse tabs.\n---\nMore")).toBe("---\nUse tabs.\n---\nMore");
});

test("reads back whatever a YAML library writes", async () => {
  const text = fc.string({
    unit: fc.constantFrom(..."ab :#-'\"[]{}>|\n,é好"),
    maxLength: 200,
    size: "medium",
  });
  await fc.assert(
    fc.asyncProperty(text, async (description) => {
      const fields = await fieldsOf(stringify({ description, name: "last" }).trimEnd());
      expect(fields.text("description")).toBe(description.replace(/\s+/g, " ").trim() || undefined);
      expect(fields.text("name")).toBe("last");
    }),
    { seed: 1, numRuns: 500 },
  );
});
