/** The files that an agent may touch: a folder on disk, or a map in a browser. */
export interface Workspace {
  /** The path relative to the root, with forward slashes and links resolved. Throws if it leaves the root. */
  resolve(path: string): Promise<string>;
  /** Undefined when there is no such file. It may stop after `maxBytes`, to spare memory. */
  read(path: string, maxBytes?: number): Promise<Uint8Array | undefined>;
  /** Atomic. Creates folders, and keeps an existing file's mode. */
  write(path: string, bytes: Uint8Array): Promise<void>;
}
