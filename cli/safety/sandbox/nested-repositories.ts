// A repository inside the project has a config and hooks of its own, which git obeys there, and from outside too once
// it is a submodule. Mounts would keep such a folder from being moved or removed, so they are checked after a command.
import { existsSync, lstatSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import type { Config } from "../../config/config.ts";
import { isInside } from "../../system/file-tree.ts";
import { CLOCK_SLACK_MS, ifExists } from "../../system/files.ts";
import { ifReadable } from "../../workspace/walk.ts";
import { fileFinder } from "../find-files.ts";
import { addsRiskySetting, askGit, commonFolderOf, GIT_CONFIGS, gitFolders, ownGitFolderOf } from "../git.ts";
import { realPath } from "../places.ts";
import { type Content, contentsOf, isFile, putBack } from "./put-back.ts";

const MOST_FOLDERS = 5000;
const SUBMODULE_ENTRY = /(?<=(?:^|\0)160000 \w+ \d\t)[^\0]+/g;

/** Gives the watch for one command. That gives its check, which lists what it has put back. */
export function guardNestedRepositories(config: Config, gitFolder: string): () => () => string[] {
  const openedAt = Date.now() - CLOCK_SLACK_MS;
  const findFolders = gitFolderFinder(config, gitFolder);
  const read = () =>
    contentsOf(
      findFolders().flatMap((folder) => ["hooks", ...GIT_CONFIGS].map((name) => join(folder, name))),
    );

  /** What a repository had before may turn up anywhere, as the repository is moved or copied. */
  function isPlanted(path: string, now: Content, before: Map<string, Content>): boolean {
    const namesakes = [...before].flatMap(([other, { bytes }]) =>
      basename(other) === basename(path) ? bytes : [],
    );
    if (namesakes.some((bytes) => bytes.equals(now.bytes))) return false;
    // It has only now come within reach of the search.
    if ((ifExists(() => lstatSync(path))?.ctimeMs ?? 0) < openedAt) return false;
    const isConfig = GIT_CONFIGS.includes(basename(path)) && isFile(now);
    return !isConfig || addsRiskySetting(config, now.bytes, namesakes);
  }

  return () => {
    const before = read();
    return () =>
      [...read()]
        .filter(([path, now]) => !before.get(path)?.bytes.equals(now.bytes) && isPlanted(path, now, before))
        .map(([path]) => relative(config.root, putBack(path, before.get(path))));
  };
}

/** Gives a search for the project's git folders other than its own, bare ones included. */
function gitFolderFinder(config: Config, gitFolder: string): () => string[] {
  const { root } = config;
  const findMarks = fileFinder(root, (path) => /[\\/](?:\.git|HEAD)$/.test(path), MOST_FOLDERS);
  const findSubmodules = submoduleFinder(config);
  return () => {
    const entries = [...findMarks(), ...findSubmodules().map((path) => join(path, ".git"))];
    const found = [join(gitFolder, "HEAD"), ...entries].flatMap(
      (entry) => ifReadable(() => foldersBehind(entry)) ?? [],
    );
    return [...new Set(found.map(realPath))].filter(
      (folder) => folder !== gitFolder && (isInside(root, folder) || isInside(gitFolder, folder)),
    );
  };
}

/** The git folders that an entry named `.git` or `HEAD` leads to, if it is a repository's. */
function foldersBehind(entry: string): string[] {
  const own = basename(entry) === "HEAD" ? dirname(entry) : ownGitFolderOf(dirname(entry));
  const common = commonFolderOf(own);
  return existsSync(join(common, "objects")) ? [own, ...gitFolders(common)] : [];
}

/** `git status` enters these however deep they lie. Git is asked again only when the index has changed. */
function submoduleFinder(config: Config): () => string[] {
  const index = join(ownGitFolderOf(config.root), "index");
  let known = { stamp: "", paths: [] as string[] };
  return () => {
    const stats = ifExists(() => lstatSync(index));
    const stamp = stats ? `${stats.ino} ${stats.size} ${stats.ctimeMs}` : "";
    if (stamp === known.stamp) return known.paths;
    const listing = askGit(config, ["-c", "core.fsmonitor=false", "ls-files", "--stage", "-z"]);
    known = { stamp, paths: (listing?.match(SUBMODULE_ENTRY) ?? []).map((name) => join(config.root, name)) };
    return known.paths;
  };
}
