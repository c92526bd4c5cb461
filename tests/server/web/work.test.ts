import fc from "fast-check";
import { expect, test } from "vitest";
import { blankWork, redoTurn, undoTurn, withEvent } from "../../../server/web/play/session/work.ts";
import { MemoryWorkspace } from "../../../server/web/play/session/workspace.ts";
import { forBrowser } from "../../../server/web/play/view/wording.ts";
import { OWN_KEY_ADVICE } from "../../../shared/protocol/errors.ts";

/** A step writes a byte to a path, or removes the file. */
const steps = fc.array(fc.tuple(fc.constantFrom("a", "b", "c"), fc.option(fc.nat(255), { freq: 3 })));

function afterTurn(before, turn) {
  let work = withEvent(before, { type: "prompt", text: "go", substrate: "agent" }, before.files);
  for (const [path, byte] of turn) {
    const files = new Map(work.files).set(path, Uint8Array.of(byte));
    if (byte === null) files.delete(path);
    work = withEvent(work, { type: "note", text: path }, files);
  }
  return work;
}

test("undo walks back through every earlier state, and redo forward again", () => {
  const walks = fc.property(fc.array(steps, { maxLength: 6 }), (turns) => {
    const states = [blankWork()];
    for (const turn of turns) states.push(afterTurn(states.at(-1), turn));
    let work = states[turns.length];
    for (const [move, visited] of [
      [undoTurn, states.toReversed()],
      [redoTurn, states],
    ] as const) {
      for (const { entries, files } of visited.slice(1)) {
        work = move(work);
        expect([work.entries, work.files]).toEqual([entries, files]);
      }
    }
  });
  fc.assert(walks, { seed: 1 });
});

test.each([
  ["a.tar.gz", "a.tar-2.gz"],
  ["README", "README-2"],
  [".env", ".env-2"],
])("a second %s is added as %s", (name, second) => {
  const workspace = new MemoryWorkspace();
  expect([1, 2].map((byte) => workspace.add(name, Uint8Array.of(byte)))).toEqual([name, second]);
});

test.each([
  [`No turns. Try again in 5 minutes. ${OWN_KEY_ADVICE}`, "No turns. Try again in 5 minutes."],
  ["Too large. A paid key of your own (polycode login) admits more.", "Too large."],
  ["The model `x-1.5` is gone.", "The model x-1.5 is gone."],
])("a browser is told %j as %j", (message, told) => expect(forBrowser(message)).toBe(told));
