import * as fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { diskWorkspace } from "../../../cli/workspace/disk.ts";
import { trackUndo, undoLastTurn } from "../../../cli/workspace/undo.ts";
import { place } from "../../support/history.ts";
import { writeFiles } from "../../support/machine.ts";

const neverAsked = async (path) => expect.unreachable(`asked about ${path}`);

function project(files) {
  const at = place(files);
  const disk = diskWorkspace(at.cwd);
  const tracked = trackUndo(disk, at);
  const write = (path, text) => tracked.write(path, Buffer.from(text));
  return {
    ...at,
    write,
    async turn(writes) {
      tracked.beginTurn();
      for (const [path, text] of Object.entries(writes)) await write(path, text);
    },
    undo: (ask: (path) => Promise<boolean> = neverAsked) => undoLastTurn(disk, at, ask),
    read: (path) => fs.readFileSync(join(at.cwd, path), "latin1"),
  };
}

test("turns are undone one at a time, byte for byte", async () => {
  const original = "\xef\xbb\xbfcaf\xe9\r\n\0";
  const p = project({ a: Buffer.from(original, "latin1"), empty: "" });
  await p.turn({ a: "one", "./a": "two", empty: "full" });
  await p.turn({});
  await p.turn({ a: "three", "new/deep/b": "b", "new/c": "c" });

  expect(await p.undo()).toEqual([
    { path: "a", outcome: "restored" },
    { path: "new/c", outcome: "removed" },
    { path: "new/deep/b", outcome: "removed" },
  ]);
  expect([p.read("a"), fs.readdirSync(p.cwd)]).toEqual(["two", ["a", "empty"]]);
  await p.undo();
  expect([p.read("a"), p.read("empty")]).toEqual([original, ""]);
  expect(await p.undo()).toEqual([]);
});

test.each([
  [false, "kept", "mine"],
  [true, "restored", "old"],
])("a later change is overwritten only with a yes (%s)", async (answer, outcome, content) => {
  const p = project({ a: "old", b: "old" });
  await p.turn({ a: "new", b: "new" });
  writeFiles(p.cwd, { b: "mine" });
  expect(await p.undo(async () => answer)).toEqual([
    { path: "a", outcome: "restored" },
    { path: "b", outcome },
  ]);
  expect(p.read("b")).toBe(content);
});

test("stopping at a question changes nothing and keeps the turn", async () => {
  const p = project({ a: "old", b: "old" });
  await p.turn({ a: "new", b: "new" });
  fs.rmSync(join(p.cwd, "b"));
  await expect(p.undo()).rejects.toThrow("asked about b");
  expect(p.read("a")).toBe("new");
  expect(await p.undo(async () => true)).toHaveLength(2);
});

test("a change made between two of the turn's writes needs a yes too", async () => {
  const p = project({ a: "old" });
  await p.turn({ a: "first" });
  writeFiles(p.cwd, { a: "first, and mine" });
  await p.write("a", "second, and mine");
  await expect(p.undo()).rejects.toThrow("asked about a");
});

test("a file of the user's keeps the folder that the turn made", async () => {
  const p = project({});
  await p.turn({ "dir/a": "a" });
  writeFiles(p.cwd, { "dir/mine": "" });
  await p.undo();
  expect(fs.readdirSync(join(p.cwd, "dir"))).toEqual(["mine"]);
});

test("a path that has become a link is never written through", async () => {
  const p = project({ "dir/a": "old" });
  const outside = place({ a: "new" });
  await p.turn({ "dir/a": "new" });
  fs.rmSync(join(p.cwd, "dir"), { recursive: true });
  fs.symlinkSync(outside.cwd, join(p.cwd, "dir"), "junction");
  expect(await p.undo(async () => true)).toEqual([{ path: "dir/a", outcome: "kept" }]);
  expect(p.read("dir/a")).toBe("new");
});

test("a write that failed is no turn to undo", async () => {
  const p = project({ a: "old", locked: "x" });
  await p.turn({ a: "new" });
  fs.chmodSync(join(p.cwd, "locked"), 0o444);
  await expect(p.turn({ locked: "y" })).rejects.toThrow(/read-only/);
  expect(await p.undo()).toEqual([{ path: "a", outcome: "restored" }]);
});

test("another folder's turns are out of reach", async () => {
  const p = project({ a: "old" });
  await p.turn({ a: "new" });
  const { cwd } = place({ a: "new" });
  expect(await undoLastTurn(diskWorkspace(cwd), { home: p.home, cwd }, neverAsked)).toEqual([]);
});

test("the newest fifty turns are kept", async () => {
  const p = project({ a: "0" });
  for (let n = 1; n <= 53; n++) await p.turn({ a: String(n) });
  while ((await p.undo()).length > 0);
  expect(p.read("a")).toBe("3");
});
