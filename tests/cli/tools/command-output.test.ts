import fc from "fast-check";
import { expect, test } from "vitest";
import { CommandOutputs } from "../../../cli/tools/command-output.ts";
import { cutOutput } from "../../../shared/agent/prompt/cut.ts";
import { DEFAULT_LIMITS } from "../../../shared/files/limits.ts";
import { SECRET, testToolbox } from "../../support/toolbox.ts";

const ROOM = 1900;
const GAP = /^\[(\d+) lines? cut, from line (\d+)\./;
const times = (count, make) => Array.from({ length: count }, (_, n) => make(n));

/** As the model gets it. */
function shown(lines, room = ROOM) {
  const output = new CommandOutputs().capture(DEFAULT_LIMITS);
  output.push(`${lines.join("\n")}\n`);
  return cutOutput(output.shown(room), room);
}

test.each([3000, 200_000])("of %i lines, those shown and those said to be cut add up", (total) => {
  const lines = shown(times(total, (n) => `line ${n} of a long and rather wordy build log`)).split("\n");
  const gaps = lines.flatMap((line) => GAP.exec(line)?.[1] ?? []);
  expect(gaps).toEqual([String(total - lines.length + 1)]);
  expect(lines.length).toBeGreaterThan(100);
});

test("every line is shown in its place or counted in a gap, at any size", () => {
  const kinds = fc.array(fc.constantFrom("ok 1 -", "not ok 2 -", "TypeError:", "plain"), { minLength: 1 });
  const sizes = fc.tuple(kinds, fc.integer({ min: 21, max: 1500 }), fc.integer({ min: 300, max: 4000 }));
  const property = fc.property(sizes, ([kinds, total, room]) => {
    const lines = times(total, (n) => `${n % 7 ? "ok 1 -" : kinds[n % kinds.length]} case ${n}`);
    let next = 1;
    for (const line of shown(lines, room).split("\n")) {
      const [, cut = 1, from] = GAP.exec(line) ?? [];
      expect(from ?? line).toBe(from ? String(next) : lines[next - 1]);
      next += Number(cut);
    }
    expect(next).toBe(total + 1);
  });
  fc.assert(property, { seed: 19, numRuns: 40 });
});

test.each([
  [
    "node:test",
    "ok 7 - handles Error",
    ["not ok 8 - adds", "  ---", "  expected: 3", "  actual: 4"],
    "# fail 1",
  ],
  [
    "pytest",
    "t.py::test_a PASSED",
    ["____ test_adds ____", "", ">   assert f() == 3", "E   assert 4 == 3"],
    "1 failed",
  ],
  ["Jest", "PASS a.test.js", ["  ● sum › adds", "", "    Expected: 3", "    Received: 4"], "Tests: 1 failed"],
  ["Go", "--- PASS: TestA", ["--- FAIL: TestAdds (0.00s)", "    a_test.go:9: got 4"], "FAIL"],
  ["Cargo", "   Compiling a", ["error[E0308]: mismatched types", " --> src/a.rs:4:5"], "could not compile"],
  ["tsc", "Building", ["src/a.ts(4,5): error TS2322: Wrong type."], "Found 1 error."],
  ["gcc", "cc -c a.c", ["a.c:4:5: error: expected ';'", "    4 | f()"], "make: *** [all] Error 1"],
])("keeps a failure from the middle of %s's output, and the summary", (_name, pass, failure, summary) => {
  const noise = times(1500, (n) => (n % 10 ? `${pass} ${n}` : `console.log: expected Error ${n}`));
  const text = shown([...noise, ...failure, ...noise, summary]);
  expect(text).toContain(failure.join("\n"));
  expect(text.endsWith(summary)).toBe(true);
});

test("the whole can be read and searched without running it again, with secrets hidden, and not written", async () => {
  const { call, read } = await testToolbox({ files: { key: `${SECRET}\n` } });
  const command = "echo ran >> runs; seq 5000; cat key; seq 5002 9000";
  const [path] = /output:\w+/.exec((await call("bash", { command }, { room: ROOM })).text);
  expect((await call("read_file", { path, offset: 5000, limit: 3 })).text).toMatch(
    /^5000\n\[REDACTED:groq-key]\n5002\n\[Lines 5000-5002 of 9000\./,
  );
  expect((await call("grep", { path, pattern: "^4321$" })).text).toContain(`4320\t4320\n${path}:4321:4321\n`);
  expect((await call("grep", { path, pattern: "gsk_" })).text).toBe("No matches.");
  await expect(call("write_file", { path, content: "" })).rejects.toThrow("can only be read");
  await expect(call("read_file", { path: "output:000000" })).rejects.toThrow("no longer kept");
  expect(read("runs")).toBe("ran\n");
});
