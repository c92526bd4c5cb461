import { execFile } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { describe, expect, test } from "vitest";
import { PINNED } from "../../support/agent-clis.ts";
import { eventually, held } from "../../support/agent-script.ts";
import { OTHER_AGENTS, PROVIDERS, world } from "./world.ts";

const texts = ({ messages }) => messages.map(({ role, text }) => `${role}: ${text}`);
const MODEL = { pi: "mock/other-model" };
const OWN_EVENT = {
  claude: { type: "result", result: "beta" },
  codex: { method: "turn/completed" },
  kimi: { role: "assistant", content: "beta" },
  pi: { type: "agent_settled" },
  polycode: { type: "turn_end", result: "beta" },
};

describe.each(PROVIDERS)("%s", (provider) => {
  test("a named session is created, continued, listed, shown, forked and forgotten", async () => {
    const w = await world({ files: { "next.md": "\ufeff-what came second?" } });
    w.script.push("alpha", "beta", "gamma");
    const model = MODEL[provider] ?? "other-model";
    const first = await w.json(
      `session create -p ${provider} --model ${model} --session-name review -m`,
      "what came first?",
    );
    expect(first).toMatchObject({ provider, session_name: "review", result: "alpha", is_error: false });

    const stream = await w.ok("session send --session-name review --file next.md --output stream-json");
    const events = stream
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    expect(events).toContainEqual(expect.objectContaining(OWN_EVENT[provider]));
    expect(w.requests[1]).toMatch(/what came first\?.*alpha.*-what came second\?/);
    expect(JSON.parse(w.requests[1]).model).toBe("other-model");

    const conversation = [
      "user: what came first?",
      "assistant: alpha",
      "user: -what came second?",
      "assistant: beta",
    ];
    const original = await w.json("session show --session-name review");
    expect(texts(original)).toEqual(conversation);
    const bytes = () => original.path && readFileSync(original.path, "utf8");
    const before = bytes();

    const copy = await w.json("session fork --session-name review --name second");
    expect(texts(await w.json("session show --session-name second"))).toEqual(conversation);
    expect(await w.ok(`session send --session-id ${copy.session_id} -m`, "and third?")).toBe("gamma\n");
    expect(w.requests[2]).toMatch(/alpha.*beta.*and third\?/);
    expect(JSON.parse(w.requests[2]).model).toBe("other-model");
    expect(bytes()).toBe(before);

    await w.ok("session remove review");
    expect(await w.json("session list --message last")).toMatchObject([
      { provider, session_name: "second", session_id: copy.session_id, message: "gamma", active: false },
      { provider, session_name: null, session_id: first.session_id, message: "beta", active: false },
    ]);
    await eventually(() => expect(w.processes()).toEqual([]));
  });

  test("the provider's failure is a non-zero exit with its reason", async () => {
    const w = await world({ otherwise: { error: "the moon is full" } });
    const { code, stdout, stderr } = await w.run(
      `session send -p ${provider} --session-name doomed -m hello`,
    );
    expect({ code, stdout }).toEqual({ code: 1, stdout: "" });
    expect(stderr).toContain("the moon is full");
    expect(await w.json("session list")).toMatchObject([{ session_name: "doomed", message: "hello" }]);
  });
});

const ONE_SHOT = {
  claude: ["-p", "from outside"],
  codex: ["exec", "--skip-git-repo-check", "from outside"],
  kimi: ["-p", "from outside"],
  pi: ["-p", "from outside"],
};

function outside({ env }, provider, cwd) {
  const running = promisify(execFile)(provider, ONE_SHOT[provider], { cwd, env });
  running.child.stdin.end();
  return running;
}

test.each(OTHER_AGENTS)(
  "a session that %s began by itself is found, and goes on by its path",
  async (provider) => {
    const w = await world();
    w.script.push("alpha", "beta");
    await outside(w, provider, w.elsewhere);
    expect(await w.json("session list")).toEqual([]);
    const [found, ...others] = await w.json(`-C ${w.elsewhere} session list`);
    expect([found, others]).toMatchObject([{ provider, message: "from outside", cwd: w.elsewhere }, []]);

    const next = await w.json("session send --session-path", found.path, "-m", "and now?");
    expect(next).toMatchObject({ provider, session_id: found.session_id, result: "beta" });
    expect(w.requests[1]).toMatch(/from outside.*alpha.*and now\?/);
  },
);

test.each(["claude", "codex"])(
  "%s shows as active in another project while it runs by itself",
  async (provider) => {
    const w = await world();
    const reply = held("alpha");
    w.script.push(reply);
    const running = outside(w, provider, w.elsewhere);
    await w.asked(1);
    await eventually(async () =>
      expect(await w.json("active")).toMatchObject([{ provider, cwd: w.elsewhere }]),
    );
    reply.release();
    await running;
    expect(await w.json("active")).toEqual([]);
  },
);

test.each([
  ["claude", "plan", false],
  ["claude", "manual", false],
  ["claude", "edits", true],
  ["codex", "plan", false],
  ["codex", "auto", true],
  ["pi", "plan", false],
  ["pi", "auto", true],
  ["polycode", "plan", false],
  ["polycode", "auto", true],
])("%s in %s mode, kept by the name: a command may write is %s", async (provider, mode, writes) => {
  const w = await world();
  w.script.push({ shell: "touch made" }, "done");
  await w.ok(`session create -p ${provider} --permission-mode ${mode} --session-name work`);
  expect(await w.ok("session send --session-name work -m", "create the file made")).toBe("done\n");
  expect(existsSync(join(w.cwd, "made")), w.requests[1].slice(-3000)).toBe(writes);
});

test("a narrower mode holds when codex resumes, and what it asks for is denied", async () => {
  const w = await world();
  w.script.push("alpha", { shell: "touch made" }, { shell: "touch made", escalate: true }, "done");
  await w.ok("session send -p codex --permission-mode auto --session-name work -m hello");
  const narrowed = await w.run("session send --permission-mode manual --session-name work -m write");
  expect(narrowed).toMatchObject({ code: 0, stdout: "done\n", stderr: expect.stringContaining("denied") });
  expect(existsSync(join(w.cwd, "made"))).toBe(false);
});

test("doctor finds each agent at its tested version", async () => {
  const w = await world();
  const { checks } = JSON.parse((await w.run("doctor --json")).stdout);
  for (const name of OTHER_AGENTS)
    expect(checks).toContainEqual({
      name,
      status: "ok",
      detail: expect.stringContaining(PINNED[name].version),
    });
});
