// Where a path lies in the tree of files. All paths here are absolute.
import { existsSync, lstatSync, readlinkSync, realpathSync } from "node:fs";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { ifExists } from "./files.ts";

const MAX_LINKS = 40;

/** By name alone: links are not followed. A folder is inside itself. */
export function isInside(folder: string, path: string): boolean {
  const route = relative(folder, path);
  return route.split(sep)[0] !== ".." && !isAbsolute(route);
}

/** Like realpath, but also for a file yet to be made, and for a link that points at one. */
export function followLinks(path: string, links = 0): string {
  const real = ifExists(() => realpathSync.native(path));
  if (real) return real;
  if (dirname(path) === path) return path;
  const parent = followLinks(dirname(path), links);
  const entry = join(parent, basename(path));
  if (!ifExists(() => lstatSync(entry))?.isSymbolicLink()) return entry;
  if (links >= MAX_LINKS) throw new Error(`${path} is a loop of symbolic links.`);
  return followLinks(resolve(parent, readlinkSync(entry)), links + 1);
}

/** The nearest folder, at or above this one, that holds a `.git`. */
export function repositoryRoot(folder: string): string | undefined {
  if (existsSync(join(folder, ".git"))) return folder;
  return dirname(folder) === folder ? undefined : repositoryRoot(dirname(folder));
}
