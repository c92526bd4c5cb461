import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { guarded } from "../../support/safety.ts";

const withRules = (text, name = "rules.yaml") =>
  guarded({ flags: { allowAll: true }, homeFiles: { [`.polycode/${name}`]: text } });

test("the file is created with examples, which work once uncommented", async () => {
  const fresh = await guarded({ flags: { allowAll: true } });
  expect(await fresh.judge("terraform apply")).toBe("allowed");
  const examples = readFileSync(join(fresh.home, "rules.yaml"), "utf8");
  const { judge, admit, safety } = await withRules(examples.replace(/^# (?=\w+:$| )/gm, ""));

  expect(await admit("bash", { command: "cd infra && terraform apply" })).toEqual({
    approval: "blocked",
    reason: expect.stringContaining("Infrastructure changes go through CI."),
  });
  const commands = [
    "terraform plan",
    "git push",
    "cat app/.env.production",
    "cat migrations/1.sql",
    "rm migrations/1.sql",
  ];
  expect(await Promise.all(commands.map(judge))).toEqual([
    "allowed",
    "denied",
    "blocked",
    "allowed",
    "blocked",
  ]);
  const write = async (content) => (await admit("write_file", { path: "a.js", content })).approval;
  expect([await write("rejectUnauthorized: false"), await write("rejectUnauthorized: true")]).toEqual([
    "blocked",
    "allowed",
  ]);

  const stream = safety.guard.redactStream();
  const chunks = ["é😀 acme_0123456789abcdef", "0123456789abcdef acme_1\n"];
  expect(chunks.map(stream.push).join("") + stream.end()).toBe("é😀 [REDACTED:acme-token] acme_1\n");
});

test("a BOM, CRLF, an empty section, a bare pattern and another letter case all read", async () => {
  const { judge } = await withRules("\uFEFFpaths:\r\ncommands:\r\n  - ^make deploy\r\n", "Rules.YAML");
  expect([await judge("make deploy"), await judge("make")]).toEqual(["blocked", "allowed"]);
});

test("a field that is left empty is not set", async () => {
  const { judge } = await withRules("commands:\n  - pattern: ^make\n    reason:\n");
  expect(await judge("make")).toBe("blocked");
});

test.each([
  ["commands:\n  - a\n - b", /rules\.yaml:3: not valid YAML/],
  ["# mine\n\ncomands:\n  - a", /rules\.yaml:3: unknown key "comands"/],
  ["commands:\n  - pattern: a\n    action: allow", /rules\.yaml:3: .*one of: deny, ask/],
  ["commands:\n  - reason: why", /rules\.yaml:2: "commands.0.pattern" must be a string/],
  ["secrets:\n  - a\n  - '(b'", /rules\.yaml:3: .*missing closing/],
  ["content:\n  - 'a*'", /rules\.yaml:2: .*empty text/],
  ["- a", /rules\.yaml:1: .*must be an object/],
])("a broken file stops the run with its line: %j", async (text, message) => {
  await expect(withRules(text)).rejects.toMatchObject({
    name: "UsageError",
    message: expect.stringMatching(message),
  });
});

test("a pattern that would backtrack for years gets its answer", async () => {
  const { judge, safety } = await withRules("commands: ['(a+)+$']\nsecrets: ['(a|aa)+b']");
  const text = `${"a".repeat(5000)}!`;
  expect(await judge(`echo ${text}`)).toBe("allowed");
  expect(safety.guard.redact(text)).toBe(text);
});
