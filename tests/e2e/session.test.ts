import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { writeAgentSession } from "../support/agent-files.ts";
import { agentSetups } from "../support/agent-mock.ts";
import { commandsOf, eventually, held, scriptedAgentMock } from "../support/agent-script.ts";
import { machine, tempDir } from "../support/machine.ts";

/** With an empty PATH, the only agent is polycode itself. */
async function setUp({ env = {}, files = {} } = {}) {
  const model = await scriptedAgentMock();
  const user = machine({ files, env: { ...agentSetups(model.url, "").polycode.env, PATH: "", ...env } });
  return { ...user, ...model, ...commandsOf(user), user };
}

async function busy(...later) {
  const w = await setUp();
  const first = held("alpha");
  w.script.push(first, ...later);
  const owner = w.start("session send --session-name work -m", "what came first?");
  await w.asked(1);
  async function queue(message, ...flags) {
    const sender = w.start("session send --session-name work --delivery followUp -m", message, ...flags);
    await eventually(() => expect(sender.output.stderr).toContain("Queued"));
    return sender;
  }
  return { ...w, owner, release: first.release, queue };
}

test("a reserved name keeps its model, and takes a message from stdin", async () => {
  const w = await setUp();
  w.script.push("alpha");
  expect(await w.ok("session create --session-name a --model other-model")).toBe(
    "Reserved a for polycode.\n",
  );
  const sent = await w.user.run(["session", "send", "--session-name", "a"], { input: "what came first?" });
  expect(sent).toMatchObject({
    code: 0,
    stdout: "alpha\n",
    stderr: expect.stringMatching(/session: \S+\n$/),
  });
  expect(JSON.parse(w.requests[0]).model).toBe("other-model");
  expect(await w.ok("session show --session-name a")).toMatch(
    /Model: +other-model.*\[assistant\]\nalpha\n$/s,
  );
});

test("what cannot be done exits 2, says why, and leaves no name behind", async () => {
  const w = await setUp({ files: { "utf16.txt": Buffer.from("\ufeffhi", "utf16le"), "blank.txt": "\r\n" } });
  await w.ok("session create -p pi --session-name taken");
  const refusals = {
    "create --session-name taken -m hi": "is taken",
    create: "Give --session-name",
    "send -p claude --session-name taken -m hi": "is a pi session",
    "send -p kimi --permission-mode plan --session-name a -m hi": "kimi cannot honour",
    "send -p codex --permission-mode edits -m hi": "codex cannot honour",
    "attach --session-name taken --permission-mode manual": "pi cannot honour",
    "send -p kimi --delivery steer -m hi": "kimi cannot steer",
    "send -p claude --session-name b -m hi": "npm install -g @anthropic-ai/claude-code",
    "send --session-name c --session-id d -m hi": "only one of",
    "send --session-id nothing -m hi": "Found no session",
    "send --file missing.txt": "no file missing.txt",
    "send --file utf16.txt": "not UTF-8",
    "send --file blank.txt": "is empty",
    "fork --session-name taken": "no conversation",
    "list --limit 0": "a whole number above 0",
  };
  for (const [words, reason] of Object.entries(refusals))
    expect(await w.run(`session ${words}`), words).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(reason),
    });
  expect(await w.json("session list")).toMatchObject([{ session_name: "taken" }]);
});

test("a failure is one JSON object too, and a mistyped model is not kept", async () => {
  const w = await setUp();
  w.script.push({ error: "the moon is full" });
  await w.ok("session create --session-name a --model other-model");
  const { code, stdout } = await w.run("session send --session-name a --model typo --json -m", "why?");
  expect(code).toBe(1);
  expect(JSON.parse(stdout)).toMatchObject({
    is_error: true,
    result: expect.stringContaining("the moon is full"),
  });
  expect(await w.json("session show --session-name a")).toMatchObject({ model: "other-model" });
});

test("a turn that runs out of time fails, and says which variable sets the limit", async () => {
  const w = await setUp({ env: { POLYCODE_TURN_TIMEOUT_MS: "50" } });
  w.script.push(held("never"));
  const { code, stderr } = await w.run("session send -m why?");
  expect({ code, stderr }).toEqual({
    code: 1,
    stderr: expect.stringMatching(/50 ms. POLYCODE_TURN_TIMEOUT_MS/),
  });
});

test("a reader that leaves ends the turn quietly", async () => {
  const w = await setUp();
  w.script.push(held("never"));
  const { child, done } = w.start("session send --output stream-json -m why?");
  child.stdout.destroy();
  expect(await done).toMatchObject({ code: 0, stderr: "" });
});

