// The file system that a command sees: nothing but what is listed here.
import { existsSync, mkdirSync, statSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import type { Config } from "../../config/config.ts";
import { expandHome } from "../../config/paths.ts";
import { isInside } from "../../system/file-tree.ts";
import { readText } from "../../system/files.ts";
import { type Places, realPath } from "../places.ts";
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

/** The mounts that hold for a whole session. `folder` keeps what stands in for the real temp and home folders. */
export function sessionMounts(
  config: Config,
  places: Places,
  tools: Toolchains,
  { folder, gitFolder }: { folder: string; gitFolder: string },
): Mount[] {
  const { cwd, root, env, userHome, settings } = config;
  const chosen = (paths: string[] = []) =>
    paths
      .flatMap((path) => path.replace(/^\$\{?(\w+)\}?/, (_whole, name: string) => env[name] ?? "") || [])
      .map((path) => resolve(cwd, expandHome(path, userHome)));
  const [readable, writable] = [chosen(settings.sandbox.readable), chosen(settings.sandbox.writable)];
  const opened = [...readable, ...writable].map(realPath);
  const isOpened = (path: string) => opened.some((each) => isInside(each, realPath(path)));
  const isOwn = (path: string) => isOpened(path) || (places.hasProject && isInside(root, realPath(path)));
  // In a home that is writable, a mount's place would be made for real.
  const standsIn = (path: string) => !isOwn(path) && (places.hasProject || existsSync(path));
  const scratch = (name: string) => {
    mkdirSync(join(folder, name), { recursive: true });
    return join(folder, name);
  };
  const copy = ([path, text]: [string, string], index: number): Mount => {
    writeFileSync(join(folder, `settings-${index}`), text);
    return { kind: "read", path, from: join(folder, `settings-${index}`) };
  };
  const isInTemp = (path: string) => /^(?:\/var)?\/tmp\/./.test(path);

  const named: Mount[] = [
    ...["/tmp", "/var/tmp"].map((path): Mount => ({ kind: "write", path, from: scratch("tmp") })),
    ...[dirname(root), userHome]
      .filter(
        (path) => (path === userHome ? places.hasProject && path !== "/" : isInTemp(path)) && !isOpened(path),
      )
      .map((path): Mount => ({ kind: "empty", path })),
    ...tools.scratch
      .filter(standsIn)
      .map((path, index): Mount => ({ kind: "write", path, from: scratch(`home-${index}`) })),
    ...mountsOf(
      "read",
      tools.readable.filter((path) => !isOwn(path)),
    ),
    ...mountsOf("write", tools.stores.filter(standsIn)),
    ...mountsOf(
      "read",
      readable.filter((path) => !isInside(root, path)),
    ),
    ...mountsOf("write", [root, gitFolder, ...writable]),
    ...[...tools.settings].filter(([path]) => standsIn(path)).map(copy),
  ];
  // Links are followed once, before any command runs, so that none can bend these towards another folder.
  const real = sorted(named.map((mount) => ({ ...mount, path: realPath(mount.path) })));
  const links = sorted(named.filter(({ path }) => realPath(path) !== path))
    .filter(
      ({ path }, index, all) =>
        !shows(real, path) && !all.slice(0, index).some((above) => isInside(above.path, path)),
    )
    .map(({ path }): Mount => ({ kind: "link", path, from: realPath(path) }));
  const secrets = [...places.secrets, ...SYSTEM_SECRETS, ...boundSockets()].map(realPath);
  const isWanted = (path: string) =>
    opened.includes(path) && ![config.home, config.configHome].map(realPath).includes(path);
  return [
    ...real,
    ...links,
    ...hiding(
      real,
      secrets.filter((path) => !isWanted(path)),
    ),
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
