import { existsSync, readdirSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { isAbsolute, join, resolve } from "node:path";
import { UsageError } from "../../shared/errors.ts";
import { repositoryRoot } from "../system/file-tree.ts";
import { ifExists } from "../system/files.ts";
import type { Env, Paths } from "./config.ts";

export function resolvePaths({ env, cwd }: { env: Env; cwd: string }): Paths {
  const folder = ifExists(() => realpathSync.native(cwd));
  if (folder === undefined) throw new UsageError(`There is no folder ${cwd}.`);
  const userHome = userHomeOf(env);
  const repository = repositoryRoot(folder);
  // A home folder that is kept in git is not the project of everything below it.
  const root =
    repository && repository !== ifExists(() => realpathSync.native(userHome)) ? repository : folder;
  return { cwd: folder, root, userHome, ...ownFolders(env, folder, userHome) };
}

export function userHomeOf(env: Env): string {
  return (process.platform === "win32" ? env.USERPROFILE : env.HOME) || homedir();
}

const XDG = [
  ["XDG_CONFIG_HOME", ".config"],
  ["XDG_DATA_HOME", ".local/share"],
  ["XDG_CACHE_HOME", ".cache"],
] as const;

/** One folder, unless the user is new and follows XDG. A run without those variables still finds what they began. */
export function ownFolders(
  env: Env,
  cwd: string,
  userHome: string,
): Pick<Paths, "home" | "configHome" | "cacheHome"> {
  const single = resolve(cwd, expandHome(env.POLYCODE_HOME || "~/.polycode", userHome));
  // The specification has a relative path ignored.
  const given = (variable: string) => (isAbsolute(env[variable] ?? "") ? env[variable] : undefined);
  const [configHome = "", home = "", cacheHome = ""] = XDG.map(([variable, usual]) =>
    join(given(variable) ?? join(userHome, usual), "polycode"),
  );
  const followsXdg = () => XDG.some(([variable]) => given(variable)) || [configHome, home].some(existsSync);
  if (!env.POLYCODE_HOME && !existsSync(single) && followsXdg()) return { home, configHome, cacheHome };
  return { home: single, configHome: single, cacheHome: join(single, "cache") };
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
