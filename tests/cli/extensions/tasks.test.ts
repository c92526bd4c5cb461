import { expect, test } from "vitest";
import { readTasks, scheduleOf, taskNamed, watchTasks } from "../../../cli/extensions/tasks.ts";
import { testConfig } from "../../support/config.ts";
import { markdown } from "../../support/extensions.ts";

const MINUTE = 60_000;

test("tasks are read with their schedule and profile, and broken ones are named", async () => {
  const user = await testConfig({
    homeFiles: { ".agents/tasks/tidy/task.md": "Tidy up." },
    files: {
      ".agents/Tasks/deps/TASK.md": `\ufeff${markdown(
        { kind: "task", name: "Dependencies", intervalMinutes: 90, runOnStartup: true, profileId: "critic" },
        "Check them.",
      ).replaceAll("\n", "\r\n")}`,
      ".agents/Tasks/off/task.md": markdown({ enabled: false }, "No."),
      ".agents/Tasks/spin/task.md": markdown({ intervalMinutes: 0 }, "No."),
      ".agents/Tasks/vague/task.md": markdown({ intervalMinutes: "hourly" }, "No."),
    },
  });
  const tasks = await readTasks(user);
  expect(tasks.map((task) => [task.name, task.description, scheduleOf(task), task.prompt])).toEqual([
    ["tidy", "Tidy up.", "on request", "Tidy up."],
    ["deps", "Dependencies", "at start, every 90 min", "/agent critic Check them."],
  ]);
  expect(user.notices).toEqual([
    expect.stringMatching(/spin.*intervalMinutes/),
    expect.stringMatching(/vague.*hourly/),
  ]);
  expect(() => taskNamed(tasks, "off")).toThrow("The tasks are: tidy, deps.");
});

/** Watches on a simulated clock, and says in which minute each run started. */
async function starts(tasks, minutes) {
  const stop = new AbortController();
  const log = [];
  let now = 0;
  async function sleep(ms) {
    now += ms;
    if (now > minutes * MINUTE) stop.abort();
  }
  async function run({ name, takes = 0 }) {
    log.push(`${name} ${now / MINUTE}`);
    await sleep(takes * MINUTE);
  }
  await watchTasks(tasks, run, stop.signal, { now: () => now, sleep });
  return log;
}

test("intervals do not drift with the time that runs take", async () => {
  const tasks = [
    { name: "a", intervalMs: 10 * MINUTE, runOnStartup: true, takes: 3 },
    { name: "b", intervalMs: 15 * MINUTE },
  ];
  expect(await starts(tasks, 45)).toEqual(["a 0", "a 10", "b 15", "a 20", "a 30", "b 33", "a 40", "b 45"]);
});

test("runs that were missed are not made up, and no task starves", async () => {
  const tasks = [
    { name: "slow", intervalMs: 10 * MINUTE, runOnStartup: true, takes: 35 },
    { name: "quick", intervalMs: 5 * MINUTE },
  ];
  expect(await starts(tasks, 76)).toEqual(["slow 0", "quick 35", "slow 40", "quick 75"]);
});

test("watching ends when nothing repeats", async () => {
  expect(await starts([{ name: "once", runOnStartup: true }, { name: "never" }], 1e9)).toEqual(["once 0"]);
});
