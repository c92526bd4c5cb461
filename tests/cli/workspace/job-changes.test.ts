import { expect, test, vi } from "vitest";
import { project } from "../../support/checkpoints.ts";

const askedAbout = (ask) => ask.mock.calls.map(([path]) => path);

test("what a job writes between calls, and after the last, is taken back once the user agrees", async () => {
  const p = project({ source: "1", built: "1", stale: "1" });
  const before = p.tree();
  await p.session().turn("build", async ({ start, write, run }) => {
    await start();
    await write("source", "2");
    p.put("built", "2");
    p.remove("stale");
    await run(() => p.put("report", "ok"));
    p.put("out/late", "2");
  });
  const after = p.tree();
  const ask = vi.fn().mockResolvedValue(true);
  await p.undo(ask);
  expect([p.tree(), askedAbout(ask)]).toEqual([before, ["built", "out/late", "stale"]]);
  await p.redo();
  expect(p.tree()).toEqual(after);
});

test("a file that a job wrote before a call did goes back to how the turn found it", async () => {
  const p = project({ kept: "1" });
  const before = p.tree();
  await p.session().turn("generate", async ({ start, write }) => {
    await start();
    for (const path of ["kept", "made"]) p.put(path, "2");
    for (const path of ["kept", "made"]) await write(path, "3");
  });
  await p.undo(async () => true);
  expect(p.tree()).toEqual(before);
});

test("what the user saves beside an earlier turn's job can be kept", async () => {
  const p = project({ source: "1", mine: "1" });
  const s = p.session();
  await s.turn("serve", ({ start }) => start());
  p.put("between-turns", "mine");
  await s.turn("edit", async ({ write }) => {
    await write("source", "2");
    p.put("mine", "2");
  });
  const ask = vi.fn().mockResolvedValue(false);
  await s.undo(ask);
  expect([p.read("source"), p.read("mine"), askedAbout(ask)]).toEqual(["1", "2", ["mine"]]);
});

test("once the jobs have ended, what changes between calls is the user's again", async () => {
  const p = project({ source: "1" });
  await p.session().turn("build", async ({ start, write }) => {
    await start(Promise.resolve());
    await write("source", "2");
    p.put("mine", "2");
  });
  await p.undo();
  expect([p.read("source"), p.read("mine")]).toEqual(["1", "2"]);
});
