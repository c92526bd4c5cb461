// What guarded files held before a command, and how one is put back.
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { ifExists } from "../../system/files.ts";
import { ifReadable } from "../../workspace/walk.ts";
import { realPath } from "../places.ts";

const MAX_BYTES = 10_000_000;
const INERT = /\.(?:sample|refused)$/;

/** A file's bytes or a link's target. What cannot be read has its time instead, and a mode of 0. */
export interface Content {
  bytes: Buffer;
  mode: number;
}

export function isFile({ mode }: Content): boolean {
  return (mode & fs.constants.S_IFMT) === fs.constants.S_IFREG;
}

/** Of these files, and of all that is in these folders. */
export function contentsOf(paths: string[]): Map<string, Content> {
  return new Map(paths.flatMap(entriesAt));
}

function entriesAt(path: string): [string, Content][] {
  const stats = INERT.test(path) ? undefined : ifReadable(() => fs.lstatSync(path));
  if (!stats) return [];
  const names = stats.isDirectory() && ifReadable(() => fs.readdirSync(path));
  if (names) return names.flatMap((name) => entriesAt(join(path, name)));
  const bytes = stats.isSymbolicLink()
    ? fs.readlinkSync(path, "buffer")
    : stats.isFile() && stats.size <= MAX_BYTES && ifReadable(() => fs.readFileSync(path));
  return [
    [path, bytes ? { bytes, mode: stats.mode } : { bytes: Buffer.from(String(stats.ctimeMs)), mode: 0 }],
  ];
}

/** The changed file is kept beside the old one, since it may have been the user who changed it. */
export function putBack(path: string, old: Content | undefined): string {
  // A folder on the way may have become a link, which must not be written through.
  let changed = path;
  while (realPath(dirname(changed)) !== dirname(changed)) changed = dirname(changed);
  if (old?.mode === 0) return path;
  fs.rmSync(`${changed}.refused`, { recursive: true, force: true });
  ifExists(() => fs.renameSync(changed, `${changed}.refused`));
  if (!old) return path;
  fs.mkdirSync(dirname(path), { recursive: true });
  if ((old.mode & fs.constants.S_IFMT) === fs.constants.S_IFLNK) fs.symlinkSync(old.bytes, path);
  else fs.writeFileSync(path, old.bytes, { mode: old.mode, flag: "wx" });
  return path;
}
