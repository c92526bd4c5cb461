import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test, vi } from "vitest";
import { readSession } from "../../../cli/history/sessions.ts";
import { verifyLog } from "../../../cli/history/verify.ts";
import { sha256 } from "../../../cli/system/sha256.ts";
import { Pack } from "../../../cli/workspace/file-state.ts";
import { changesSince, takeSnapshot } from "../../../cli/workspace/snapshot.ts";
import { checkpointNumbers, pruneHome, STORE_LIMITS } from "../../../cli/workspace/store.ts";
import { diffOf, Timeline } from "../../../cli/workspace/turns.ts";
import { describeReversal, undo } from "../../../cli/workspace/undo.ts";
import { project } from "../../support/checkpoints.ts";
import { place, record } from "../../support/history.ts";
import { writeFiles } from "../../support/machine.ts";
import { prompt, toolResult, turnEnd } from "../../support/recorded-events.ts";

// Waiting for the disk is tested with the faults, and would be most of these tests' time.
vi.mock("node:fs", async (original) => ({
  ...(await original<typeof fs>()),
  fsyncSync() {},
  fdatasyncSync() {},
}));

const yes = async () => true;
const no = async () => false;
const { signal } = new AbortController();

describe("what a turn changed", () => {
  test("comes back, whether a file tool, a command or an MCP tool changed it", async () => {
    const p = project({ "big.js": Buffer.from("\xef\xbb\xbfcaf\xe9\r\n\0", "latin1"), gone: "x" });
    const before = p.tree();
    await p.session().turn("split big.js", async ({ write, remove, run, mcp }) => {
      await write("src/a.js", "a");
      await mcp(() => p.put("b.js", "b"));
      await remove("gone");
      await run(() => p.remove("big.js"));
    });
    expect(describeReversal(await p.undo())).toBe(
      'Undid "split big.js".\nremoved b.js\nrestored big.js\nrestored gone\nremoved src/a.js',
    );
    expect(p.tree()).toEqual(before);
  });

  test("includes modes, links, renames, empty folders and small ignored files", async () => {
    const p = project({ ".gitignore": ".env\n", ".env": "A=1", "run.sh": "", "old/a": "a", file: "f" });
    fs.mkdirSync(p.at("empty"), 0o750);
    fs.symlinkSync("old/a", p.at("link"));
    const before = p.tree();
    await p.session().turn("rearrange", ({ run }) =>
      run(() => {
        fs.chmodSync(p.at("run.sh"), 0o755);
        fs.renameSync(p.at("old"), p.at("new"));
        for (const path of [".env", "empty", "link", "file"]) p.remove(path);
        fs.symlinkSync("new", p.at("old"));
        p.put("file/inner", "now a folder");
        p.put("link", "now a file");
      }),
    );
    const after = p.tree();
    await p.undo();
    expect(p.tree()).toEqual(before);
    await p.redo();
    expect(p.tree()).toEqual(after);
  });

  test("is one change when a formatter follows an edit", async () => {
    const p = project({ a: "old" });
    await p.session().turn("edit", async ({ write, run }) => {
      await write("a", "new");
      await run(() => p.put("a", "new;\n"));
    });
    await p.undo();
    expect(p.read("a")).toBe("old");
  });

  test("covers the whole project from a subfolder", async () => {
    const p = project({ "app/a": "a", "lib/b": "b" }, { folder: "app" });
    await p.session().turn("reset", ({ run }) => run(() => p.put("../lib/b", "")));
    expect((await p.undo()).files).toEqual([{ path: "../lib/b", outcome: "restored" }]);
  });

  test("leaves ignored folders out, and names one that is gone", async () => {
    const p = project({
      ".gitignore": "\uFEFFout/\r\n\r\n# Built.\r\n*.bin\r\n",
      "out/a": "a",
      "node_modules/b": "b",
      "x.bin": "x".repeat(2 ** 21),
    });
    await p.session().turn("clean", ({ run }) =>
      run(() => {
        for (const path of ["out", "x.bin"]) p.remove(path);
        p.put("node_modules/c", "c");
      }),
    );
    expect((await p.undo()).files).toEqual([
      { path: "out", outcome: "lost" },
      { path: "x.bin", outcome: "lost" },
    ]);
    expect(p.read("node_modules/c")).toBe("c");
  });

  test("is not confused by a change of .gitignore", async () => {
    const p = project({ ".gitignore": "private/\n", "private/a": "a", "src/b": "b" });
    const before = p.tree();
    await p.session().turn("ignore", ({ run }) => run(() => p.put(".gitignore", "src/\n")));
    expect((await p.undo()).files).toEqual([{ path: ".gitignore", outcome: "restored" }]);
    expect(p.tree()).toEqual(before);
  });

  test("does not include the only copy of a file that was moved in", async () => {
    const p = project({ ".gitignore": "data/\n", "data/only": "precious" });
    await sleep(30);
    await p.session().turn("move", ({ run }) => run(() => fs.renameSync(p.at("data/only"), p.at("only"))));
    const knowsBirth = fs.statSync(p.at("only")).birthtimeMs < fs.statSync(p.at("only")).ctimeMs;
    expect((await p.undo(no)).files).toEqual([{ path: "only", outcome: knowsBirth ? "kept" : "removed" }]);
  });
});

