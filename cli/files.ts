import { randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { dirname } from "node:path";
import { codeOf } from "../shared/errors.ts";

/** The result of a file operation, or undefined when the path does not exist. */
export function ifExists<T>(operation: () => T): T | undefined {
  try {
    return operation();
  } catch (error) {
    if (codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR") return undefined;
    throw error;
  }
}

/** A UTF-8 file's text without its BOM, or undefined when there is no such file. */
export function readText(path: string): string | undefined {
  return ifExists(() => new TextDecoder().decode(fs.readFileSync(path)));
}

/** Replaces one of polycode's own files, which only the user may read. A reader sees the old or the new, never a part. */
export function writePrivate(path: string, content: string | Uint8Array): void {
  fs.mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  const temporary = `${path}.${randomUUID()}.tmp`;
  try {
    fs.writeFileSync(temporary, content, { mode: 0o600, flag: "wx" });
    fs.renameSync(temporary, path);
  } catch (error) {
    fs.rmSync(temporary, { force: true });
    throw error;
  }
}
