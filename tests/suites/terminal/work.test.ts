import { expect, test } from "vitest";
import { userInRepl } from "./user.ts";

const call = (name, input) => ({ calls: [[name, input]] });
const PLAN = "## Plan\n1. Change a.txt\n2. Add b.txt\n3. Check both";

test("a plan is asked about, revised, accepted with one key and ticked off", async () => {
  const patch =
    "*** Begin Patch\n*** Update File: a.txt\n-one\n+two\n*** Add File: b.txt\n+new\n*** End Patch";
  const user = await userInRepl(
    [
      call("ask_user", { question: "Which word?", options: ["uno", "two"] }),
      "## Plan\n1. Change a.txt\n2. Add b.txt",
      PLAN,
      call("apply_patch", { patch }),
      call("mark_done", { steps: [1, 2] }),
      "Changed both.",
    ],
    { files: { "a.txt": "one\n" } },
  );
  user.enter("/mode plan");
  await user.shows("Mode: plan");
  user.enter("how should the word change?");
  await user.shows(/Which word\?[\s\S]*2 {2}two[\s\S]*A number, or your own answer/);
  user.enter("2");
  await user.shows("Carry out 2 steps?");
  user.type("check them too");
  await user.shows("› check them too");
  user.press("Enter");
  await user.shows("Carry out 3 steps?");
  user.type("e");
  await user.shows(
    /a\.txt {2}\+1 -1[\s\S]*b\.txt {2}\+1 -0[\s\S]*\[x] 2\. Add b\.txt\n\s*\[ ] 3\. Check both/,
  );
  await user.shows(/Changed both[\s\S]*edits · 2\/3 steps/);
  expect(user.stored()).toContain("The user answered: two");
});

test("a job shows in the status line and /jobs, and /new says that it ends", async () => {
  const user = await userInRepl([call("bash", { command: "echo up && sleep 600 &" }), "It runs."]);
  user.enter("/mode auto");
  await user.shows("Mode: auto");
  user.enter("start the dev server");
  await user.shows(/Running as job 1[\s\S]*It runs\.[\s\S]*auto · 1 job/);
  user.enter("/jobs");
  await user.shows("echo up && sleep 600 & (running)");
  user.enter("/new");
  await user.shows("Job 1 (echo up && sleep 600 &) ended with its session.");
  await user.hides("· 1 job");
});
