// The file system that a command sees: nothing but what is listed here.
import { existsSync, mkdtempSync, statSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import type { Config } from "../../config/config.ts";
import { expandHome } from "../../config/paths.ts";
import { isInside } from "../../system/file-tree.ts";
import { readText } from "../../system/files.ts";
import { type Places, realPath } from "../places.ts";
import type { Enclosure } from "./bubblewrap.ts";
import type { Toolchains } from "./toolchains.ts";

const SYSTEM_SECRETS = ["shadow", "shadow-", "gshadow", "gshadow-", "sudoers", "sudoers.d", "ssl/private"]
  .concat(["rsa", "ecdsa", "ed25519"].map((kind) => `ssh/ssh_host_${kind}_key`))
  .map((name) => `/etc/${name}`);

export interface Mount {
  /** `empty` is a folder that holds only what is mounted in it, and `closed` a file that cannot be opened. */
  kind: "read" | "write" | "empty" | "closed" | "link";
  path: string;
  /** What stands there in place of the real thing, or what the link leads to. */
  from?: string;
}

/** The paths that settings open. One that begins with a variable that is not set is left out. */
function chosenPaths({ cwd, env, userHome }: Config, paths: string[] = []): string[] {
  return paths.flatMap((path) => {
    const [, variable, rest = path] = /^\$\{?(\w+)\}?(.*)/.exec(path) ?? [];
    const start = variable ? env[variable] : "";
    return variable && !start ? [] : resolve(cwd, expandHome(start + rest, userHome));
  });
}

/** Whether a path is in the project or in what settings open, where nothing stands in for the real thing. */
export function isOpened(config: Config, places: Places, path: string): boolean {
  const { readable = [], writable = [] } = config.settings.sandbox;
  const opened = [
    ...chosenPaths(config, [...readable, ...writable]),
    ...(places.hasProject ? [config.root] : []),
  ];
  return opened.some((folder) => isInside(realPath(folder), realPath(path)));
}

/** The mounts that hold for a whole session. */
export function sessionMounts(
  config: Config,
  places: Places,
  tools: Toolchains,
  enclosure: Enclosure,
  gitFolder: string,
): Mount[] {
  const { root, home, configHome, settings } = config;
  const readable = chosenPaths(config, settings.sandbox.readable).filter((path) => !isInside(root, path));
  const writable = chosenPaths(config, settings.sandbox.writable);
  const programs = tools.readable.filter((path) => !isOpened(config, places, path));
  const named = [
    ...standIns(config, places, tools, enclosure),
    ...mountsOf("read", [...programs, ...readable]),
    ...mountsOf("write", [root, gitFolder, ...writable]),
  ];
  // Links are followed once, before any command runs, so that none can bend these towards another folder.
  const real = named.map((mount) => ({ ...mount, path: realPath(mount.path) }));
  const linked = [...new Set(named.map(({ path }) => path))].filter((path) => realPath(path) !== path);
  const links = linked
    .filter((path) => !shows(real, path) && !linked.some((above) => above !== path && isInside(above, path)))
    .map((path): Mount => ({ kind: "link", path, from: realPath(path) }));
  const wanted = [...readable, ...writable]
    .filter((path) => path !== home && path !== configHome)
    .map(realPath);
  const secrets = [...places.secrets, ...SYSTEM_SECRETS, ...boundSockets()].map(realPath);
  const hidden = secrets.filter((path) => !wanted.includes(path));
  return [...real, ...links, ...hiding(real, hidden)];
}

/** What a command gets in place of the real temp and home folders. */
function standIns(
  config: Config,
  places: Places,
  tools: Toolchains,
  { folder, covered }: Enclosure,
): Mount[] {
  const { root, userHome } = config;
  // In a home that is writable, a mount's place would be made for real.
  const isReplaced = (path: string) =>
    !isOpened(config, places, path) && (places.hasProject || existsSync(path));
  const scratch = (path: string): Mount => ({
    kind: "write",
    path,
    from: mkdtempSync(join(folder, "scratch-")),
  });
  const copy = ([path, text]: [string, string], index: number): Mount => {
    const from = join(folder, `settings-${index}`);
    writeFileSync(from, text);
    return { kind: "read", path, from };
  };
  const isAmongTemp = /^(?:\/var)?\/tmp\/./.test(dirname(root));
  const emptied = [
    ...(isAmongTemp ? [dirname(root)] : []),
    ...(places.hasProject && userHome !== "/" ? [userHome] : []),
  ];
  const moved = tools.stores.filter((store) => !tools.scratch.some((path) => isInside(path, store)));
  const stores = tools.stores.filter((path) => covered.includes(realPath(path)));
  return [
    ...["/tmp", "/var/tmp"].map(scratch),
    ...emptied.filter(isReplaced).map((path): Mount => ({ kind: "empty", path })),
    ...[...tools.scratch, ...moved].filter(isReplaced).map(scratch),
    ...mountsOf("write", stores),
    ...[...tools.settings].filter(([path]) => isReplaced(path)).map(copy),
  ];
}

/** The sockets of the user's programs that listen now. One may lie in any folder, the project's too. */
function boundSockets(): string[] {
  return [...new Set(readText("/proc/net/unix")?.match(/(?<= )\/.*/g))];
}

export function mountsOf(kind: "read" | "write", paths: string[]): Mount[] {
  return paths.filter((path) => existsSync(path)).map((path) => ({ kind, path }));
}

/** Covers those of `paths` that the mounts would show. */
export function hiding(mounts: Mount[], paths: string[]): Mount[] {
  const shown = paths.filter((path) => existsSync(path) && shows(mounts, path));
  return [...new Set(shown)].map((path) => ({
    kind: statSync(path).isDirectory() ? "empty" : "closed",
    path,
  }));
}

/** A mount cannot be renamed. Renaming a folder would free the name of a file that is guarded in it. */
export function pinning(root: string, paths: string[]): Mount[] {
  const above = (path: string): string[] =>
    isInside(root, dirname(path)) && dirname(path) !== root ? [dirname(path), ...above(dirname(path))] : [];
  return mountsOf("write", [...new Set(paths.flatMap(above))]);
}

/** Whether a command finds the real file at this path. */
export function shows(mounts: Mount[], path: string): boolean {
  const mount = sorted(mounts.filter((each) => isInside(each.path, path))).at(-1);
  return mount !== undefined && !mount.from && (mount.kind === "read" || mount.kind === "write");
}

/** A mount covers those made before it, so the deeper path must come later. */
function sorted(mounts: Mount[]): Mount[] {
  return mounts.toSorted((a, b) => a.path.length - b.path.length);
}

export function toArguments(all: Mount[], readOnly: boolean): string[] {
  // A folder that has since become a link is left out.
  const standing = all.filter(
    ({ kind, path, from }) => from || kind === "empty" || (existsSync(path) && realPath(path) === path),
  );
  const mounts = sorted([...new Map(standing.map((mount) => [mount.path, mount])).values()]);
  const mounting = mounts.flatMap(({ kind, path, from = path }) => {
    if (kind === "empty") return ["--tmpfs", path];
    if (kind === "link") return ["--symlink", from, path];
    if (kind === "closed") return ["--ro-bind", "/dev/null", path];
    return [kind === "write" && (!readOnly || from !== path) ? "--bind" : "--ro-bind", from, path];
  });
  // These stay writable until the places of the mounts in them have been made.
  const sealed = mounts.filter(
    ({ kind, from }) => kind === "empty" || (readOnly && kind === "write" && from),
  );
  const sealing = [...new Set(["/", ...sealed.map(({ path }) => path)])].flatMap((path) => [
    "--remount-ro",
    path,
  ]);
  const isWholeDisk = mounts[0]?.path === "/";
  const [first, rest] = isWholeDisk ? [mounting.slice(0, 3), mounting.slice(3)] : [[], mounting];
  return [...first, "--dev", "/dev", "--proc", "/proc", ...rest, ...sealing.slice(isWholeDisk ? 2 : 0)];
}
