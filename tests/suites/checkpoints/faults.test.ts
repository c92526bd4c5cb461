// Every file-system call of a write, a checkpoint and an undo fails in turn: alone, as on a full disk, and with all
// that follow it, as when the process is killed.
import * as fs from "node:fs";
import { basename, dirname, join } from "node:path";
import { beforeEach, expect, test, vi } from "vitest";
import { updateConfigText } from "../../../cli/config/config-file.ts";
import { readSession } from "../../../cli/history/sessions.ts";
import { verifyLog } from "../../../cli/history/verify.ts";
import { isDraft } from "../../../cli/system/files.ts";
import { project } from "../../support/checkpoints.ts";

const disk = vi.hoisted(() => ({
  callsLeft: Number.POSITIVE_INFINITY,
  stays: false,
  hasFailed: false,
  trace: [],
}));

vi.mock("node:fs", async (original) => {
  const real = await original<typeof fs>();
  const paths = new Map();
  const changing = [
    "open",
    "write",
    "writeFile",
    "fsync",
    "fdatasync",
    "rename",
    "unlink",
    "mkdir",
    "rmdir",
    "symlink",
    "fchmod",
    "chmod",
  ];
  const wrap =
    (name) =>
    (first, ...rest) => {
      const isChange = name !== "open" || (typeof rest[0] === "string" && rest[0] !== "r");
      if (isChange && (disk.callsLeft-- === 0 || (disk.stays && disk.hasFailed))) {
        if (name === "writeFile" && !disk.hasFailed)
          real.writeFileSync(first, rest[0].slice(0, rest[0].length / 2));
        disk.hasFailed = true;
        throw Object.assign(new Error("ENOSPC"), { code: "ENOSPC" });
      }
      disk.trace.push({ name, path: paths.get(first) ?? first, to: rest[0] });
      const result = name.endsWith("sync") ? undefined : real[`${name}Sync`](first, ...rest);
      if (name === "open") paths.set(result, first);
      return result;
    };
  return { ...real, ...Object.fromEntries(changing.map((name) => [`${name}Sync`, wrap(name)])) };
});

beforeEach(() => void Object.assign(disk, { trace: [] }));

/** Runs `work` with a fault at its nth call, and resolves to what it threw. */
async function failing(nth, stays, work) {
  Object.assign(disk, { callsLeft: nth, stays, hasFailed: false, trace: [] });
  const error = await work().then(
    () => undefined,
    (error) => error,
  );
  Object.assign(disk, { callsLeft: Number.POSITIVE_INFINITY, stays: false });
  return error;
}

/** A command's own work is not ours to fail. */
function unfailing(work) {
  const saved = { ...disk };
  Object.assign(disk, { callsLeft: Number.POSITIVE_INFINITY, stays: false });
  work();
  Object.assign(disk, saved);
}

const filesOf = (p) =>
  Object.fromEntries(Object.entries(p.tree()).filter(([path]) => !isDraft(basename(path))));
const yes = async () => true;

async function work(p, s, { write, run }) {
  await write("a", "new");
  await run(() => {
    if (!s.calls.at(-1).caution) unfailing(() => [p.remove("dir"), p.put("c", "made")]);
  });
}

test.each([false, true])("a fault in a turn loses nothing (the process dies: %s)", async (dies) => {
  let nth = 0;
  do {
    const p = project({ a: "old", "dir/b": "b" });
    const before = p.tree();
    const s = p.session();
    const error = await failing(nth++, dies, () => s.turn("work", (calls) => work(p, s, calls)));
    expect(["old", "new"]).toContain(p.read("a"));
    if (error && !dies && p.read("a") === "old") expect(error.message).toMatch(/the disk is full/);

    await p.undo(yes);
    expect(filesOf(p), `fault ${nth}`).toEqual(before);
    await s.turn("again");
    expect(verifyLog(p.home).breaks).toEqual([]);
    const { lineage } = readSession(p.home, s.id);
    expect(lineage.slice(1).map(({ parent }) => parent)).toEqual(
      lineage.slice(0, -1).map(({ hash }) => hash),
    );
  } while (disk.hasFailed);
  expect(nth).toBeGreaterThan(50);
});

test.each([false, true])("a fault in a forced undo loses nothing (the process dies: %s)", async (dies) => {
  let nth = 0;
  do {
    const p = project({ a: "old", "dir/b": "b" });
    const before = p.tree();
    const s = p.session();
    await s.turn("work", (calls) => work(p, s, calls));
    p.put("a", "the user's");
    const after = p.tree();

    await failing(nth++, dies, () => p.undo(yes));
    await p.undo(yes);
    expect(filesOf(p), `fault ${nth}`).toEqual(before);
    await p.redo();
    expect(filesOf(p), `fault ${nth}`).toEqual(after);
  } while (disk.hasFailed);
  expect(nth).toBeGreaterThan(25);
});

/** The files and folders that a power cut just before this call would have found with changes still in memory. */
function unsyncedBefore(isCall) {
  const dirty = new Set<string>();
  for (const call of disk.trace) {
    const { name, path, to } = call;
    if (isCall(call))
      return [...dirty].filter((path) => fs.existsSync(path) && !/locks|latest|pruned/.test(path));
    if (name.endsWith("sync")) dirty.delete(path);
    else if (name.startsWith("write")) dirty.add(path);
    else if (name === "mkdir" || (name === "open" && to === "wx")) dirty.add(dirname(path));
    else if (name === "rename" && dirty.delete(path)) dirty.add(to);
  }
  return expect.unreachable("no such call");
}

test("the backup is on disk before the overwrite, and a finished turn before HEAD names it", async () => {
  const p = project({ a: "old" });
  const s = p.session();
  await s.turn("first");
  disk.trace = [];
  await s.turn("edit", ({ write }) => write("a", "new"));
  const isOverwrite = ({ name, to }) => name === "rename" && to === p.at("a");
  expect(unsyncedBefore(isOverwrite).filter((path) => path.includes("undo") || path === p.at("a"))).toEqual(
    [],
  );
  const isHead = ({ name, to }) => name === "rename" && basename(to) === "HEAD";
  expect(unsyncedBefore(isHead).filter((path) => path.endsWith(".jsonl") || path === p.at("a"))).toEqual([]);
});

test("a saved key is on disk, with its name, when the save returns", () => {
  const path = join(project().home, "secrets.env");
  disk.trace = [];
  updateConfigText(path, () => "KEY=1\n");
  disk.trace.push({ name: "returned" });
  expect(unsyncedBefore(({ name }) => name === "returned")).toEqual([]);
});