describe("which turn is undone", () => {
  test("the last, even if it only ran a command or changed nothing", async () => {
    const p = project({ a: "0", b: "0" });
    const s = p.session();
    await s.turn("edit", ({ write }) => write("a", "1"));
    await s.turn("sed", ({ run }) => run(() => p.put("b", "1")));
    await s.turn("test", ({ run }) => run(() => {}));
    await s.turn("ask");
    for (const title of ["ask", "test"])
      expect((await p.undo()).headline).toContain(`"${title}", changed no files`);
    await p.undo();
    expect([p.read("a"), p.read("b")]).toEqual(["1", "0"]);
    await p.undo();
    expect((await p.undo()).headline).toMatch(/^Nothing to undo/);
  });

  test("a session's own, though another wrote later and even during its command", async () => {
    const p = project({ mine: "0", theirs: "0" });
    const [me, other] = [p.session(), p.session()];
    await me.turn("mine", ({ run }) =>
      run(async () => {
        p.put("mine", "1");
        await other.turn("theirs", ({ write }) => write("theirs", "1"));
      }),
    );
    await me.undo();
    expect([p.read("mine"), p.read("theirs")]).toEqual(["0", "1"]);
  });

  test("never another folder's", async () => {
    const p = project({ a: "old" });
    await p.session().turn("edit", ({ write }) => write("a", "new"));
    const elsewhere = project({ a: "new" }).session({ home: p.home });
    expect((await elsewhere.undo()).files).toEqual([]);
  });

  test("one that version 0.1.0 recorded, from its own session only", async () => {
    const p = project({ a: "new" });
    const [before, after] = [sha256("old"), sha256("new")];
    const id = record(p, [
      prompt("edit"),
      toolResult("edit_file", "", { change: { path: "a", before, after } }),
      turnEnd("ok"),
    ]);
    const note = JSON.stringify({ path: "a", before, expected: [after], interleaved: false, newFolders: [] });
    writeFiles(join(p.reach().store, "1"), {
      [`${sha256("a")}.json`]: note,
      [`${sha256("a")}.bytes`]: "old",
    });
    expect((await p.session().undo()).files).toEqual([]);
    await undo(p.reach(id));
    expect(p.read("a")).toBe("old");
  });

  test("a commit is named, and stays", async () => {
    const p = project({ a: "old", ".git/HEAD": "1".repeat(40) });
    await p.session().turn("commit", ({ run }) => run(() => p.put(".git/HEAD", "2".repeat(40))));
    expect(await p.undo()).toMatchObject({
      files: [],
      notes: [expect.stringContaining("commit 222222222222")],
    });
    expect(p.read(".git/HEAD")).toBe("2".repeat(40));
  });

  test("an undo from the shell joins the log of a session that is still open", async () => {
    const p = project({ a: "old" });
    const s = p.session();
    await s.turn("edit", ({ write }) => write("a", "new"));
    await p.undo();
    await s.turn("go on");
    const { lineage } = readSession(p.home, s.id);
    expect(lineage.map(({ type, data }) => data.cause ?? type).slice(-4)).toEqual([
      "turn_end",
      "undo",
      "prompt",
      "turn_end",
    ]);
    expect(lineage.slice(1).map(({ parent }) => parent)).toEqual(
      lineage.slice(0, -1).map(({ hash }) => hash),
    );
    expect(verifyLog(p.home).breaks).toEqual([]);
  });
});

describe("the user's own work", () => {
  async function editedAfter() {
    const p = project({ a: "old", b: "old" });
    await p.session().turn("edit", ({ run }) => run(() => ["a", "b"].map((path) => p.put(path, "new"))));
    p.put("b", "mine");
    return p;
  }

  test("is kept on a no, and stopping at the question changes nothing", async () => {
    const p = await editedAfter();
    await expect(p.undo()).rejects.toThrow("asked about b");
    expect(p.read("a")).toBe("new");
    await p.undo(no);
    expect([p.read("a"), p.read("b")]).toEqual(["old", "mine"]);
  });

  test("comes back with a redo after a forced undo", async () => {
    const p = await editedAfter();
    await p.undo(yes);
    expect(p.read("b")).toBe("old");
    await p.redo();
    expect([p.read("a"), p.read("b")]).toEqual(["new", "mine"]);
    expect((await p.redo()).headline).toBe("Nothing to redo.");
  });

  test("is kept if it is saved while the question is open", async () => {
    const p = await editedAfter();
    const { files } = await p.undo(async () => !void p.put("a", "just saved"));
    expect([files[0], p.read("a")]).toEqual([{ path: "a", outcome: "kept" }, "just saved"]);
  });

  test("between two of the turn's writes needs a yes too", async () => {
    const p = project({ a: "old" });
    await p.session().turn("edit", async ({ write }) => {
      await write("a", "first");
      p.put("a", "first, and mine");
      await write("a", "second, and mine");
    });
    await expect(p.undo()).rejects.toThrow("asked about a");
  });

  test("keeps the folder that the turn made, and a mode that was set since", async () => {
    const p = project({ a: "old" });
    await p.session().turn("edit", async ({ write }) => [await write("dir/a", "a"), await write("a", "new")]);
    p.put("dir/mine", "");
    fs.chmodSync(p.at("a"), 0o700);
    await p.undo();
    expect([fs.readdirSync(p.at("dir")), p.tree()]).toMatchObject([["mine"], { a: "700 old" }]);
  });

  test("is never written through a link", async () => {
    const p = project({ "dir/a": "old" });
    await p.session().turn("edit", ({ write }) => write("dir/a", "new"));
    p.remove("dir");
    fs.symlinkSync(place({ a: "new" }).cwd, p.at("dir"), "junction");
    expect((await p.undo(yes)).files).toEqual([{ path: "dir/a", outcome: "kept" }]);
    expect(p.read("dir/a")).toBe("new");
  });
});

