import * as fs from "node:fs";
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { project } from "../../support/checkpoints.ts";

// Waiting for the disk is tested with the faults, and would be most of this test's time.
vi.mock("node:fs", async (original) => ({
  ...(await original<typeof fs>()),
  fsyncSync() {},
  fdatasyncSync() {},
}));

const path = fc.constantFrom("a", "b", "d", "d/a", "d/e", "d/e/f", ".env");
const text = fc.constantFrom("", "one\n", "two\r\n", "\0");
const operation = fc.record({
  does: fc.constantFrom("put", "put", "remove", "move", "chmod", "link", "mkdir"),
  path,
  other: path,
  text,
});
const call = fc.oneof(
  fc.record({ write: path, text }),
  fc.record({ command: fc.array(operation, { maxLength: 3 }) }),
);
const action = fc.oneof(
  { weight: 4, arbitrary: fc.record({ turn: fc.array(call, { maxLength: 3 }) }) },
  {
    weight: 2,
    arbitrary: fc.record({ user: fc.constantFrom("a", "b", "mine"), text: fc.nat(99).map(String) }),
  },
  { weight: 3, arbitrary: fc.constant({ undo: true }) },
  { weight: 2, arbitrary: fc.constant({ redo: true }) },
  { weight: 1, arbitrary: fc.record({ rewind: fc.nat(9) }) },
);

/** Many random operations make no sense in the tree that they meet, and fail as a command would. */
function perform(p, { does, path, other, text }) {
  try {
    if (does === "put") p.put(path, text);
    else if (does === "remove") p.remove(path);
    else if (does === "move") fs.renameSync(p.at(path), p.at(other));
    else if (does === "chmod") fs.chmodSync(p.at(path), 0o750);
    else if (does === "link") fs.symlinkSync(other, p.at(path));
    else fs.mkdirSync(p.at(path));
  } catch {}
}

const pathsOf = (...trees) => [...new Set(trees.flatMap((tree) => Object.keys(tree)))];

/** The tree after some steps are taken back: each path that they changed is as the first to change it found it. */
function without(tree, steps) {
  const expected = { ...tree };
  for (const path of pathsOf(...steps.flatMap(({ from, to }) => [from, to]))) {
    const changing = steps.filter(({ from, to }) => from[path] !== to[path]);
    if (changing.length === 0 || changing[0].from[path] === changing.at(-1).to[path]) continue;
    expected[path] = changing[0].from[path];
    if (expected[path] === undefined) delete expected[path];
  }
  return expected;
}

test("undo, redo and rewind give the expected tree, whatever turns and the user's edits came before", async () => {
  // A write may meet a folder or a link and fail, and an undo may have nothing to take back, but not every time.
  let [written, compared] = [0, 0];
  const property = fc.asyncProperty(fc.array(action, { minLength: 6, maxLength: 14 }), async (actions) => {
    const p = project({ ".gitignore": ".env\n!.env/\n", a: "a", "d/a": "da", ".env": "A=1" });
    const s = p.session();
    const turns = [];
    const undos = [];
    const edited = new Set();
    const ask = async (path) => {
      expect([...edited], "a question about a file that the user never touched").toContain(path);
      return true;
    };
    async function takeBack(steps, run) {
      const from = p.tree();
      await run();
      const expected = without(from, steps);
      // The user's file may stand where a link or a folder was, or the other way round. Then it is left alone.
      const isPlain = (path) => [from, expected].every((tree) => /^(?:644 |undefined)/.test(tree[path]));
      fc.pre([...edited].every(isPlain));
      expect(p.tree()).toEqual(expected);
      compared++;
      return { from, to: expected, steps };
    }

    for (const next of actions) {
      const standing = turns.filter((turn) => !undos.some(({ steps }) => steps.includes(turn)));
      const isChanged = ({ from, to }) => pathsOf(from, to).some((path) => from[path] !== to[path]);
      if ("turn" in next) {
        const from = p.tree();
        await s.turn("work", async ({ write, run }) => {
          for (const call of next.turn)
            if ("write" in call)
              await write(call.write, call.text).then(
                () => written++,
                () => {},
              );
            else await run(() => call.command.map((operation) => perform(p, operation)));
        });
        turns.push({ from, to: p.tree() });
        // A redo over a newer turn is a conflict, which has tests of its own.
        for (const undo of undos) undo.isStale = true;
      } else if ("user" in next) {
        fc.pre(/^(?:644 |undefined)/.test(p.tree()[next.user]));
        p.put(next.user, `the user's ${next.text}`);
        edited.add(next.user);
      } else if ("undo" in next && standing.some(isChanged))
        undos.push(await takeBack(standing.slice(-1), () => s.undo(ask)));
      else if ("redo" in next && undos.length > 0 && !undos.at(-1).isStale)
        await takeBack([undos.pop()], () => s.redo(ask));
      else if ("rewind" in next && standing.some(isChanged)) {
        const changing = standing.filter(isChanged);
        const steps = changing.slice(next.rewind % changing.length);
        undos.push(await takeBack(steps, () => s.rewind(turns.indexOf(steps[0]), ask)));
      }
    }
  });
  await fc.assert(property, {
    seed: Number(process.env.SEED ?? 17),
    numRuns: Number(process.env.RUNS ?? 20),
  });
  expect(Math.min(written, compared)).toBeGreaterThan(5);
});
