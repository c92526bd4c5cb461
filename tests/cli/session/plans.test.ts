import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { planIn } from "../../../shared/agent/plan.ts";
import { patch, playedSession } from "../../support/played-session.ts";

const PLAN =
  "Findings:\n1. old\n2. older\n3. oldest\n\n## Plan\n1. **Add** the flag in a.ts\n   - with a default of 7\n2. Test it";
const planning = (more = {}) =>
  playedSession({ flags: { allowAll: false, permissionMode: "plan" }, ...more });

test("in plan mode the model knows it, is offered nothing that writes, and still cannot write", async () => {
  const { calls, lastRequest, offered, cwd } = await planning({ files: { a: "" } });
  const results = await calls(["write_file", { path: "b", content: "" }], patch("*** Add File: b\n+b"), [
    "bash",
    { command: "pwd && ls" },
  ]);
  expect(lastRequest().messages[0].content).toContain("Plan mode is on");
  expect(offered()).toEqual(["bash", "read_file", "glob", "grep", "describe_image"]);
  const refusal = expect.stringContaining("Plan mode only reads");
  expect(results).toEqual([refusal, refusal, `${cwd}\na`]);
  expect(existsSync(join(cwd, "b"))).toBe(false);
});

test("the model can ask a user who is there", async () => {
  const answers = ["TOML", undefined];
  const asked = [];
  const { calls, offered } = await planning({
    ask: async (question) => asked.push(question) && answers.shift(),
  });
  const question = ["ask_user", { question: "Which format?", options: ["JSON", "TOML"] }];
  expect(await calls(question, question)).toEqual([
    "The user answered: TOML",
    expect.stringContaining("No answer"),
  ]);
  expect(asked[0]).toEqual({ text: "Which format?", options: ["JSON", "TOML"] });
  expect(offered()).toContain("ask_user");
});

test("a change of mode during a turn holds from the next request", async () => {
  const { calls, session, lastRequest, offered } = await planning({
    async ask() {
      session.mode = "edits";
    },
  });
  await calls(["ask_user", { question: "Ready?" }]);
  expect(lastRequest().messages[0].content).not.toContain("Plan mode");
  expect(offered()).toContain("edit_file");
});

test("an accepted plan changes the mode, is ticked off, and outlives compaction and the session", async () => {
  const { script, run, session, calls, ofType, lastRequest, offered, open, close } = await planning();
  script.push(PLAN);
  await run("add a flag");
  session.acceptPlan("edits");
  expect([session.mode, session.proposedPlan]).toEqual(["edits", undefined]);
  expect(await calls(["mark_done", { steps: [3] }], ["mark_done", { steps: [1] }])).toEqual([
    "The steps are 1 to 2.",
    "Steps not yet marked done: 2.",
  ]);
  expect(ofType("plan").at(-1).steps).toEqual([
    { text: "Add the flag in a.ts", done: true },
    { text: "Test it", done: false },
  ]);

  await session.compact(new AbortController().signal);
  await close();
  const resumed = await open({ resume: session.id, permissionMode: "edits" });
  script.push("Tested.\n\n**Steps done:** 1, 2.");
  await resumed.run("go on");
  expect(lastRequest().messages[1].content).toContain(
    `accepted this plan of yours:\n${PLAN}\nSteps not yet marked done: 2.`,
  );
  await resumed.run("thanks");
  expect(offered()).not.toContain("mark_done");
});

test.each([
  ["Plan\n1. a", ["a"]],
  ["1) a\n2) b", ["a", "b"]],
  ["### Step 1: a\ntext\n   1. inner\n### Step 2: b", ["a", "b"]],
  ["**1. a**\n\n**2.** b", ["a", "b"]],
  [
    "| # | File | Change |\n|---|---|---|\n| 1 | a.ts | add |\n| **2** | b.ts | test |",
    ["a.ts: add", "b.ts: test"],
  ],
  ["Plan:\n1. a\n2. b\nRisks:\n1. x\n2. y\n3. z", ["a", "b"]],
  ["Plan:\n1. a\n```\n2. code\n```\n2. b", ["a", "b"]],
  ["It is in a.ts, since\n1.5 was released.", undefined],
  ["One cause:\n1. a", undefined],
])("the steps of %j are %j", (answer, steps) => {
  expect(planIn(answer)?.steps.map(({ text }) => text)).toEqual(steps);
});
