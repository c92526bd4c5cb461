import { expect, test, vi } from "vitest";
import { processesOf } from "../../support/machine.ts";
import { edit, playedSession } from "../../support/played-session.ts";

const bash = (command) => ["bash", { command }];

test("in the sandbox, only what is left running is a job, and it can fail or be stopped", async () => {
  const files = { watch: "while grep -q good config; do sleep .05; done; exit 3", config: "good\n" };
  const played = await playedSession({ files, settings: { sandbox: { enabled: true } } });
  const { calls, session } = played;
  await calls(bash("ls"), bash("touch a"), bash("sh watch &"), bash("sleep 600 >log 2>&1 & echo started"));
  expect(session.jobs.running.map(({ id }) => id)).toEqual([1, 2]);

  await calls(edit("config", "good", "bad"), ["job", { id: 2, stop: true }]);
  await vi.waitFor(() => expect(session.jobs.find(1).ending).toBe("ended with exit code 3"), 20_000);
  await vi.waitFor(() => expect(processesOf(played)).toEqual([]), 20_000);
});
