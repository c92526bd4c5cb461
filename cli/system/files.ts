import { randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { basename, dirname, join } from "node:path";
import { codeOf, messageOf, UsageError } from "../../shared/errors.ts";
import { sha256 } from "./sha256.ts";

/** A file's time may lag the clock by this much. */
export const CLOCK_SLACK_MS = 2000;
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

const DISK_FAULTS: Record<string, string> = {
  ENOSPC: "the disk is full. Free some space and try again.",
  EDQUOT: "your disk quota is used up. Free some space and try again.",
  EROFS: "the disk is read-only.",
  EIO: "the disk reported an error.",
};

/** Why a file could not be written, as the end of a sentence. */
export function explainDiskError(error: unknown): string {
  return DISK_FAULTS[codeOf(error) ?? ""] ?? messageOf(error);
}

/** Text that a person wrote, without its BOM. `what` names it, should it be in another encoding. */
export function decodeUtf8(bytes: Uint8Array, what: string): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new UsageError(`${what} is not UTF-8. Save it as UTF-8, or convert it with iconv.`);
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

/** Like `makeFolder`, for a folder whose files must outlive a power cut. */
export function makeDurableFolder(path: string, mode?: number): void {
  if (fs.existsSync(path)) return;
  makeDurableFolder(dirname(path), mode);
  makeFolder(path, mode);
  syncFolder(dirname(path));
}

export function withFile<T>(path: string, flags: string | number, use: (fd: number) => T, mode = 0o600): T {
  const fd = fs.openSync(path, flags, mode);
  try {
    return use(fd);
  } finally {
    fs.closeSync(fd);
  }
}

/** Puts a folder's names on disk. Windows and some network disks have no such call, and need none. */
export function syncFolder(path: string): void {
  try {
    withFile(path, "r", fs.fsyncSync);
  } catch (error) {
    if (!/^(?:EISDIR|EPERM|EACCES|EINVAL|ENOTSUP)$/.test(codeOf(error) ?? "")) throw error;
  }
}

/** Makes a new file that only the user may read, and returns once its bytes are on disk. */
export function createDurably(path: string, content: string | Uint8Array): void {
  withFile(path, "wx", (fd) => {
    fs.writeFileSync(fd, content);
    fs.fsyncSync(fd);
  });
}

/**
 * Replaces one of polycode's own files, which only the user may read. A reader sees the old or the new, never a
 * part, and a power cut loses neither. False if `isCurrent` refused.
 */
export function writePrivate(path: string, content: string | Uint8Array, isCurrent = () => true): boolean {
  makeDurableFolder(dirname(path), 0o700);
  const isWritten = commit(path, (draft) => createDurably(draft, content), isCurrent);
  syncFolder(dirname(path));
  return isWritten;
}

/** Like `writePrivate`, without waiting for the disk, for a file that may be lost. */
export function writeCache(path: string, content: string): void {
  makeFolder(dirname(path), 0o700);
  commit(path, (draft) => fs.writeFileSync(draft, content, { mode: 0o600 }));
}

/**
 * Compare-and-swap for files: `prepare` makes a draft, which becomes `target` only if `isCurrent` holds and no other
 * commit to the same `subject` comes between that check and the rename.
 *
 * It takes no lock, so a writer that is suspended or dead holds up nobody. Instead each writer removes the drafts of
 * its rivals before it checks. A rival that had already checked then has nothing to rename, and starts again.
 */
export function commit(
  target: string,
  prepare: (draft: string) => void,
  isCurrent = () => true,
  subject = target,
): boolean {
  const folder = dirname(subject);
  const prefix = draftPrefix(subject);
  for (let attempt = 1; ; attempt++) {
    const draft = draftOf(subject, randomUUID());
    try {
      prepare(draft);
      for (const name of fs.readdirSync(folder))
        if (name.startsWith(prefix) && name !== basename(draft)) removeFile(join(folder, name));
      if (!isCurrent()) {
        removeFile(draft);
        return false;
      }
      try {
        renameOver(draft, target);
        return true;
      } catch (error) {
        if (codeOf(error) !== "ENOENT" || !fs.existsSync(dirname(target))) throw error;
      }
    } catch (error) {
      removeFile(draft);
      throw error;
    }
    // Two writers may have removed each other's drafts.
    sleepSync(Math.random() * Math.min(attempt, 10));
  }
}

const draftPrefix = (path: string) => `.polycode-${sha256(basename(path)).slice(0, 12)}-`;

/** Where a file's next content is put together, beside it. */
export function draftOf(path: string, id: string): string {
  return join(dirname(path), `${draftPrefix(path)}${id}.tmp`);
}

export function isDraft(name: string): boolean {
  return name.startsWith(".polycode-") && name.endsWith(".tmp");
}

export function removeFile(path: string): void {
  ifExists(() => fs.unlinkSync(path));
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
