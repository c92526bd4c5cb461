// `install` or `uninstall`: a `polycode-dev` command that runs this working copy's build.
import { chmodSync, lstatSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

const NAME = "polycode-dev";
const MARK = "Made by polycode's npm run dev:install.";
const WINDOWS = process.platform === "win32";

const { POLYCODE_DEV_BIN_DIR, INIT_CWD = ".", PATH = "" } = process.env;
const folder = resolve(INIT_CWD, POLYCODE_DEV_BIN_DIR || join(homedir(), ".local", "bin"));
const shim = join(folder, WINDOWS ? `${NAME}.cmd` : NAME);
const program = fileURLToPath(new URL("../../dist/polycode.cjs", import.meta.url));

const script = WINDOWS
  ? `@echo off\r\nrem ${MARK}\r\nsetlocal\r\nset POLYCODE_PROG_NAME=${NAME}\r\nnode "${program.replaceAll("%", "%%")}" %*\r\n`
  : `#!/bin/sh\n# ${MARK}\nexport POLYCODE_PROG_NAME=${NAME}\nexec node '${program.replaceAll("'", "'\\''")}' "$@"\n`;

const existing = lstatSync(shim, { throwIfNoEntry: false });
if (existing && !(existing.isFile() && readFileSync(shim, "utf8").includes(MARK))) {
  console.error(
    `${shim} was not made by dev:install, so it is left alone. Move it, or set POLYCODE_DEV_BIN_DIR.`,
  );
  process.exitCode = 1;
} else if (process.argv[2] === "uninstall") {
  rmSync(shim, { force: true });
  console.log(existing ? `Removed ${shim}.` : `There is no ${shim}.`);
} else {
  mkdirSync(folder, { recursive: true });
  writeFileSync(shim, script);
  chmodSync(shim, 0o755);
  console.log(`${shim} runs ${program}. After a change, run: npm run build`);
  if (!PATH.split(delimiter).some((entry) => resolve(entry) === folder))
    console.log(`Add ${folder} to your PATH.`);
}
