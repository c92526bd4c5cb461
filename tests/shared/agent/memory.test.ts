import { expect, test } from "vitest";
import { SUMMARY_PROMPT } from "../../../shared/agent/prompt/wording.ts";
import { fileTools } from "../../../shared/files/tools.ts";
import { promptTokens } from "../../../shared/models/tokens.ts";
import { scriptedModel, testAgent } from "../../support/scripted-model.ts";
import { memoryWorkspace } from "../../support/toolbox.ts";

/** About ten tokens a line. */
const prose = (label, lines) =>
  Array.from({ length: lines }, (_, n) => `${label} says something on line ${n}`).join("\n");
const textOf = ({ messages }) => messages.map(({ text }) => text).join("\n");
const read = (path) => ({ calls: [["read_file", { path }]] });
const edit = (path) => ({
  calls: [["edit_file", { path, old_text: "line 0\n", new_text: "line zero\n" }]],
});

const NAMES = ["ant", "bee", "cat", "dog", "eel", "fox", "gnu", "hen"];
const PLAN = Array.from({ length: 10 }, (_, n) => `${n + 1}. ${prose(`point ${n + 1}`, 8)}`).join("\n");

function setUp(script) {
  const { workspace } = memoryWorkspace(Object.fromEntries(NAMES.map((name) => [name, prose(name, 100)])));
  const steps = [...script];
  const model = scriptedModel(
    Array(99).fill(({ system }) => (system === SUMMARY_PROMPT ? "NOTES" : steps.shift())),
  );
  const last = () => model.requests.at(-1);
  const inView = () => NAMES.filter((name) => textOf(last()).includes(`${name} says something on line 99`));
  return { model, last, inView, ...testAgent(model, { tools: fileTools(workspace) }) };
}

test("a follow-up keeps all of the last turn while it fits", async () => {
  const { run, model, eventsOf } = setUp([...NAMES.slice(0, 4).map(read), PLAN, "Done."]);
  await run("plan the change");
  await run("do number 8");
  const [before, after] = model.requests.slice(-2).map(textOf);
  expect(after).toBe(`${before}\n${PLAN}\ndo number 8`);
  expect(eventsOf("compaction")).toEqual([]);
});

test("a follow-up that does not fit keeps the last answer whole, and the newest reads", async () => {
  const { run, last, inView } = setUp([...NAMES.slice(0, 6).map(read), PLAN, "Done."]);
  await run("plan the change");
  await run("do number 8");
  expect(textOf(last())).toContain(PLAN);
  expect(inView()).toEqual(["dog", "eel", "fox"]);
  expect(textOf(last())).toContain("[100 lines of ant dropped to save room.]");
});

test("the last answer stays whole through any amount of further work", async () => {
  const write = (n) => ({ calls: [["write_file", { path: `new-${n}`, content: prose("new", 80) }]] });
  const { run, model, eventsOf } = setUp([
    read("ant"),
    PLAN,
    ...NAMES.flatMap((name, n) => [read(name), write(n)]),
    "Done.",
  ]);
  await run("plan the change");
  await run("go ahead");
  expect(eventsOf("compaction").map(({ stage }) => stage)).toContain("summary");
  const steps = model.requests.slice(2).filter(({ tools }) => tools.length);
  expect(steps.map((request) => textOf(request).split(PLAN).length - 1)).toEqual(
    Array(2 * NAMES.length + 1).fill(1),
  );
  expect(textOf(model.requests.at(-1))).toContain("[1 earlier turn was dropped to save room.]");
});

test("compaction keeps the file that is being edited, and leaves the window well filled", async () => {
  const { run, last, inView, eventsOf } = setUp([
    read("ant"),
    edit("ant"),
    ...NAMES.slice(1, 7).map(read),
    "Done.",
  ]);
  await run("go");
  expect(eventsOf("compaction")).toHaveLength(1);
  expect(inView()).toEqual(["ant", "eel", "fox", "gnu"]);
  expect(promptTokens(last())).toBeGreaterThan(3_500);
});

test("what a later step supersedes goes before what is merely old", async () => {
  const { run, last, inView } = setUp([
    ...["ant", "bee", "cat", "bee", "cat", "bee", "cat"].map(read),
    "Done.",
  ]);
  await run("go");
  expect(inView()).toEqual(["ant", "bee", "cat"]);
  expect(textOf(last())).toContain("[100 lines of bee dropped as out of date.]");
});

test("an input that fits is sent whole, and leaves room for a result", async () => {
  const text = prose("diff", 450);
  const { run, model, eventsOf } = setUp([read("ant"), "Done."]);
  await run("review this", { attachments: [{ name: "stdin", text }] });
  for (const request of model.requests) expect(textOf(request)).toContain(text);
  expect(textOf(model.requests[1])).toContain("ant says something");
  expect(eventsOf("compaction")).toEqual([]);
});
