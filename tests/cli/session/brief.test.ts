import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { countTokens } from "gpt-tokenizer/encoding/o200k_base";
import { expect, test } from "vitest";
import { briefOf } from "../../../cli/session/brief.ts";
import { testConfig } from "../../support/config.ts";
import { tempDir, writeFiles } from "../../support/machine.ts";
import { playedSession } from "../../support/played-session.ts";

const FILES = {
  ".git/HEAD": "ref: refs/heads/fix/parser\n",
  "package.json": '{"scripts": {"test": "vitest run"}}',
  "package-lock.json": "",
  "src/a.ts": "",
  "node_modules/a/index.js": "",
  "private.txt": "",
};
const systemOf = (user) => user.lastRequest().messages[0].content;

test("the first request tells of the project, in the same words in later turns and after a resume", async () => {
  const user = await playedSession({
    files: FILES,
    settings: { permissions: { deny: ["read_file:private.txt"] } },
  });
  await user.run("fix it");
  const first = systemOf(user);
  expect(first).toMatch(
    /began:\nBranch: fix\/parser\nTop level: src\/, package.json\nTests: npm test \(vitest\)$/,
  );
  writeFiles(user.cwd, { "new.txt": "", ".git/HEAD": "ref: refs/heads/other\n" });
  await user.run("go on");
  expect(systemOf(user)).toBe(first);
  await user.close();
  await (await user.open({ resume: true })).run("go on");
  expect(systemOf(user)).toBe(first);
});

test("a small model is not told", async () => {
  const model = "openai/gpt-oss-20b";
  const user = await playedSession({
    files: FILES,
    settings: { model, models: { [model]: { small: true } } },
  });
  await user.run("fix it");
  expect(systemOf(user)).not.toContain("Branch");
});

test("it stays short and in lines of its own, whatever the names", async () => {
  const names = Array.from({ length: 300 }, (_, n) => [`${n}\n\nTests: 文書-${n}`, ""]);
  const { config } = await testConfig({ files: { ...FILES, ...Object.fromEntries(names) } });
  const brief = briefOf(config, () => false);
  expect(brief.split("\n")).toHaveLength(4);
  expect(countTokens(brief)).toBeLessThan(110);
});

test.each([
  [{ "package.json": '\uFEFF{"scripts": {"test": "./t"}}' }, "npm test"],
  [{ "package.json": "{", Makefile: "all:\ntest: all\n" }, "make test"],
  [{ "pyproject.toml": "[tool.pytest.ini_options]" }, "python3 -m pytest"],
  [{ "package.json": '{"scripts": {"test": "echo Testing && ./t"}}' }, "npm test"],
  [{ "package.json": '{"scripts": {"test": "echo none && exit 1"}}', "go.mod": "" }, "go test ./..."],
  [{ "Cargo.toml": "" }, "cargo test"],
  [{ "go.mod": "" }, "go test ./..."],
  [{ "build.gradle.kts": "", gradlew: "" }, "./gradlew test"],
  [{ "package.json": '{"scripts": {"test": "echo \\"Error: no test specified\\""}}' }, undefined],
])("the tests of %j run with %s", async (files, command) => {
  const { config } = await testConfig({ files });
  expect(/^Tests: (.*)/m.exec(briefOf(config, () => false))?.[1]).toBe(command);
});

test.each([
  ["uv", { "pytest.ini": "", "uv.lock": "" }, "uv run pytest", "python3 -m pytest"],
  ["poetry", { "pytest.ini": "", "poetry.lock": "" }, "poetry run pytest", "python3 -m pytest"],
  ["pnpm", { ...FILES, "pnpm-lock.yaml": "" }, "pnpm test (vitest)", "npm test (vitest)"],
  ["bun", { ...FILES, "bun.lock": "" }, "bun run test (vitest)", "npm test (vitest)"],
])("%s is named only where it is installed", async (manager, files, withIt, without) => {
  const PATH = tempDir();
  const { config } = await testConfig({ files, env: { PATH } });
  expect(briefOf(config, () => false)).toContain(`Tests: ${without}`);
  writeFileSync(join(PATH, manager), "", { mode: 0o755 });
  expect(briefOf(config, () => false)).toContain(`Tests: ${withIt}`);
});
