/** The files that an agent may touch: a folder on disk, or a map in a browser. */
export interface Workspace {
  /** The path relative to the root, with forward slashes and links resolved. Throws if it leaves the root. */
  resolve(path: string): Promise<string>;
  /** Undefined when there is no such file. It may stop after `maxBytes`, to spare memory. */
  read(path: string, maxBytes?: number): Promise<Uint8Array | undefined>;
  /** The bytes of a file that may be too large to hold. */
  stream?(path: string): AsyncIterable<Uint8Array>;
  /** The one path that differs from a missing one only in spacing or in characters that look the same. */
  lookAlike?(path: string): string | undefined;
  /**
   * Atomic. Creates folders, and keeps an existing file's mode. Where others may write too, it throws `FileChanged`
   * unless the file still holds `expected`, which is null for no file. A new file gets the mode of the one at `like`.
   */
  write(path: string, bytes: Uint8Array, expected?: Uint8Array | null, like?: string): Promise<void>;
  /** Removes a file, if there is one. `expected` is as for `write`. */
  remove(path: string, expected?: Uint8Array | null): Promise<void>;
}

/** Someone else wrote the file between a read and the write that was based on it. Nothing was written. */
export class FileChanged extends Error {
  override readonly name = "FileChanged";

  constructor(path: string) {
    super(`${path} has just been changed by someone else, so nothing was written. Read it again.`);
  }
}

/** Models put made-up folders before a real name. Told to create the file, they do. */
export async function noSuchFile(workspace: Workspace, path: string): Promise<Error> {
  const name = path.slice(path.lastIndexOf("/") + 1);
  const isAtRoot = await workspace.read(name, 0).catch(() => undefined);
  return new Error(
    `${path} does not exist. ${nearMiss(workspace, path) ?? (isAtRoot ? `Did you mean ${name}?` : "Find files with glob.")}`,
  );
}

/** Tells the model the real name of a path that it got nearly right, escaped so that it can be written back. */
export function nearMiss(workspace: Workspace, path: string): string | undefined {
  const real = workspace.lookAlike?.(path);
  if (!real) return undefined;
  const escaped = (unit: string) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return `Its real name, in JSON, is ${JSON.stringify(real).replace(/[^ -~]/g, escaped)}.`;
}
