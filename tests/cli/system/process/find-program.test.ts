import { chmodSync } from "node:fs";
import { join, relative } from "node:path";
import { expect, test } from "vitest";
import { findProgram } from "../../../../cli/system/process/find-program.ts";
import { tempDir, writeFiles } from "../../../support/machine.ts";

function folderWith(...programs) {
  const folder = tempDir();
  for (const name of programs) {
    writeFiles(folder, { [name]: "" });
    chmodSync(join(folder, name), 0o755);
  }
  return folder;
}

test("Windows gets npm's batch file, not the shell script beside it, however PATH is spelled", () => {
  const Path = folderWith("npx", "npx.cmd");
  for (const name of ["npx", "npx.cmd"])
    expect(findProgram(name, { Path }, "win32")).toBe(join(Path, "npx.cmd"));
  expect(findProgram("npx", { PATH: Path }, "darwin")).toBe(join(Path, "npx"));
});

test("a relative entry of PATH is passed over", () => {
  expect(findProgram("git", { PATH: relative(".", folderWith("git")) }, "linux")).toBeUndefined();
});
