import { existsSync, readdirSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { UsageError } from "../../shared/errors.ts";
import { repositoryRoot } from "../system/file-tree.ts";
import { ifExists } from "../system/files.ts";
import type { Env, Paths } from "./config.ts";

export function resolvePaths({ env, cwd }: { env: Env; cwd: string }): Paths {
  const folder = ifExists(() => realpathSync.native(cwd));
  if (folder === undefined) throw new UsageError(`There is no folder ${cwd}.`);
  const userHome = (process.platform === "win32" ? env.USERPROFILE : env.HOME) || homedir();
  const home = resolve(folder, expandHome(env.POLYCODE_HOME || "~/.polycode", userHome));
  const repository = repositoryRoot(folder);
  // A home folder that is kept in git is not the project of everything below it.
  const root =
    repository && repository !== ifExists(() => realpathSync.native(userHome)) ? repository : folder;
  return { cwd: folder, root, home, configHome: home, cacheHome: join(home, "cache"), userHome };
}

export function expandHome(path: string, userHome: string): string {
  return /^~(?:$|[\\/])/.test(path) ? join(userHome, path.slice(1)) : path;
}

/** The path of `folder/name/…` in whatever letter case it was saved. The exact spelling wins. */
export function findPath(folder: string, ...names: string[]): string | undefined {
  const [name, ...rest] = names;
  if (name === undefined) return folder;
  const entry = existsSync(join(folder, name))
    ? name
    : ifExists(() => readdirSync(folder))?.find((other) => other.toLowerCase() === name.toLowerCase());
  return entry && findPath(join(folder, entry), ...rest);
}

/** One of polycode's own files: where it is, or else where to create it. */
export function homeFile(home: string, name: string): string {
  return findPath(home, name) ?? join(home, name);
}
