import { execFile } from "node:child_process";
import { existsSync, lstatSync, statSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";
import { promisify } from "node:util";
import type { Notify } from "../../shared/agent/events.ts";
import { messageOf } from "../../shared/errors.ts";
import { oneLine } from "../../shared/terminal-text.ts";
import type { Config } from "../config/config.ts";
import { expandHome, findPath } from "../config/paths.ts";
import { isInside, repositoryRoot } from "../system/file-tree.ts";
import { makeFolder, readText } from "../system/files.ts";
import { findProgram } from "../system/process/find-program.ts";
import { AGENTS_SETTINGS, type Places, realPath } from "./places.ts";

const PROBE_TIMEOUT_MS = 10_000;
/** What root needs to work on files that others own. None of these can undo a mount. */
const ROOT_KEEPS = ["CAP_CHOWN", "CAP_DAC_OVERRIDE", "CAP_FOWNER", "CAP_NET_BIND_SERVICE"];

export type Sandbox = (argv: string[], unlocked: boolean) => string[];

/** Tries bubblewrap once, and says why it cannot be used if it cannot. */
export async function probeSandbox(config: Config): Promise<{ launcher: string[] } | { problem: string }> {
  if (process.platform !== "linux") return { problem: "bubblewrap runs only on Linux" };
  const bwrap = findOutsideProject(config, "bwrap");
  if (!bwrap) return { problem: "bubblewrap is not installed" };
  // The process namespace is shared, so that one command can stop a server that another started.
  const options = ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"];
  if (config.settings.sandbox.network === false) options.push("--unshare-net");
  if (process.getuid?.() === 0)
    options.push("--cap-drop", "ALL", ...ROOT_KEEPS.flatMap((name) => ["--cap-add", name]));
  try {
    await promisify(execFile)(bwrap, [...options, "/bin/sh", "-c", ":"], {
      env: {},
      timeout: PROBE_TIMEOUT_MS,
    });
    return { launcher: [bwrap, ...options] };
  } catch (error) {
    return { problem: `bubblewrap failed (${oneLine(messageOf(error).trim().split("\n").at(-1) ?? "")})` };
  }
}

/** Undefined where there is none, which the user is told. */
export async function openSandbox(
  config: Config,
  places: Places,
  notify: Notify,
): Promise<Sandbox | undefined> {
  const probe = await probeSandbox(config);
  if ("problem" in probe) {
    const { enabled, network } = config.settings.sandbox;
    if (enabled || network === false)
      throw new Error(
        `Settings require the sandbox, but ${probe.problem}. No command can run until one of them changes.`,
      );
    notify("warning", `Commands run without a sandbox: ${probe.problem}. Rules alone are not a boundary.`);
    return undefined;
  }
  createCaches(config.userHome, (program) => findOutsideProject(config, program) !== undefined);
  const mounts = planMounts(config, places);
  return (argv, unlocked) => [...probe.launcher, ...mounts(unlocked), "--chdir", config.cwd, "--", ...argv];
}

/** Never from a project's own folders, where a command could have put it. */
function findOutsideProject({ env, cwd }: Config, name: string): string | undefined {
  const folders = env.PATH?.split(delimiter).filter((folder) => cwd === "/" || !isInside(cwd, folder));
  return findProgram(name, { PATH: folders?.join(delimiter) });
}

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
function createCaches(userHome: string, isInstalled: (program: string) => boolean): void {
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
function planMounts(config: Config, places: Places): (unlocked: boolean) => string[] {
  const { cwd, env, userHome, settings } = config;
  const inHome = (name: string) => join(userHome, name);
  const chosen = (settings.sandbox.writable ?? []).map((path) => resolve(cwd, expandHome(path, userHome)));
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
      findPath(cwd, ".mcp.json"),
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