test("a diff shows the last turn's changes or the session's", async () => {
  const p = project({ a: "0\n", b: "0\n" });
  const s = p.session();
  await s.turn("one", ({ write }) => write("a", "1\n"));
  await s.turn("two", ({ run }) => run(() => p.remove("b")));
  const diff = (from?) =>
    new Timeline(p.reach(s.id)).changesFrom(from).map((change) => diffOf(p.reach(), change, (text) => text));
  expect(diff(s.turnIds[1])).toEqual(["--- a/b\n+++ b/b\n@@ -1,1 +0,0 @@\n-0"]);
  expect(diff()).toHaveLength(2);
});

describe("limits", () => {
  test("a turn that only reads stores nothing", async () => {
    const p = project({ a: "a" });
    await p.session().turn("look", ({ run }) => run(() => {}, "git status && cat a | wc -l"));
    expect(fs.existsSync(join(p.home, "undo"))).toBe(false);
  });

  test("in the home folder the user is told once, and a destructive command has to ask", async () => {
    const p = project({ a: "a" });
    const s = p.session({ userHome: p.cwd });
    await s.turn("tidy", async ({ run }) => [
      await run(() => {}, "make"),
      await run(() => p.remove("a"), "rm a"),
    ]);
    expect(s.warnings).toEqual([expect.stringMatching(/^No checkpoint.*home folder/)]);
    expect(s.calls.map(({ caution }) => caution)).toEqual([
      undefined,
      expect.stringMatching(/cannot be undone/),
    ]);
    expect((await p.undo()).notes).toEqual([expect.stringMatching(/not taken back.*home folder/)]);
  });

  test.each([
    [{ files: 2 }, /over 2 files/],
    [{ bytes: 2 }, /neither ignored nor committed/],
  ])("a tree past %o gets no snapshot, and nothing of it is kept", async (limits, message) => {
    const p = project({ a: "a", b: "b", c: "c" });
    await expect(takeSnapshot({ ...p.reach(), limits }, signal)).rejects.toThrow(message);
    const stored = fs.existsSync(p.home) ? fs.readdirSync(p.home, { recursive: true }) : [];
    expect(stored.filter((name) => name.endsWith(".pack"))).toEqual([]);
  });

  test("what a command removed is found even if it took the tree past the limits", async () => {
    const p = project({ a: "a" });
    const limited = { ...p.reach(), limits: { files: 2, bytes: 4096 } };
    const before = await takeSnapshot(limited, signal);
    p.remove("a");
    for (const name of ["x", "y", "z/z"]) p.put(name, name.repeat(5000));
    const changes = await new Pack(limited.store, "1").fill((pack) => changesSince(limited, before, pack));
    expect(changes.find(({ path }) => path === "a")).toMatchObject({
      before: { copy: expect.anything() },
      after: null,
    });
  });

  test("the newest fifty turns are kept", async () => {
    const p = project({ a: "0" });
    const s = p.session();
    for (let n = 1; n <= 52; n++) await s.turn(`turn ${n}`, ({ write }) => write("a", String(n)));
    const { notes } = await s.rewind(0);
    expect([p.read("a"), notes.length]).toEqual(["2", 2]);
  });

  test("the oldest checkpoints go when they pass the limit of age or of bytes", async () => {
    const p = project({ a: "0".repeat(10_000) });
    const s = p.session();
    for (const n of [1, 2, 3]) await s.turn("edit", ({ write }) => write("a", String(n).repeat(10_000)));
    const { store } = p.reach();
    const age = (path, days) => fs.utimesSync(path, 0, new Date(Date.now() - days * 86_400_000));
    for (const [number, days] of [
      [1, 31],
      [2, 2],
      [3, 1],
    ])
      age(join(store, String(number)), days);
    const prune = (limits?) => {
      age(join(dirname(store), "pruned"), 1);
      pruneHome(p.home, limits);
      return checkpointNumbers(store);
    };
    expect(prune()).toEqual([2, 3]);
    expect(prune({ ...STORE_LIMITS, bytes: 15_000 })).toEqual([3]);
  });
});
