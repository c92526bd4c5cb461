// Checkpoints beside a real repository.
import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { project, treeOf } from "../../support/checkpoints.ts";

const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: "1" };
const GIT = 'git() { command git -c user.name=T -c user.email=t@example.test "$@"; };';

function repository(files, options = {}) {
  const p = project(files, { env, ...options });
  const sh = (script) =>
    execFileSync("bash", ["--norc", "-ec", GIT + script], { cwd: p.root, env, encoding: "utf8" });
  sh("git init -qb main; git add .; git commit -qm first");
  const s = p.session();
  return { ...p, sh, command: (line) => s.turn(line, ({ run }) => run(() => sh(line), line)) };
}

test("uncommitted work comes back after a hard reset and a clean, and the repository is not touched", async () => {
  const p = repository({ ".gitignore": ".env\n", a: "committed", b: "committed" });
  p.sh("echo stashed > b; git stash -q; echo staged > b; git add b");
  for (const path of ["a", "new/file", ".env"]) p.put(path, "mine");
  const before = p.tree();
  await p.command("git reset -q --hard && git clean -qfdx");
  const git = treeOf(join(p.root, ".git"));
  await p.undo();
  expect(p.tree()).toEqual(before);
  expect(treeOf(join(p.root, ".git"))).toEqual(git);
});

test("what the repository holds is not copied, and comes back even after it has been collected", async () => {
  const p = repository({ "app/x": "", big: "committed ".repeat(100_000) }, { folder: "app" });
  await p.command("touch other");
  expect(Number.parseInt(p.sh(`du -sb ${p.home}/undo`), 10)).toBeLessThan(100_000);
  await p.command("rm big");
  p.remove("../.git");
  await p.undo();
  expect(p.read("../big")).toHaveLength(1_000_000);
});

test("files come back when the command removes the repository with them", async () => {
  const p = repository({ a: "committed" });
  await p.command("touch other");
  await p.command("rm -rf .git a");
  await p.undo();
  expect(p.read("a")).toBe("committed");
});

test("a repository that was replaced between two commands is not relied on", async () => {
  const p = repository({ a: "committed" });
  await p.command("touch other");
  p.sh("rm -rf .git; git init -q");
  await p.command("rm a");
  await p.undo();
  expect(p.read("a")).toBe("committed");
});

test("a file that git converts comes back as it was on disk", async () => {
  const p = repository({ ".gitattributes": "*.txt text eol=crlf\n", "a.txt": "one\r\ntwo\r\n" });
  await p.command("rm a.txt");
  await p.undo();
  expect(p.read("a.txt")).toBe("one\r\ntwo\r\n");
});

test("a nested repository's files are covered, and its .git stays", async () => {
  const p = repository({ a: "" });
  p.sh("git init -q inner; echo work > inner/file");
  await p.command("rm inner/file");
  await p.undo();
  expect([p.read("inner/file"), fs.existsSync(p.at("inner/.git/HEAD"))]).toEqual(["work\n", true]);
});

test("a turn's commit is named and stays on its branch", async () => {
  const p = repository({ a: "old" });
  await p.command("echo new > a; git commit -qam second");
  const commit = p.sh("git rev-parse HEAD");
  expect((await p.undo()).notes).toEqual([expect.stringContaining(commit.slice(0, 12))]);
  expect([p.read("a"), p.sh("git rev-parse HEAD")]).toEqual(["old", commit]);
});
