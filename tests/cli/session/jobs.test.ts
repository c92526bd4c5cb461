import { existsSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { jobs as jobsCommand } from "../../../cli/frontends/repl/slash/jobs.ts";
import { readSession } from "../../../cli/history/sessions.ts";
import { awaitStart } from "../../../cli/tools/bash.ts";
import { projectOf } from "../../../cli/workspace/snapshot.ts";
import { undo } from "../../../cli/workspace/undo.ts";
import { edit, playedSession } from "../../support/played-session.ts";
import { ended } from "../../support/processes.ts";
import { SECRET } from "../../support/toolbox.ts";

const bash = (command) => ["bash", { command }];
const until = (check) => vi.waitFor(check, 20_000);

/** Dies of a broken config, and prints whatever is put in `say`. */
const SERVER = `echo $$ >pid; echo listening on 5173
while grep -q good config; do [ -e say ] && { mv say said; cat said; }; sleep .02; done
echo "Error: bad config" >&2; exit 3`;

async function withServer({ settings = {}, command = "sh server &" } = {}) {
  const played = await playedSession({
    files: { server: SERVER, config: "good\n" },
    settings: { sandbox: { enabled: false }, ...settings },
  });
  const [started] = await played.calls(bash(command));
  const job = played.session.jobs.find(1);
  await until(() => expect(job.printed()).toContain("listening"));
  async function print(text, lastWords) {
    writeFileSync(join(played.cwd, "draft"), text);
    renameSync(join(played.cwd, "draft"), join(played.cwd, "say"));
    await until(() => expect(job.printed()).toContain(lastWords));
  }
  const told = () => played.lastRequest().messages.at(-1).content;
  return { ...played, started, job, print, told };
}

test("when an edit breaks the dev server, the model and the user hear of it, once", async () => {
  const { started, calls, run, job, notices, lastRequest, session, offered } = await withServer();
  expect(started).toContain("[Running as job 1.");
  await calls(edit("config", "good", "bad"));
  await until(() => expect(job.ending).toBe("ended with exit code 3"));
  await run("is it up?");
  expect(
    JSON.stringify(lastRequest()).match(/Error: bad config|Job 1 \(sh server &\) ended with exit code 3/g),
  ).toHaveLength(2);
  expect(notices()).toEqual(
    expect.arrayContaining([
      expect.stringContaining("Error: bad config"),
      expect.stringContaining("exit code 3"),
    ]),
  );
  const notes = readSession(session.config.home, session.id).events.filter(({ type }) => type === "note");
  expect(JSON.stringify(notes)).toContain("Error: bad config");
  await run("and now?");
  expect(offered()).not.toContain("job");
});

test.each([
  [{}, 2_000],
  [{ 100: "listening\n" }, 600],
  [{ 100: "\n> web@0.0.0 dev\n> vite\n\n", 3000: "\n  VITE ready\n", 3200: "\n" }, 3_700],
  [{ 100: "yarn run v1.22.22\r\n$ vite\r\n", 1500: "Error: bad config\r\n" }, 2_000],
  [{ 100: "> tsc --watch\n" }, 10_000],
])("a job that prints %j has started after %i ms", async (printed, ms) => {
  vi.useFakeTimers({ now: 0 });
  onTestFinished(() => void vi.useRealTimers());
  const { isOver, heard } = awaitStart();
  const overAt = isOver.then(() => Date.now());
  for (const [at, text] of Object.entries(printed)) setTimeout(heard, Number(at), text);
  await vi.runAllTimersAsync();
  expect(await overAt).toBe(ms);
});

test("the job tool comes with the first job, and reads and stops it", async () => {
  const { groq, calls, read, offered } = await withServer({ command: "echo first; sh server &\necho last" });
  expect(JSON.stringify(groq.chats[0].body.tools)).not.toContain('"job"');
  expect(offered()).toContain("job");
  expect(await calls(["job", { id: 1 }], ["job", { id: 2 }], ["job", { id: 1, stop: true }])).toEqual([
    expect.stringMatching(/listening on 5173.*is running\.]$/s),
    expect.stringContaining("There is no job 2. Job 1"),
    expect.stringMatching(/was stopped\.]$/),
  ]);
  await ended(Number(read("pid")));
});

test("a flood is told briefly, with its errors and no secret, and is kept in bounds", async () => {
  const { print, run, told, job } = await withServer();
  const noise = (count) => Array.from({ length: count }, (_, n) => `GET /page/${n} 200\n`).join("");
  await print(
    `${noise(50_000)}TypeError: boom\n${noise(500)}key ${SECRET}\nlast\nhalf ${SECRET.slice(0, 20)}`,
    "last",
  );
  await run("go on");
  expect(told()).toMatch(/TypeError: boom.*REDACTED.*last\n\[\d+ more lines/s);
  expect(told()).not.toContain("gsk_");
  expect(told().length).toBeLessThan(1_500);
  expect(job.printed().length).toBeLessThan(101_000);
});

test("a hook that withholds a command's result withholds a job's output too", async () => {
  const hooks = { postToolUse: [{ tools: ["bash"], command: "! grep -q private || exit 2" }] };
  const { print, calls, lastRequest } = await withServer({ settings: { hooks } });
  await print("private\n", "private");
  await calls(["job", { id: 1 }]);
  expect(JSON.stringify(lastRequest().messages).match(/private|withheld/g)).toEqual(["withheld", "withheld"]);
});

test("/jobs lists, shows and stops, and the model is told", async () => {
  const { session, run, told } = await withServer();
  const said = [];
  const view = { say: (text) => said.push(text), list: (rows) => said.push(rows.join()) };
  for (const argument of ["", "1", "stop 1"]) await jobsCommand({ session, view }, argument);
  expect(said.join("\n")).toMatch(
    /^1,sh server & \(running\).*listening on 5173\nJob 1 .* is running.*by the user\.$/s,
  );
  await run("go on");
  expect(told()).toContain("was stopped by the user");
});

test("a job whose output goes to a file is one too, and ends with the session", async () => {
  const { calls, close, read, session } = await playedSession({ settings: { sandbox: { enabled: false } } });
  await calls(bash("sleep 600 >log 2>&1 & echo $! >pid"));
  expect(session.jobs.running).toHaveLength(1);
  await close();
  await ended(Number(read("pid")));
});

test("a command that leaves nothing running is no job, and one that ends in cd is told that it does not last", async () => {
  const { calls, session, cwd } = await playedSession({
    files: { "web/a": "" },
    settings: { sandbox: { enabled: false } },
  });
  expect(await calls(bash("sleep .01 & wait"), bash("cd web"), bash("pwd"), bash("cd web && ls"))).toEqual([
    "[no output]",
    "[cd does not last. The next command starts in the working folder.]",
    cwd,
    "a",
  ]);
  expect(session.jobs.all).toEqual([]);
});

test("undo takes back what a watcher built from an edit", async () => {
  const { calls, session, cwd, read, script } = await playedSession({
    files: {
      source: "old",
      watch: "echo watching; until grep -q new source; do sleep .02; done; cp source built",
    },
    settings: { sandbox: { enabled: false } },
  });
  await calls(bash("sh watch &"));
  script.push({ calls: [edit("source", "old", "new")] }, async () => {
    await until(() => expect(read("built")).toBe("new"));
    return "Done.";
  });
  await calls();
  expect(read("built")).toBe("new");
  await undo({ ...projectOf(session.config, session.config.env), mayOverwrite: async () => true });
  expect([read("source"), existsSync(join(cwd, "built"))]).toEqual(["old", false]);
});
