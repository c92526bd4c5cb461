import { cpSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { markdown, offerTokens, testExtensions } from "../../support/extensions.ts";

const pdf = {
  ".agents/skills/pdf/SKILL.md": markdown(
    { name: "pdf", description: "Fills in PDF forms" },
    "Read forms.md first.",
  ),
  ".agents/skills/pdf/references/forms.md": "Fields have names.",
  ".agents/skills/pdf/.env": "hidden",
};

test("a skill loads in stages: its description, its body, then its files", async () => {
  const { offer, call } = await testExtensions({ files: pdf });
  expect(JSON.stringify(offer(8000))).toContain("pdf: Fills in PDF forms");
  expect(JSON.stringify(offer(8000))).not.toContain("forms.md");
  expect(await call("use_skill", { name: "PDF" })).toMatchObject({
    text: "This skill's paths are relative to .agents/skills/pdf, which holds: references/\n\nRead forms.md first.",
    pinned: true,
  });
  expect((await call("use_skill", { name: "pdf", file: "references/forms.md" })).text).toBe(
    "Fields have names.",
  );
});

test("a home skill's files can be read, and nothing beside them", async () => {
  const { call } = await testExtensions({
    homeFiles: { ...pdf, "diary.md": "Private." },
    arrange: ({ userHome }) =>
      symlinkSync(join(userHome, "diary.md"), join(userHome, ".agents/skills/pdf/link.md")),
  });
  expect((await call("use_skill", { name: "pdf", file: "references/forms.md" })).text).toBe(
    "Fields have names.",
  );
  for (const file of ["../../../diary.md", "link.md", ".env", "missing.md"])
    await expect(call("use_skill", { name: "pdf", file })).rejects.toThrow(`has no file ${file}`);
});

test("a project skill's files obey the read rules", async () => {
  const readMention = () => Promise.reject(new Error("A rule denies it."));
  const { call } = await testExtensions({ files: pdf, host: { readMention } });
  await expect(call("use_skill", { name: "pdf", file: "references/forms.md" })).rejects.toThrow(
    "A rule denies it.",
  );
});

test("the project replaces or switches off a home skill", async () => {
  const { skills, notices } = await testExtensions({
    homeFiles: { ...pdf, ".agents/skills/old/skill.md": markdown({ description: "Old" }) },
    files: {
      ".agents/skills/other/skill.md": markdown({ id: "pdf", name: "PDF Expert", description: "Ours" }),
      ".agents/skills/old/skill.md": markdown({ enabled: false }),
    },
  });
  expect(skills).toMatchObject([{ name: "pdf", description: "Ours" }]);
  expect(notices).toEqual([".agents/skills/other/skill.md replaces ~/.agents/skills/pdf/SKILL.md."]);
});

test("a skill with a bad name is loaded, with a warning", async () => {
  const files = { ".agents/skills/pdf/SKILL.md": markdown({ name: "Not_PDF", description: "x" }) };
  const { skills, notices } = await testExtensions({ files });
  expect(skills).toMatchObject([{ name: "pdf" }]);
  expect(notices).toEqual([expect.stringContaining("It is loaded as pdf")]);
});

test("a skill that is only for the user is hidden from the model", async () => {
  const skill = markdown({ description: "x", "disable-model-invocation": true }, "Deploy.");
  const { toolNames, expand } = await testExtensions({ files: { ".agents/skills/deploy/SKILL.md": skill } });
  expect(toolNames()).toEqual([]);
  expect((await expand("@deploy")).attachments).toEqual([{ name: "skill deploy", text: "Deploy." }]);
});

test("100 skills fit a small request, and any of them can be found by what it does", async () => {
  const about = (n) => `${"Does one job well. ".repeat(15)}${n === 77 ? "Converts spreadsheets." : ""}`;
  const files = Object.fromEntries(
    Array.from({ length: 100 }, (_, n) => [
      `.agents/skills/job-${n}/SKILL.md`,
      markdown({ description: about(n) }),
    ]),
  );
  const { offer, call, notices } = await testExtensions({ files });
  expect(offerTokens(offer(8000))).toBeLessThanOrEqual(2000);
  expect(offer(8000).tools[0].description).toMatch(/job-0\b.*job-99\b/s);
  expect(notices).toEqual([expect.stringContaining("100 skills do not fit")]);
  expect((await call("use_skill", { name: "spreadsheet" })).text).toMatch(/names:\njob-77: /);
  expect(offer(128_000).tools[0].description).toContain("Converts spreadsheets.");
});

test("the skills that Playwright publishes load unchanged", async () => {
  const published = new URL("../../../node_modules/playwright-core/lib/tools/skills", import.meta.url);
  const { skills, call, notices } = await testExtensions({
    arrange: ({ cwd }) => cpSync(published, join(cwd, ".agents/skills"), { recursive: true }),
  });
  expect(notices).toEqual([]);
  expect(skills.map(({ name }) => name)).toContain("playwright-cli");
  expect((await call("use_skill", { name: "playwright-cli" })).text).toContain("references/");
});
