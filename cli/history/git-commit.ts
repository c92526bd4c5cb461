import { statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { readText } from "../system/files.ts";

const COMMIT = /^[0-9a-f]{40}([0-9a-f]{24})?$/;

/** The commit checked out at or above a folder, read from git's files: spawning git would slow every start. */
export function gitCommit(folder: string): string | null {
  try {
    const gitDir = findGitDir(folder);
    const commit = gitDir && resolveHead(gitDir);
    return commit && COMMIT.test(commit) ? commit : null;
  } catch {
    // A repository that cannot be read is no reason to lose a session.
    return null;
  }
}

/** A cloned folder may hold a pipe or a device under any of these names. */
function readRegular(path: string): string | undefined {
  return statSync(path, { throwIfNoEntry: false })?.isFile() ? readText(path)?.trim() : undefined;
}

function findGitDir(folder: string): string | undefined {
  const dotGit = join(folder, ".git");
  if (statSync(dotGit, { throwIfNoEntry: false })?.isDirectory()) return dotGit;
  const linked = readRegular(dotGit)?.match(/^gitdir: (.+)/)?.[1];
  if (linked) return resolve(folder, linked);
  return dirname(folder) === folder ? undefined : findGitDir(dirname(folder));
}

function resolveHead(gitDir: string): string | undefined {
  const head = readRegular(join(gitDir, "HEAD"));
  const ref = head?.match(/^ref: (.+)/)?.[1];
  if (!ref) return head;
  const common = resolve(gitDir, readRegular(join(gitDir, "commondir")) ?? ".");
  return (
    readRegular(join(common, ref)) ??
    readRegular(join(common, "packed-refs"))
      ?.split(/\r?\n/)
      .find((line) => line.endsWith(` ${ref}`))
      ?.split(" ")[0]
  );
}