test.each(["claude", "codex", "pi"])("a %s that exits 0 without an answer has failed", async (provider) => {
  const PATH = tempDir();
  writeFileSync(join(PATH, provider), "#!/bin/sh\necho 'not JSON'; echo 'please log in' >&2\n", {
    mode: 0o755,
  });
  const w = await setUp({ env: { PATH } });
  const failed = await w.run(`session send -p ${provider} -m hello`);
  expect(failed).toEqual({ code: 1, stdout: "", stderr: `${provider} stopped (0): please log in\n` });
});

test.each([
  ["pi", "0.73.1", "/bin/cat", 2, "pi 0.73.1 cannot be driven: polycode needs 0.80.4 or newer."],
  ["claude", "1.0.3", "echo 'unknown option' >&2; exit 1", 1, "older than the tested"],
])("%s %s is refused with the version that is needed", async (agent, version, otherwise, code, reason) => {
  const PATH = tempDir();
  const script = `#!/bin/sh\nif [ "$1" = --version ]; then echo ${version} >&2; else ${otherwise}; fi\n`;
  writeFileSync(join(PATH, agent), script, { mode: 0o755 });
  const failed = await (await setUp({ env: { PATH } })).run(`session send -p ${agent} -m hello`);
  expect(failed).toMatchObject({ code, stderr: expect.stringContaining(reason) });
  expect(failed.stderr).toContain("npm install -g");
});

test("a long list reaches a pipe whole", async () => {
  const w = await setUp();
  for (let index = 0; index < 40; index++) writeAgentSession("pi", { ...w, texts: ["x".repeat(5000)] });
  expect(await w.json("session list")).toHaveLength(40);
});

describe("a running session", () => {
  test("refuses whatever would collide with it or change its mode, over a private channel", async () => {
    const w = await busy();
    for (const [words, reason] of Object.entries({
      "send --session-name work -m hi": "Add --delivery",
      "send --session-name work --delivery steer --permission-mode plan -m hi": "cannot change",
      "remove work": "is running",
    }))
      expect(await w.run(`session ${words}`)).toMatchObject({
        code: 2,
        stderr: expect.stringContaining(reason),
      });
    const running = join(w.home, "sessions", "running");
    const { address } = JSON.parse(readFileSync(join(running, "name-work.json"), "utf8"));
    expect(statSync(dirname(address)).mode & 0o777).toBe(0o700);
    w.release();
    expect(await w.owner.done).toMatchObject({ code: 0, stdout: "alpha\n" });
    expect(readdirSync(running)).toEqual([]);
  });

  test("streams a follow-up's events to its sender, and drops one that was withdrawn", async () => {
    const w = await busy("beta");
    const withdrawn = await w.queue("what of this?");
    const sender = await w.queue("what came second?", "--output", "stream-json");
    withdrawn.child.kill("SIGINT");
    expect((await withdrawn.done).code).toBe(130);
    w.release();
    const events = (await sender.done).stdout.trim().split("\n");
    expect(JSON.parse(events.at(-1))).toMatchObject({ type: "turn_end", result: "beta" });
    expect((await w.owner.done).code).toBe(0);
    expect(w.requests.join()).not.toContain("what of this?");
  });

  test.each(["SIGKILL", "SIGINT"])("passes to a waiting sender when its own gets %s", async (signal) => {
    const w = await busy("beta");
    const sender = await w.queue("what came second?");
    w.owner.child.kill(signal);
    expect(await sender.done).toMatchObject({ code: 0, stdout: "beta\n" });
    expect(w.requests[1]).toMatch(/what came first\?.*what came second\?/);
  });

  test("does not send again a message that its dead sender had passed on", async () => {
    const w = await busy(held("never"));
    const sender = await w.queue("what came second?");
    w.release();
    await w.asked(2);
    w.owner.child.kill("SIGKILL");
    expect(await sender.done).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("took this message"),
    });
  });

  test("senders that start together are each answered once, in one session", async () => {
    const w = await setUp();
    const answers = ["1\n", "2\n", "3\n", "4\n", "5\n"];
    w.script.push(...answers);
    const send = (_, index) =>
      w.ok("session send --session-name race --delivery followUp -m", `why ${index}?`);
    expect((await Promise.all(answers.map(send))).sort()).toEqual(answers);
    expect((await w.json("session show --session-name race")).messages).toHaveLength(10);
  });
});
