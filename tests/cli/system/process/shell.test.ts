import { writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { expect, test } from "vitest";
import { findShell } from "../../../../cli/system/process/shell.ts";
import { tempDir } from "../../../support/machine.ts";

const WINDOWS = { Path: "C:\\Windows\\System32;D:\\Git\\cmd", SystemRoot: "C:\\Windows" };
const gitBash = findShell(WINDOWS, "win32", (path) =>
  /^(D:\\Git\\bin|C:\\Windows\\System32)\\bash.exe$/.test(path),
);

test("on Windows it takes Git's bash, never WSL's, and else PowerShell", () => {
  expect([gitBash.name, ...gitBash.argv("ls")]).toEqual(["Git Bash", "D:\\Git\\bin\\bash.exe", "-c", "ls"]);
  const powershell = findShell(WINDOWS, "win32", () => false);
  expect(powershell.name).toBe("PowerShell");
  expect(powershell.argv("dir 2>nul").at(-1)).toMatch(/dir 2>\$null$/);
});

test.each([
  ["echo hi 2>nul", "echo hi 2>/dev/null"],
  ["a > NUL && b >>nul;", "a > /dev/null && b >>/dev/null;"],
  ["echo '2>nul' \">nul\" >null >nul.txt", "echo '2>nul' \">nul\" >null >nul.txt"],
])("Git Bash runs %s without making a file named nul", (command, expected) => {
  expect(gitBash.argv(command).at(-1)).toBe(expected);
});

test("elsewhere it takes bash, though not from the project, and else sh", () => {
  const folder = tempDir();
  writeFileSync(join(folder, "bash"), "", { mode: 0o755 });
  const shellIn = (PATH) => findShell({ PATH }, "linux", () => false).argv("ls")[0];
  expect([shellIn(folder), shellIn(relative(".", folder))]).toEqual([join(folder, "bash"), "/bin/sh"]);
});
