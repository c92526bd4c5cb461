import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { expect, test } from "vitest";
import { tempDir, writeFiles } from "../support/machine.ts";

const BIOME = resolve("node_modules/@biomejs/biome/bin/biome");

const CIRCLE = "lint/suspicious/noImportCycles";
const UPWARDS = "lint/style/noRestrictedImports";

/** Each file, the file whose type it imports, and the rule that this breaks. */
const IMPORTS = [
  ["cli/config/a.ts", "./b.ts", CIRCLE],
  ["cli/config/b.ts", "./a.ts", CIRCLE],
  ["cli/frontends/repl/up.ts", "../../commands/leaf.ts", UPWARDS],
  ["cli/session/up.ts", "../frontends/leaf.ts", UPWARDS],
  ["cli/tools/up.ts", "../session/leaf.ts", UPWARDS],
  ["shared/up.ts", "../cli/session/leaf.ts", UPWARDS],
  ["server/up.ts", "../cli/session/leaf.ts", UPWARDS],
  ["cli/commands/down.ts", "../frontends/leaf.ts"],
  ["cli/frontends/down.ts", "../session/leaf.ts"],
];

test("the lint catches circles and upward imports, of types too", () => {
  const cwd = tempDir();
  const { $schema, vcs, ...rules } = JSON.parse(readFileSync("biome.json", "utf8"));
  const importer = (from) => `import type { T as Other } from "${from}";\nexport type T = Other[];\n`;
  const leaves = ["commands", "frontends", "session"].map((name) => [
    `cli/${name}/leaf.ts`,
    "export type T = 1;",
  ]);
  writeFiles(cwd, {
    "biome.json": JSON.stringify(rules),
    ...Object.fromEntries([...leaves, ...IMPORTS.map(([file, from]) => [file, importer(from)])]),
  });
  const { stdout } = spawnSync(process.execPath, [BIOME, "lint", "--reporter=json"], {
    cwd,
    encoding: "utf8",
  });
  const found = JSON.parse(stdout).diagnostics.map(({ location, category }) => [location.path, category]);
  expect(found.sort()).toEqual(IMPORTS.flatMap(([file, , rule]) => (rule ? [[file, rule]] : [])).sort());
});
