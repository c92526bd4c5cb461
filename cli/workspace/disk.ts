import * as fs from "node:fs";
import { dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { codeOf } from "../../shared/errors.ts";
import { FileChanged, type Workspace } from "../../shared/files/workspace.ts";
import { followLinks, isInside, lookAlike } from "../system/file-tree.ts";
import {
  commit,
  explainDiskError,
  ifExists,
  makeDurableFolder,
  removeFile,
  syncFolder,
  withFile,
} from "../system/files.ts";

const MOST_GUESSED_DEPTH = 20;
/** Node can make these on Windows, but other programs there take them for a device, a stream or another name. */
const NOT_A_WINDOWS_NAME = /(?:^|\/)(?:con|prn|aux|nul|com\d|lpt\d)(?:\/|$)|[:*?"<>|]|[. ](?:\/|$)/i;

/** The files under `cwd`. No path leaves it, through a symbolic link or otherwise. */
export function diskWorkspace(cwd: string, platform = process.platform): Workspace {
  function locate(path: string): { full: string; inside: string } {
    if (path.includes("\0")) throw new Error("A path cannot hold a NUL character.");
    const root = fs.realpathSync.native(cwd);
    const full = followLinks(resolve(root, path));
    if (!isInside(root, full) || /^~[\\/]/.test(path))
      throw new Error(`${path} is outside the working folder. ${adviceFor(path, root)}`);
    return { full, inside: relative(root, full).split(sep).join("/") || "." };
  }

  return {
    resolve: async (path) => locate(path).inside,

    stream: (path) => fs.createReadStream(locate(path).full, { highWaterMark: 2 ** 20 }),

    lookAlike(path) {
      const { full } = locate(path);
      const found = lookAlike(full);
      if (!found || found === full) return undefined;
      return relative(fs.realpathSync.native(cwd), found).split(sep).join("/");
    },

    async read(path, maxBytes = Number.POSITIVE_INFINITY) {
      const { full } = locate(path);
      const stats = statFile(full, path);
      if (!stats) return undefined;
      if (stats.size <= maxBytes) return fs.readFileSync(full);
      return withFile(full, "r", (file) => {
        const start = Buffer.alloc(Math.floor(maxBytes));
        return start.subarray(0, fs.readSync(file, start));
      });
    },

    async write(path, bytes, expected, like) {
      const { full, inside } = locate(path);
      const existing = statFile(full, path);
      if (platform === "win32" && NOT_A_WINDOWS_NAME.test(inside))
        throw new Error(`${path} is not a name that Windows allows. Choose another.`);
      // A rename would replace a read-only file without complaint.
      if (existing && !(existing.mode & 0o222)) throw new Error(`${path} is read-only.`);
      makeFolderFor(full, path);
      try {
        const isWritten = commit(
          full,
          (draft) =>
            createLike(draft, bytes, existing ?? (like ? statFile(locate(like).full, like) : undefined)),
          () => holds(full, expected),
        );
        if (!isWritten) throw new FileChanged(path);
      } catch (error) {
        if (error instanceof FileChanged) throw error;
        throw new Error(`${path} was not changed: ${explainDiskError(error)}`, { cause: error });
      }
      syncFolder(dirname(full));
    },

    async remove(path, expected) {
      const { full } = locate(path);
      const existing = statFile(full, path);
      if (!holds(full, expected)) throw new FileChanged(path);
      if (!existing) return;
      removeFile(full);
      syncFolder(dirname(full));
    },
  };
}

function holds(full: string, expected: Uint8Array | null | undefined): boolean {
  return expected === undefined || sameBytes(ifExists(() => fs.readFileSync(full)) ?? null, expected);
}

export function sameBytes(a: Uint8Array | null, b: Uint8Array | null): boolean {
  return a && b ? Buffer.compare(a, b) === 0 : a === b;
}

/** Models make up a folder for the project, such as /workspace. The end of such a path is often right. */
function adviceFor(path: string, root: string): string {
  const names = isAbsolute(path) ? resolve(path).split(sep).slice(1).slice(-MOST_GUESSED_DEPTH) : [];
  const meant = names
    .map((_, at) => names.slice(at).join("/"))
    .find((end) => ifExists(() => fs.statSync(join(root, end)))?.isFile());
  return meant ? `Did you mean ${meant}?` : "Use a relative path inside it.";
}

/** Refuses anything but a regular file: reading a pipe or a device might never end. */
function statFile(full: string, path: string): fs.Stats | undefined {
  const stats = ifExists(() => fs.statSync(full));
  if (stats?.isDirectory()) throw new Error(`${path} is a folder. List it with glob.`);
  if (stats && !stats.isFile()) throw new Error(`${path} is not a regular file.`);
  return stats;
}

function makeFolderFor(full: string, path: string): void {
  try {
    makeDurableFolder(dirname(full));
    fs.statSync(join(dirname(full), sep));
  } catch (error) {
    if (codeOf(error) !== "EEXIST" && codeOf(error) !== "ENOTDIR") throw error;
    throw new Error(`${path} cannot be made, because one of its folders is a file.`);
  }
}

/** Makes a new file with another's owner and mode, or with `mode`, and returns once it is on disk. */
export function createLike(path: string, bytes: Uint8Array, other?: fs.Stats, mode = other?.mode): void {
  const fill = (file: number) => {
    if (other) copyOwner(other, file);
    if (mode !== undefined) fs.fchmodSync(file, mode & 0o7777);
    fs.writeFileSync(file, bytes);
    fs.fsyncSync(file);
  };
  withFile(path, "wx", fill, mode === undefined ? 0o666 : 0o600);
}

function copyOwner({ uid, gid }: fs.Stats, file: number): void {
  try {
    fs.fchownSync(file, uid, gid);
  } catch (error) {
    // Only root may give a file away, and only to a user that its container knows. Some disks have no owners.
    if (!/^(?:EPERM|EINVAL|ENOTSUP)$/.test(codeOf(error) ?? "")) throw error;
  }
}
