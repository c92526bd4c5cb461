import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { diskWorkspace } from "../../../cli/workspace/disk.ts";
import { machine, tempDir } from "../../support/machine.ts";

function setUp() {
  const user = machine({ files: { "src/a.txt": "a" }, homeFiles: { private: "mine" } });
  const link = (target, name) => fs.symlinkSync(target, join(user.cwd, name));
  return { ...user, link, workspace: diskWorkspace(user.cwd) };
}

test("refuses every way out of the working folder", async () => {
  const { workspace, link, userHome, cwd } = setUp();
  link(userHome, "folder");
  link("../home/private", "file");
  link("../home/new", "dangling");
  link("dangling", "twice");
  const ways = ["..", "../home/private", "src/../../x", join(userHome, "private"), `${cwd}-2/x`, "~/private"];
  for (const path of [...ways, "folder/private", "folder/new/deep", "file", "dangling", "twice"]) {
    await expect(workspace.read(path), path).rejects.toThrow("outside the working folder");
    await expect(workspace.write(path, Buffer.from("x")), path).rejects.toThrow("outside the working folder");
  }
  expect(fs.readdirSync(userHome)).toEqual(["private"]);
});

test("names the project's file that a made-up absolute path ends with", async () => {
  const { workspace } = setUp();
  for (const path of ["b.txt", "lib/b.txt"]) await workspace.write(path, Buffer.from("x"));
  await expect(workspace.read("/made-up/lib/b.txt")).rejects.toThrow("Did you mean lib/b.txt?");
  await expect(workspace.read("/made-up/lib")).rejects.toThrow("Use a relative path");
});

test("names a file the same way however it is reached", async () => {
  const { workspace, link, cwd } = setUp();
  link("src", "alias");
  for (const path of ["./src//a.txt", join(cwd, "src/a.txt"), "alias/a.txt", "../project/src/a.txt"])
    expect(await workspace.resolve(path)).toBe("src/a.txt");
  expect(await workspace.resolve("..name")).toBe("..name");
});

test("a write keeps the mode and a link, makes folders and leaves nothing behind", async () => {
  const { workspace, link, cwd, read } = setUp();
  fs.chmodSync(join(cwd, "src/a.txt"), 0o751);
  link("src/a.txt", "alias");
  await workspace.write("alias", Buffer.from("b"));
  await workspace.write("src/new/deep.txt", Buffer.from("c"));
  expect([read("src/a.txt"), read("src/new/deep.txt")]).toEqual(["b", "c"]);
  expect(fs.statSync(join(cwd, "src/a.txt")).mode & 0o777).toBe(0o751);
  expect(fs.lstatSync(join(cwd, "alias")).isSymbolicLink()).toBe(true);
  expect(fs.readdirSync(join(cwd, "src"))).toEqual(["a.txt", "new"]);
});

test("someone who has the file open sees all of the old content", async () => {
  const { workspace, cwd } = setUp();
  const reader = fs.openSync(join(cwd, "src/a.txt"), "r");
  await workspace.write("src/a.txt", Buffer.from("b"));
  expect(fs.readFileSync(reader, "utf8")).toBe("a");
  fs.closeSync(reader);
});

test("says why a folder, a pipe, a loop or a read-only file will not do", async () => {
  const { workspace, link, cwd } = setUp();
  execFileSync("mkfifo", [join(cwd, "pipe")]);
  link("loop", "loop");
  fs.chmodSync(join(cwd, "src/a.txt"), 0o444);
  await expect(workspace.read("src")).rejects.toThrow("is a folder");
  await expect(workspace.read("pipe")).rejects.toThrow("not a regular file");
  await expect(workspace.read("loop")).rejects.toThrow("symbolic links");
  await expect(workspace.write("src/a.txt", Buffer.from("b"))).rejects.toThrow("read-only");
  for (const path of ["src/a.txt/b", "src/a.txt/b/c"])
    await expect(workspace.write(path, Buffer.from("b"))).rejects.toThrow("one of its folders is a file");
  await expect(workspace.read("a\0b")).rejects.toThrow("NUL");
});

test("reads only the start of a huge file", async () => {
  const { workspace, cwd } = setUp();
  fs.truncateSync(join(cwd, "src/a.txt"), 3e9);
  expect(await workspace.read("src/a.txt", 10)).toHaveLength(10);
});

test("on Windows it makes no file that other programs could not open or delete", async () => {
  const workspace = diskWorkspace(tempDir(), "win32");
  for (const path of ["nul", "src/CON", "com1/a", "notes.txt:hidden", ".git./hooks/x", "a ", "why?"])
    await expect(workspace.write(path, Buffer.from("x"))).rejects.toThrow("not a name that Windows allows");
  for (const path of ["null", "console/aux.ts", "./a b/.env"]) await workspace.write(path, Buffer.from("x"));
});
