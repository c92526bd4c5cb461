// Files that later run outside the sandbox, or say what may. Most are mounted read-only. A mount cannot cover a file
// that does not exist, and git must be free to replace some, so those are checked after the command instead.
import * as fs from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import type { Config } from "../../config/config.ts";
import { expandHome, findPath } from "../../config/paths.ts";
import { isInside } from "../../system/file-tree.ts";
import { ifExists, readText } from "../../system/files.ts";
import { askGit, gitFolders, pathsIn, riskySettings } from "../git.ts";
import { isPersonal, type Places, PROJECT_SETTINGS, realPath, STARTUP_FILES } from "../places.ts";

const MAX_BYTES = 10_000_000;
const INERT = /\.(?:sample|refused)$/;
const GIT_CONFIG = /^config(?:\.worktree)?$/;

interface Content {
  bytes: Buffer;
  mode: number;
  /** Of a git config. */
  risky?: string[];
}

export interface Watch {
  /** To be mounted read-only. */
  locked: string[];
  /** Puts back what the command should not have changed, and lists that and the changes of git's that stay. */
  check(): { refused: string[]; checkedOut: string[] };
}

/** Gives the watch for one command. `forGit` leaves git free to change its config and to check out settings. */
export function guardFiles(config: Config, places: Places, gitFolder: string): (forGit: boolean) => Watch {
  const { root, userHome } = config;
  /** Hooks run outside at once, so theirs must be a version that was committed before any command ran. */
  const knownCommits =
    places.hookScripts.length > 0 ? (askGit(config, ["rev-parse", "--all"])?.match(/\w+/g) ?? []) : [];
  /** Each path with every text that it has rightly had, to which `git stash pop` may return it. */
  const seen = new Set<string>();
  const versionOf = (path: string, content?: Content) => `${path}\0${content?.bytes.toString("latin1")}`;

  function isCheckedOut(path: string): boolean {
    const about = (...args: string[]) =>
      askGit(config, ["-c", "core.fsmonitor=false", "--literal-pathspecs", ...args, "--", path]);
    if (isInside(gitFolder, path) || about("ls-files", "--modified", "--others") !== "") return false;
    if (!places.hookScripts.includes(path)) return true;
    return (
      about("diff-index", "--cached", "HEAD") === "" &&
      about("rev-list", "-1", "HEAD", "--not", ...knownCommits) === ""
    );
  }

  return (forGit) => {
    const inGit = (...names: string[]) =>
      gitFolders(gitFolder).flatMap((folder) => names.map((name) => join(folder, name)));
    const home = places.hasProject ? [] : fs.readdirSync(userHome).filter(isPersonal).concat(STARTUP_FILES);
    const always = [...inGit("hooks"), ...home.map((name) => join(userHome, name))];
    if (ifExists(() => fs.statSync(join(root, ".git")))?.isFile()) always.push(join(root, ".git"));
    const unlessGit = [...inGit("config", "config.worktree"), ...inWorkingTree(config, places, gitFolder)];
    const guarded = [...always, ...unlessGit]
      .map(realPath)
      .filter((path) => isInside(root, path) || isInside(gitFolder, path));
    const free = new Set(forGit ? unlessGit.map(realPath) : []);
    const locked = guarded.filter(
      (path) => fs.existsSync(path) && !free.has(path) && !isInside(path, config.cwd),
    );
    const watched = [
      ...guarded.filter((path) => free.has(path) || !fs.existsSync(path)),
      ...inGit("commondir"),
    ];
    const before = contentsOf(watched);
    // Only a linked worktree has this file. Here it was left by a process that outlived its command.
    before.delete(join(gitFolder, "commondir"));
    for (const [path, content] of before) {
      seen.add(versionOf(path, content));
      if (GIT_CONFIG.test(basename(path))) content.risky = riskySettings(config, path);
    }

    function check() {
      const after = contentsOf(watched);
      const [refused, checkedOut]: [string[], string[]] = [[], []];
      // Git's own files come first: nothing else is asked of git until they are sound.
      const paths = [...new Set([...before.keys(), ...after.keys()])];
      for (const path of paths.sort(
        (a, b) => Number(isInside(gitFolder, b)) - Number(isInside(gitFolder, a)),
      )) {
        const [old, now] = [before.get(path), after.get(path)];
        if (now ? seen.has(versionOf(path, now)) : isInside(gitFolder, path)) continue;
        if (refused.some((other) => isInside(path, resolve(root, other)))) continue;
        const isConfig =
          isInside(gitFolder, path) && GIT_CONFIG.test(basename(path)) && fs.lstatSync(path).isFile();
        if (isConfig && riskySettings(config, path).every((entry) => old?.risky?.includes(entry))) continue;
        if (forGit && isCheckedOut(path)) checkedOut.push(relative(root, path));
        else refused.push(relative(root, putBack(path, old)));
      }
      return { refused, checkedOut };
    }
    return { locked, check };
  };
}

/** Settings that do not exist yet need no guard, since they would have to be trusted first. */
function inWorkingTree({ root, project, userHome }: Config, places: Places, gitFolder: string): string[] {
  const settings = project.flatMap(({ path }) =>
    PROJECT_SETTINGS.flatMap((name) => findPath(path, ...name.split("/")) ?? []),
  );
  const gitConfig =
    ifExists(() => fs.statSync(join(gitFolder, "config")))?.isFile() && readText(join(gitFolder, "config"));
  const included = pathsIn(gitConfig || "", /^path$/i).map((path) =>
    resolve(gitFolder, expandHome(path, userHome)),
  );
  const gitHooks = pathsIn(gitConfig || "", /^hookspath$/i).map((path) =>
    resolve(root, expandHome(path, userHome)),
  );
  return [...settings, ...included, ...gitHooks, ...places.hookScripts];
}

function contentsOf(paths: string[], contents = new Map<string, Content>()): Map<string, Content> {
  for (const path of paths.filter((each) => !INERT.test(each))) {
    const stats = ifExists(() => fs.lstatSync(path));
    if (stats?.isDirectory())
      contentsOf(
        fs.readdirSync(path).map((name) => join(path, name)),
        contents,
      );
    else if (stats?.isSymbolicLink())
      contents.set(path, { bytes: fs.readlinkSync(path, "buffer"), mode: stats.mode });
    else if (stats?.isFile() && stats.size <= MAX_BYTES)
      contents.set(path, { bytes: fs.readFileSync(path), mode: stats.mode });
    else if (stats) contents.set(path, { bytes: Buffer.from(String(stats.ctimeMs)), mode: 0 });
  }
  return contents;
}

/** The changed file is kept beside the old one, since it may have been the user who changed it. */
function putBack(path: string, old: Content | undefined): string {
  // A folder on the way may have become a link, which must not be written through.
  let changed = path;
  while (realPath(dirname(changed)) !== dirname(changed)) changed = dirname(changed);
  if (old?.mode === 0) return path;
  fs.rmSync(`${changed}.refused`, { recursive: true, force: true });
  ifExists(() => fs.renameSync(changed, `${changed}.refused`));
  if (!old) return path;
  fs.mkdirSync(dirname(path), { recursive: true });
  if ((old.mode & fs.constants.S_IFMT) === fs.constants.S_IFLNK) fs.symlinkSync(old.bytes, path);
  else fs.writeFileSync(path, old.bytes, { mode: old.mode, flag: "wx" });
  return path;
}
