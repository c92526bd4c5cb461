// What a path holds, and copies of that in packs. A pack is one file of copies laid end to end, so that any number
// of them costs one wait for the disk.
import { randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { ifExists, makeDurableFolder, removeFile, syncFolder, withFile } from "../system/files.ts";
import { sha256 } from "../system/sha256.ts";

export const MAX_COPY_BYTES = 100 * 2 ** 20;
/** In place of the hash of what was too large to read, could not be read, or is an ignored folder. */
export const UNKNOWN = "?";

/** A pack's path from polycode's `undo/<project>` folder, an offset in it and a length. */
export type Span = [pack: string, offset: number, length: number];

export interface Entry {
  kind: "file" | "link" | "folder";
  /** The SHA-256 of a file's bytes or a link's target. Empty for a folder. */
  hash: string;
  /** Absent where it is not known, and so not compared. */
  mode?: number;
  copy?: Span;
}

/** Null is nothing at that path. */
export type FileState = Entry | null;

export interface Found {
  state: FileState;
  bytes?: Uint8Array;
}

export function fileOf(bytes: Uint8Array): Entry {
  return { kind: "file", hash: sha256(bytes) };
}

export interface Change {
  /** From the working folder, with forward slashes. */
  path: string;
  before: FileState;
  after: FileState;
  /** Someone else may have had a part in the difference. */
  isShared?: boolean;
  isIgnored?: boolean;
}

export function sameContent(a: FileState, b: FileState): boolean {
  return a?.kind === b?.kind && a?.hash === b?.hash;
}

export function sameState(a: FileState, b: FileState): boolean {
  return sameContent(a, b) && (a?.mode === undefined || b?.mode === undefined || a.mode === b.mode);
}

/** Folders come and go with their files, and are not worth naming. */
export function isAboutFile({ before, after }: Change): boolean {
  return [before, after].some((state) => state && (state.kind !== "folder" || state.hash === UNKNOWN));
}

/** Undefined for a device, a pipe or a socket. */
export function kindOf(stats: fs.Stats): Entry["kind"] | undefined {
  if (stats.isFile()) return "file";
  if (stats.isDirectory()) return "folder";
  return stats.isSymbolicLink() ? "link" : undefined;
}

export function modeOf(stats: fs.Stats): number | undefined {
  return stats.isSymbolicLink() ? undefined : stats.mode & 0o7777;
}

/** Never follows a link, and never waits on a pipe that has just taken a file's place. */
export function contentOf(full: string, kind: "file" | "link"): Buffer {
  const { O_RDONLY, O_NOFOLLOW, O_NONBLOCK } = fs.constants;
  return kind === "link"
    ? fs.readlinkSync(full, "buffer")
    : withFile(full, O_RDONLY | O_NOFOLLOW | O_NONBLOCK, (fd) => fs.readFileSync(fd));
}

/** The first folder on the way to a path that is there but is no folder, such as a link to one. */
export function obstacleTo(cwd: string, path: string): string | undefined {
  for (let end = path.indexOf("/"); end >= 0; end = path.indexOf("/", end + 1)) {
    const stats = fs.lstatSync(join(cwd, path.slice(0, end)), { throwIfNoEntry: false });
    if (!stats?.isDirectory()) return stats && path.slice(0, end);
  }
  return undefined;
}

/** What is at a path now. Nothing is behind a link. */
export function readState(cwd: string, path: string): Found {
  const full = join(cwd, path);
  const stats = obstacleTo(cwd, path) ? undefined : fs.lstatSync(full, { throwIfNoEntry: false });
  if (!stats) return { state: null };
  const [kind, mode] = [kindOf(stats), modeOf(stats)];
  if (kind === "folder") return { state: { kind, hash: "", mode } };
  if (!kind || stats.size > MAX_COPY_BYTES) return { state: { kind: "file", hash: UNKNOWN, mode } };
  const bytes = contentOf(full, kind);
  return { state: { kind, hash: sha256(bytes), mode }, bytes };
}

/** Writes one new pack, which is made when it gets its first copy. */
export class Pack {
  size = 0;
  readonly #name: string;
  #fd?: number;

  constructor(
    private readonly store: string,
    folder: string,
  ) {
    this.#name = `${folder}/${randomUUID()}.pack`;
  }

  add(bytes: Uint8Array): Span {
    const path = join(this.store, this.#name);
    if (this.#fd === undefined) makeDurableFolder(dirname(path), 0o700);
    this.#fd ??= fs.openSync(path, "wx", 0o600);
    fs.writeFileSync(this.#fd, bytes);
    this.size += bytes.length;
    return [this.#name, this.size - bytes.length, bytes.length];
  }

  /** Resolves to what `use` returns once all its copies are on disk. If that fails, the pack is removed. */
  async fill<T>(use: (pack: Pack) => T | Promise<T>): Promise<T> {
    const path = join(this.store, this.#name);
    try {
      const result = await use(this);
      if (this.#fd === undefined) return result;
      fs.fsyncSync(this.#fd);
      syncFolder(dirname(path));
      return result;
    } catch (error) {
      removeFile(path);
      throw error;
    } finally {
      if (this.#fd !== undefined) fs.closeSync(this.#fd);
    }
  }
}

export function readSpan(store: string, [pack, offset, length]: Span): Buffer | undefined {
  const bytes = Buffer.alloc(length);
  const read = (fd: number) => fs.readSync(fd, bytes, 0, length, offset);
  return ifExists(() => withFile(join(store, pack), "r", read)) === length ? bytes : undefined;
}

/** Undefined when there is no copy, or it is damaged. */
export function readCopy(store: string, { copy, hash }: Entry): Buffer | undefined {
  const bytes = copy && readSpan(store, copy);
  return bytes && sha256(bytes) === hash ? bytes : undefined;
}
