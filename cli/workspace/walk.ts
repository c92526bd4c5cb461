// Finds the folders of a project that differ from a snapshot, by their files' times and sizes alone.
import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { join, relative, sep } from "node:path";
import ignore, { type Ignore } from "ignore";
import { codeOf } from "../../shared/errors.ts";
import { isDraft, readText } from "../system/files.ts";

/** Ignored even where no .gitignore says so. */
const NEVER_SOURCE = "node_modules/\n.venv/\n__pycache__/";

/** A folder's path is empty for the top one, and otherwise ends in a slash. */
export interface Folder {
  path: string;
  /** Changes whenever anything directly in it does. */
  digest: string;
  items: { name: string; stats: fs.Stats; isLeftOut: boolean }[];
  ignores(name: string): boolean;
}

export interface WalkOptions {
  top: string;
  /** polycode's own folder, which may lie inside the project. */
  home: string;
  /** Whether to enter a folder. Undefined leaves it to the ignore files. */
  enters(path: string, stats: fs.Stats): boolean | undefined;
}

/** Yields every folder that is not ignored, each before those in it. Nested repositories are entered, but no `.git`. */
export function* walk({ top, home, enters }: WalkOptions): Generator<Folder> {
  const waiting = [{ path: "", rules: baseRules(top) }];
  for (let next = waiting.pop(); next; next = waiting.pop()) {
    const { path } = next;
    const base = join(top, path, sep);
    const names = ifReadable(() => fs.readdirSync(base));
    if (!names) continue;
    const rules = names.includes(".gitignore") ? [...rulesIn(base, path), ...next.rules] : next.rules;
    const ignores = (name: string) => isIgnored(rules, path + name);
    const items: Folder["items"] = [];
    for (const name of names) {
      const stats =
        name === ".git" || isDraft(name) ? undefined : ifReadable(() => fs.lstatSync(base + name));
      if (!stats) continue;
      const inner = `${path}${name}/`;
      const isLeftOut =
        stats.isDirectory() && (base + name === home || !(enters(inner, stats) ?? !ignores(`${name}/`)));
      if (stats.isDirectory() && !isLeftOut) waiting.push({ path: inner, rules });
      items.push({ name, stats, isLeftOut });
    }
    yield { path, digest: digestOf(items), items, ignores };
  }
}

/** Undefined for what has just gone, or is not ours to read. */
export function ifReadable<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (/^(?:ENOENT|ENOTDIR|EISDIR|EACCES|EPERM|EBUSY|ELOOP|ENAMETOOLONG)$/.test(codeOf(error) ?? ""))
      return undefined;
    throw error;
  }
}

function digestOf(items: Folder["items"]): string {
  const numbers = new Float64Array(items.length * 4);
  let at = 0;
  for (const { stats, isLeftOut } of items) {
    // A folder's own times change with what is in it, which is that folder's business.
    const isFolder = stats.isDirectory();
    numbers[at++] = stats.ino;
    numbers[at++] = isFolder ? stats.mode : stats.ctimeMs;
    numbers[at++] = isFolder ? Number(isLeftOut) : stats.mtimeMs;
    numbers[at++] = isFolder ? 0 : stats.size;
  }
  const names = items.map(({ name }) => name).join("/");
  return createHash("sha256").update(names).update(numbers).digest("base64url").slice(0, 22);
}

/** One ignore file, and its folder from the top. Lists of them have the nearest first. */
interface Rules {
  folder: string;
  patterns: Ignore;
}

function rulesIn(base: string, folder: string, name = ".gitignore"): Rules[] {
  const path = join(base, name);
  const text = ifReadable(() => (fs.lstatSync(path).isFile() ? readText(path) : undefined));
  return text ? [{ folder, patterns: compile(text) }] : [];
}

function compile(text: string): Ignore {
  return ignore({ ignorecase: false, allowRelativePaths: true }).add(text);
}

function baseRules(top: string): Rules[] {
  return [...rulesIn(top, "", ".git/info/exclude"), { folder: "", patterns: compile(NEVER_SOURCE) }];
}

/** The folder that snapshots cover: the project's root, unless that ignores the working folder. */
export function topOf({ root, cwd }: { root: string; cwd: string }): string {
  let [path, rules] = ["", baseRules(root)];
  for (const name of relative(root, cwd).split(sep).filter(Boolean)) {
    rules = [...rulesIn(join(root, path), path), ...rules];
    path += `${name}/`;
    if (isIgnored(rules, path)) return cwd;
  }
  return root;
}

function isIgnored(rules: readonly Rules[], path: string): boolean {
  for (const { folder, patterns } of rules) {
    const { ignored, unignored } = patterns.test(path.slice(folder.length));
    if (ignored || unignored) return ignored;
  }
  return false;
}
