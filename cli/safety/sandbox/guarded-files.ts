// Files that later run outside the sandbox, or say what may. Most are mounted read-only. A mount cannot cover a file
// that does not exist, and git must be free to replace some, so those are checked after the command instead.
import * as fs from "node:fs";
import { basename, join, relative, resolve } from "node:path";
import type { Config } from "../../config/config.ts";
import { expandHome, findPath } from "../../config/paths.ts";
import { isInside } from "../../system/file-tree.ts";
import { ifExists, readText } from "../../system/files.ts";
import { addsRiskySetting, askGit, GIT_CONFIGS, gitFolders, pathsIn } from "../git.ts";
import { isPersonal, type Places, PROJECT_SETTINGS, realPath, STARTUP_FILES } from "../places.ts";
import { guardNestedRepositories } from "./nested-repositories.ts";
import { type Content, contentsOf, isFile, putBack } from "./put-back.ts";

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
  const watchNested = guardNestedRepositories(config, gitFolder);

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
    const unlessGit = [...inGit(...GIT_CONFIGS), ...inWorkingTree(config, places, gitFolder)];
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
    for (const [path, content] of before) seen.add(versionOf(path, content));
    const checkNested = watchNested();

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
        const isConfig = isInside(gitFolder, path) && GIT_CONFIGS.includes(basename(path));
        if (isConfig && now && isFile(now) && !addsRiskySetting(config, now.bytes, old ? [old.bytes] : []))
          continue;
        if (forGit && isCheckedOut(path)) checkedOut.push(relative(root, path));
        else refused.push(relative(root, putBack(path, old)));
      }
      return { refused: [...refused, ...checkNested()], checkedOut };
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
