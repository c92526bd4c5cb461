import { expect, test } from "vitest";
import { markdown, testExtensions } from "../../support/extensions.ts";

const plain = { "a.txt": "A", "src/b.ts": "B", "my notes.md": "C", "example.com": "D", "app/(x)": "E" };
const files = {
  ...plain,
  pdf: "A file",
  ".agents/skills/pdf/SKILL.md": markdown({ description: "PDFs" }, "Use qpdf."),
  ".agents/agents/critic/agent.md": "Be harsh.",
  ".agents/commands/fix.md": markdown({ description: "Fix an issue" }, "Fix $ARGUMENTS now."),
  ".agents/commands/move.md": "Move $1 to $2 for $1.50.",
  ".agents/commands/git/commit.md": "Commit it.",
  ".agents/commands/review.md": "@critic check @a.txt",
};

test.each([
  ["explain @a.txt", ["A"]],
  ["@a.txt, @src/b.ts and (@a.txt).", ["A", "B"]],
  ["what is @a.txt's size?", ["A"]],
  ['read @"my notes.md"', ["C"]],
  ["see @app/(x)", ["E"]],
  ["看看@a.txt，谢谢", ["A"]],
  ["look in @src and @.", []],
  [`@${"x".repeat(300)} @a\0b`, []],
  ["mail ann@example.com", []],
  ["install @types/node @ once", []],
  ["what does `x @a.txt` do?\n```\n@src/b.ts\n```", []],
])("%j attaches %j and stays as typed", async (text, attached) => {
  const { expand, notices } = await testExtensions({ files: plain });
  const expanded = await expand(text);
  expect([expanded.text, expanded.attachments.map((each) => each.text), notices]).toEqual([
    text,
    attached,
    [],
  ]);
});

test("a file that may not be read stays text, and the user is told why", async () => {
  const { expand, notices } = await testExtensions({ homeFiles: { "diary.md": "Private." } });
  expect((await expand("read @../home/diary.md")).attachments).toEqual([]);
  expect(notices).toEqual([expect.stringMatching(/was not attached: .*outside/)]);
});

test("@skill activates the skill, and ./ picks a file of the same name", async () => {
  const { expand } = await testExtensions({ files });
  expect((await expand("use @pdf on @./pdf")).attachments).toEqual([
    { name: "skill pdf", text: "Use qpdf." },
    { name: "pdf", text: "A file" },
  ]);
});

test.each(["@critic check @a.txt", "@Critic: check @a.txt", "/agent critic check @a.txt", "/review"])(
  "%j runs as the sub-agent",
  async (prompt) => {
    expect(await (await testExtensions({ files })).expand(prompt)).toMatchObject({
      text: "check @a.txt",
      agent: { name: "critic", systemPrompt: "Be harsh." },
      attachments: [{ text: "A" }],
    });
  },
);

test.each([
  ["/agent nobody go", "no sub-agent named nobody. The sub-agents are: critic."],
  ["/agent", "Use /agent <name> <task>."],
  ["@critic", "Say what critic should do"],
])("%j says what to do", async (prompt, message) => {
  await expect((await testExtensions({ files })).expand(prompt)).rejects.toThrow(message);
});

test.each([
  ["/fix the $& bug", "Fix the $& bug now."],
  ['/move "a b" c', "Move a b to c for $1.50."],
  ["/move a b gently", "Move a to b for $1.50.\n\na b gently"],
  ["/git:commit", "Commit it."],
  ["/usr/bin/env is missing", "/usr/bin/env is missing"],
  ["ask @critic later", "ask @critic later"],
])("%j becomes %j", async (prompt, text) => {
  expect(await (await testExtensions({ files })).expand(prompt)).toEqual({ text, attachments: [] });
});

test("a paste full of mentions is looked up only so far", async () => {
  const { expand, notices } = await testExtensions();
  await expand(Array.from({ length: 10_000 }, (_, n) => `@user${n}`).join(" "));
  expect(notices).toEqual([expect.stringContaining("Only the first 200")]);
});
