import { existsSync, lstatSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Config } from "../config/config.ts";
import { expandHome, findPath } from "../config/paths.ts";
import { isInside, repositoryRoot } from "../system/file-tree.ts";
import { makeFolder, readText } from "../system/files.ts";
import { AGENTS_SETTINGS, type Places, realPath } from "./places.ts";

/** Package caches under the home folder, each with the program that would create it. */
const CACHES = {
  ".cache": "sh",
  ".npm": "npm",
  ".yarn/berry": "yarn",
  ".local/share/pnpm/store": "pnpm",
  ".bun/install/cache": "bun",
  ".cargo/registry": "cargo",
  ".cargo/git": "cargo",
  "go/pkg": "go",
  ".m2/repository": "mvn",
  ".gradle": "gradle",
  ".nuget/packages": "dotnet",
};
const CACHE_VARIABLES = [
  "XDG_CACHE_HOME",
  "npm_config_cache",
  "PIP_CACHE_DIR",
  "UV_CACHE_DIR",
  "GOCACHE",
  "GOMODCACHE",
];
/** These hold no secret, and with them ssh still works through an agent. */
const SSH_SETTINGS = [".ssh/known_hosts", ".ssh/config"];

type Mount = [access: "write" | "read" | "hide", path: string];

/** A cache that is missing is made now, as nothing can make it inside a read-only home. */
export function createCaches(userHome: string, isInstalled: (program: string) => boolean): void {
  for (const [cache, program] of Object.entries(CACHES)) {
    try {
      if (isInstalled(program)) makeFolder(join(userHome, cache));
    } catch {
      // The program could not have made it either.
    }
  }
}

/** The folder with the repository's objects and hooks, which is elsewhere for a subfolder or a linked worktree. */
function findGitFolder(cwd: string): string | undefined {
  const folder = repositoryRoot(cwd);
  if (!folder) return undefined;
  const entry = join(folder, ".git");
  if (lstatSync(entry).isDirectory()) return entry;
  const target = statSync(entry).isFile() ? /^gitdir: (.*)/.exec(readText(entry) ?? "")?.[1] : undefined;
  const own = resolve(folder, target ?? ".git");
  const common = resolve(own, readText(join(own, "commondir"))?.trim() ?? ".");
  return ["HEAD", "objects"].every((name) => existsSync(join(common, name))) ? realPath(common) : undefined;
}

/** Gives bubblewrap's arguments for what a command may write and see. `unlocked` leaves protected files writable. */
export function planMounts(config: Config, places: Places): (unlocked: boolean) => string[] {
  const { cwd, env, userHome, settings } = config;
  const inHome = (name: string) => join(userHome, name);
  const chosen = (settings.sandbox?.writable ?? []).map((path) => resolve(cwd, expandHome(path, userHome)));
  const hidden = places.secrets.filter((path) => path === config.home || !chosen.includes(path));
  // Links are followed once, before any command runs, so that none can bend these towards another folder.
  const settle = (paths: (string | undefined)[]) =>
    paths.flatMap((path) => (path ? realPath(resolve(cwd, path)) : []));
  const gitFolder = findGitFolder(cwd) ?? join(cwd, ".git");
  const temp = settle(["/tmp", "/var/tmp", env.TMPDIR]);
  const caches = settle([...Object.keys(CACHES).map(inHome), ...CACHE_VARIABLES.map((name) => env[name])]);
  const writable = [cwd, gitFolder, ...caches, ...settle(chosen)];
  const unbent = (paths: string[]) => paths.filter((path) => realPath(path) === path);

  return (unlocked) => {
    const agents = findPath(cwd, ".agents");
    const agentsSettings = AGENTS_SETTINGS.flatMap((name) => (agents && findPath(agents, name)) || []);
    const guarded = [
      join(gitFolder, "hooks"),
      findPath(cwd, ".polycode"),
      ...agentsSettings,
      ...places.hookScripts,
    ];
    // A mount cannot be renamed, which would free the names that are guarded inside it.
    const pinned = agents && agentsSettings.length > 0 ? [agents] : [];
    const mounts = [
      ...existing("write", unbent(temp)),
      // A home inside a temp folder is still a home.
      ...existing("read", isInside(cwd, realPath(userHome)) ? [] : [userHome]),
      ...existing("write", unbent([...writable, ...pinned])),
      ...existing("read", [...(unlocked ? [] : guarded), ...SSH_SETTINGS.map(inHome)]),
      ...existing("hide", hidden),
    ];
    // A mount covers those made before it, so the deeper path must come later.
    return mounts.sort(([, a], [, b]) => a.length - b.length).flatMap(toArguments);
  };
}

function existing(access: Mount[0], paths: (string | undefined)[]): Mount[] {
  return paths.flatMap((path): Mount[] => (path && existsSync(path) ? [[access, realPath(path)]] : []));
}

function toArguments([access, path]: Mount): string[] {
  if (access !== "hide") return [access === "write" ? "--bind" : "--ro-bind", path, path];
  return statSync(path).isDirectory() ? ["--tmpfs", path] : ["--dev-bind", "/dev/null", path];
}
