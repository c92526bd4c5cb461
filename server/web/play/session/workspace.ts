import type { Workspace } from "../../../../shared/files/workspace.ts";

export type Files = ReadonlyMap<string, Uint8Array>;

const MAX_FILES = 500;
const MAX_BYTES = 50_000_000;
const MAX_PATH_CHARS = 240;

/** These paths end up in a zip, so none may lead out of the folder that it is unpacked in, or plant a git hook. */
function normalise(path: string): string {
  const outside = () => new Error(`${path} is outside the working folder. Use a relative path inside it.`);
  const parts: string[] = [];
  for (const part of path.split(/[\\/]/)) {
    if (part === ".." && !parts.pop()) throw outside();
    if (!/^\.{0,2}$/.test(part)) parts.push(part);
  }
  if (/^[\\/]/.test(path) || /^(~$|[a-z]:)/i.test(parts[0] ?? "")) throw outside();
  if (path.length > MAX_PATH_CHARS || /[\p{Cc}\p{Bidi_Control}]/u.test(path))
    throw new Error(`A path has at most ${MAX_PATH_CHARS} characters, all of them printable.`);
  if (parts.some((part) => part.toLowerCase() === ".git")) throw new Error("There is no git folder here.");
  return parts.join("/") || ".";
}

export function checkRoom(files: number, bytes: number): void {
  if (files > MAX_FILES || bytes > MAX_BYTES)
    throw new Error(`The workspace is full: it holds ${MAX_FILES} files and ${MAX_BYTES / 1e6} MB.`);
}

export class MemoryWorkspace implements Workspace {
  /** Each write replaces the map, so that a view can tell by identity that something changed. */
  constructor(public files: Files = new Map()) {}

  async resolve(path: string): Promise<string> {
    return normalise(path);
  }

  async read(path: string): Promise<Uint8Array | undefined> {
    return this.files.get(this.#fileAt(path));
  }

  async write(path: string, bytes: Uint8Array): Promise<void> {
    this.#put(path, bytes);
  }

  /** Keeps a file that the user brought, and returns its path: `logo-2.png` if `logo.png` is taken. */
  add(name: string, bytes: Uint8Array): string {
    const wanted = normalise(name);
    let path = wanted;
    for (let number = 2; this.files.has(path); number++)
      path = wanted.replace(/(?<=.)(\.[^./]*)?$/, `-${number}$1`);
    this.#put(path, bytes);
    return path;
  }

  #put(path: string, bytes: Uint8Array): void {
    const files = new Map(this.files).set(this.#fileAt(path), bytes);
    const size = [...files.values()].reduce((sum, file) => sum + file.length, 0);
    checkRoom(files.size, size);
    this.files = files;
  }

  async remove(path: string): Promise<void> {
    const files = new Map(this.files);
    files.delete(this.#fileAt(path));
    this.files = files;
  }

  #fileAt(given: string): string {
    const path = normalise(given);
    const paths = [...this.files.keys()];
    if (path === "." || paths.some((other) => other.startsWith(`${path}/`)))
      throw new Error(`${given} is a folder. List it with glob.`);
    const inTheWay = paths.find((other) => path.startsWith(`${other}/`));
    if (inTheWay) throw new Error(`${inTheWay} is a file, not a folder.`);
    return path;
  }
}
