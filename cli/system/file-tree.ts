// Where a path lies in the tree of files. All paths here are absolute.
import { existsSync, lstatSync, readdirSync, readlinkSync, realpathSync } from "node:fs";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { ifExists } from "./files.ts";

const MAX_LINKS = 40;
/** With no `.`, `..` or empty name in it. */
const IS_TIDY = /^(?:\/(?!\.\.?(?:\/|$))[^/]+)+$/;

/** By name alone: links are not followed. A folder is inside itself. */
export function isInside(folder: string, path: string): boolean {
  // The sandbox asks this thousands of times, of paths that need no tidying.
  if (sep === "/" && IS_TIDY.test(folder) && IS_TIDY.test(path)) return `${path}/`.startsWith(`${folder}/`);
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

/** `top`, each folder between, and `folder`, which lies inside it. */
export function foldersDownTo(folder: string, top: string): string[] {
  return folder === top || dirname(folder) === folder
    ? [folder]
    : [...foldersDownTo(dirname(folder), top), folder];
}

/** What stays of a name for someone who cannot see which space, accent, dash or quote it has. */
function asItLooks(name: string): string {
  return name
    .normalize("NFKC")
    .replace(/[\s\p{Cf}]/gu, "")
    .replace(/\p{Pd}/gu, "-")
    .replace(/[‘’]/g, "'")
    .replace(/[“”]/g, '"');
}

/** The one existing path that differs from this one only in such ways. */
export function lookAlike(path: string): string | undefined {
  if (existsSync(path)) return path;
  const folder = dirname(path) === path ? undefined : lookAlike(dirname(path));
  if (!folder) return undefined;
  const wanted = asItLooks(basename(path));
  const [only, another] =
    ifExists(() => readdirSync(folder))?.filter((name) => asItLooks(name) === wanted) ?? [];
  return only && !another && existsSync(join(folder, only)) ? join(folder, only) : undefined;
}
