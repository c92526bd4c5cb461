import { randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { dirname } from "node:path";
import { codeOf } from "../../shared/errors.ts";

const RENAME_ATTEMPTS = 20;
const RENAME_PAUSE_MS = 50;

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

/** Makes a folder and those above it. Node's `recursive` never returns where a parent refuses children, as /proc does. */
export function makeFolder(path: string, mode?: number): void {
  const isFolder = () => ifExists(() => fs.statSync(path, { throwIfNoEntry: false }))?.isDirectory();
  if (isFolder()) return;
  const parent = dirname(path);
  if (parent !== path && !fs.existsSync(parent)) makeFolder(parent, mode);
  try {
    fs.mkdirSync(path, { mode });
  } catch (error) {
    // Another process may have made it meanwhile.
    if (!isFolder()) throw error;
  }
}

/** Replaces one of polycode's own files, which only the user may read. A reader sees the old or the new, never a part. */
export function writePrivate(path: string, content: string | Uint8Array): void {
  makeFolder(dirname(path), 0o700);
  const temporary = `${path}.${randomUUID()}.tmp`;
  try {
    fs.writeFileSync(temporary, content, { mode: 0o600, flag: "wx" });
    renameOver(temporary, path);
  } catch (error) {
    fs.rmSync(temporary, { force: true });
    throw error;
  }
}

/** Windows refuses to replace a file while a reader, an indexer or a virus scanner has it open, so this waits a second. */
export function renameOver(
  from: string,
  to: string,
  platform = process.platform,
  rename = fs.renameSync,
): void {
  for (let attempt = 1; ; attempt++) {
    try {
      rename(from, to);
      return;
    } catch (error) {
      const mayPass = platform === "win32" && /^(?:EPERM|EACCES|EBUSY)$/.test(codeOf(error) ?? "");
      if (!mayPass || attempt === RENAME_ATTEMPTS) throw error;
      sleepSync(RENAME_PAUSE_MS);
    }
  }
}

export function sleepSync(ms: number): void {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
}
