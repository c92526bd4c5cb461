import * as fs from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { applyChanges } from "../../../cli/history/apply.ts";
import { applyEdits, editsBetween } from "../../../cli/history/changes.ts";
import { readSession } from "../../../cli/history/sessions.ts";
import { sha256 } from "../../../cli/system/sha256.ts";
import { project, replayTarget } from "../../support/checkpoints.ts";
import { newestFile } from "../../support/history.ts";
import { SECRET } from "../../support/toolbox.ts";

const FILES = {
  ".gitignore": "*.log\n",
  "a.js": "one\r\ntwo\r\n",
  "old/pic": "\0binary",
  "run.sh": "",
  gone: "x",
};

async function replay(events, to = project(FILES)) {
  const outcomes = {};
  for await (const { path, outcome, why } of applyChanges(events, replayTarget(to)))
    outcomes[path] = why ?? outcome;
  return { ...to, outcomes };
}

test("a replay of commands, undos and redos gives the same tree, and can itself be undone", async () => {
  const p = project(FILES);
  const s = p.session();
  await s.turn("format", ({ run }) =>
    run(() => {
      p.put("a.js", "one;\r\ntwo\r\nthree");
      fs.renameSync(p.at("old"), p.at("new"));
      fs.chmodSync(p.at("run.sh"), 0o755);
      fs.symlinkSync("a.js", p.at("link"));
      fs.mkdirSync(p.at("empty"));
      p.remove("gone");
    }),
  );
  await s.turn("regret", async ({ write, remove }) => [await write("src/b.js", "b"), await remove("a.js")]);
  for (const step of [s.undo, s.undo, s.redo]) await step();

  const { events } = readSession(p.home, s.id);
  const teammate = await replay(events);
  expect(teammate.tree()).toEqual(p.tree());
  expect((await replay(events, teammate)).tree()).toEqual(p.tree());
  const other = await replay(events);
  await other.undo();
  expect(other.tree()).toEqual(project(FILES).tree());
});

test("secrets, ignored files and the user's own work stay out of the log, and a replay names them", async () => {
  const p = project(FILES);
  const s = p.session();
  const made = { ".env": "TOKEN=NEEDLE", "run.log": "NEEDLE", "key.js": `use("${SECRET}")`, bin: "\0NEEDLE" };
  await s.turn("make", ({ run }) => run(() => Object.entries(made).map(([path, text]) => p.put(path, text))));
  const { events } = readSession(p.home, s.id);
  p.put("key.js", "my NEEDLE");
  await s.undo(async () => true);
  await s.redo();

  expect(fs.readFileSync(newestFile(p.home), "utf8")).not.toMatch(new RegExp(`NEEDLE|${SECRET}`));
  expect((await replay(events)).outcomes).toEqual({
    ".env": expect.stringMatching(/secret/),
    "key.js": expect.stringMatching(/secret/),
    bin: expect.stringMatching(/not UTF-8 text/),
    "run.log": "skipped",
  });
});

test.each([
  ["../escape", { edits: [{ line: 1, removed: 0, text: "x" }] }],
  ["sub/../b", { edits: [{ line: 1, removed: 0, text: "x" }] }],
  [".git/hooks/pre-commit", { edits: [{ line: 1, removed: 0, text: "x" }] }],
  ["link", { link: "/", after: sha256("/") }],
  ["link", { link: ".git/config", after: sha256(".git/config") }],
  ["wrong", { edits: [{ line: 1, removed: 0, text: "y" }] }],
  ["a.js", { before: sha256("another"), after: null }],
])("a replay refuses a row that names %s with %o", async (path, change) => {
  const files = [{ path, before: null, after: sha256("x"), ...change }];
  const { outcomes, tree, at } = await replay([{ type: "changes", cause: "call", files }]);
  expect(outcomes[path]).not.toMatch(/^(?:applied|present)$/);
  expect([tree(), fs.existsSync(at("../escape")), fs.existsSync(at(".git"))]).toEqual([
    project(FILES).tree(),
    false,
    false,
  ]);
});

test("logged edits turn any text into any other", () => {
  const text = fc
    .array(fc.constantFrom("a", "b", "\n", "\n", "\r\n", "\r", "\\"), { maxLength: 30 })
    .map((parts) => parts.join(""));
  fc.assert(
    fc.property(text, text, (before, after) => applyEdits(before, editsBetween(before, after)) === after),
    { seed: 3, numRuns: 500 },
  );
});
