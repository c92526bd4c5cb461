// Where git keeps what can make it run a program, and which of its settings cannot.
import { spawnSync } from "node:child_process";
import { existsSync, lstatSync, readdirSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Config } from "../config/config.ts";
import { ifExists, readText } from "../system/files.ts";
import { findOutsideProject, realPath } from "./places.ts";

export const GIT_CONFIGS = ["config", "config.worktree"];

const TIMEOUT_MS = 10_000;
/** Room for the index of a very large repository. */
const MAX_OUTPUT_BYTES = 2 ** 28;

/** What ordinary work writes to a repository's config. None of it names a program or another config. */
const PLAIN_SETTING =
  /^(?:core\.(?:repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|autocrlf|eol|sparsecheckout\w*|worktree)|(?:user|color|advice|init|pull|push|fetch|rebase|rerere|index|extensions)\.\w+|(?:commit|tag)\.gpgsign|merge\.(?:ff|conflictstyle)|branch\..+\.(?:remote|merge|rebase|pushremote|description)|remote\..+\.(?:url|pushurl|fetch|push|tagopt|prune|mirror|promisor|partialclonefilter)|submodule\.(?:.+\.)?(?:url|active|branch))(?:\n(?!\w+::)|$)/;
/** What makes even `git status`, `diff` or `log` start a program. Git LFS is taken for a part of git. */
const RUNS_ON_READ =
  /^(?:core\.fsmonitor\n(?!false$)|diff\.(?:external|.+\.(?:command|textconv))|filter\.(?!lfs\.\w+\n(?:git-lfs [-\w %]+|true)$)|log\.showsignature|(?:format\.pretty|pretty\.).*%G|remote\..+\.promisor|extensions\.partialclone|hook\.)/s;

/** Git's output, or undefined if it failed. */
export function askGit(
  config: Config,
  args: string[],
  cwd = config.root,
  input?: Buffer,
): string | undefined {
  const git = findOutsideProject(config, "git");
  // A command may have chosen the remote from which git would fetch an object that it misses.
  const env = { ...config.env, GIT_NO_LAZY_FETCH: "1" };
  const options = { cwd, env, encoding: "utf8", timeout: TIMEOUT_MS, windowsHide: true } as const;
  const result = git ? spawnSync(git, args, { ...options, input, maxBuffer: MAX_OUTPUT_BYTES }) : undefined;
  return result?.status === 0 ? result.stdout : undefined;
}

/** The entries of a config file that might run a program, each as its key, a line break and its value. */
function riskySettings(config: Config, text: Buffer): string[] {
  const listed = askGit(config, ["config", "--file", "-", "--list", "-z"], "/", text) ?? "unreadable";
  return listed.split("\0").filter((entry) => entry && !PLAIN_SETTING.test(entry));
}

/** Whether a config file has an entry that might run a program, and that none of the `earlier` ones had. */
export function addsRiskySetting(config: Config, text: Buffer, earlier: readonly Buffer[]): boolean {
  const risky = riskySettings(config, text);
  const known = risky.length > 0 ? earlier.flatMap((each) => riskySettings(config, each)) : [];
  return risky.some((entry) => !known.includes(entry));
}

/** Whether a git command that only reads could start another program in this folder, or show more than the project. */
export function gitMayRunPrograms(config: Config, folder: string): boolean {
  const where = askGit(
    config,
    ["rev-parse", "--show-toplevel", "--git-path", "hooks/post-index-change"],
    folder,
  );
  const [top, hook = ""] = where?.split("\n") ?? [];
  if (!top || realPath(resolve(top)) !== config.root || existsSync(resolve(folder, hook))) return true;
  const settings = askGit(config, ["config", "--list", "-z"], folder)?.split("\0");
  // Each submodule has a config of its own.
  return (
    !settings || settings.some((entry) => RUNS_ON_READ.test(entry)) || existsSync(join(top, ".gitmodules"))
  );
}

/** The folder with a working tree's `HEAD`: its `.git`, or the one that a file of that name points to. */
export function ownGitFolderOf(root: string): string {
  const entry = join(root, ".git");
  const isFile = ifExists(() => statSync(entry))?.isFile();
  return resolve(root, (isFile && /^gitdir: (.*)/.exec(readText(entry) ?? "")?.[1]) || ".git");
}

/** The folder from which a git folder takes its objects, config and hooks. */
export function commonFolderOf(own: string): string {
  const pointer = join(own, "commondir");
  const isFile = ifExists(() => statSync(pointer))?.isFile();
  return resolve(own, (isFile && readText(pointer)?.trim()) || ".");
}

/** The folder with a repository's objects and hooks, which is elsewhere for a linked worktree or a submodule. */
export function gitFolderOf(root: string): string {
  const entry = join(root, ".git");
  const stats = ifExists(() => lstatSync(entry));
  if (!stats || stats.isDirectory()) return entry;
  const common = commonFolderOf(ownGitFolderOf(root));
  return ["HEAD", "objects"].every((name) => existsSync(join(common, name))) ? realPath(common) : entry;
}

/** The git folder, and those of its submodules and linked worktrees. */
export function gitFolders(folder: string): string[] {
  const below = (parent: string): string[] =>
    (ifExists(() => readdirSync(parent, { withFileTypes: true })) ?? [])
      .filter((entry) => entry.isDirectory())
      .map(({ name }) => join(parent, name))
      .flatMap((each) => (existsSync(join(each, "HEAD")) ? gitFolders(each) : below(each)));
  return [folder, ...below(join(folder, "modules")), ...below(join(folder, "worktrees"))];
}

/** The paths that a config gives for the keys that `key` matches, as written. */
export function pathsIn(configText: string, key: RegExp): string[] {
  const lines = configText.matchAll(/^[ \t]*([\w-]+)[ \t]*=[ \t]*"?([^"#;\r\n]+)/gm);
  return [...lines].flatMap(([, name = "", value = ""]) => (key.test(name) ? value.trim() : []));
}
