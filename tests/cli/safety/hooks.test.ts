import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { DUMMY_KEYS } from "../../support/keys.ts";
import { guarded } from "../../support/safety.ts";

const withHooks = (hooks, more = {}) =>
  guarded({ flags: { allowAll: true }, files: { "a.txt": "hello" }, settings: { hooks }, ...more });
const hook = (command, more = {}) => ({ command, timeoutMs: 30_000, ...more });
const replying = (reply) => hook(`echo '${JSON.stringify(reply)}'`);

async function admitPrompt(...userPromptSubmit) {
  const user = await withHooks({ userPromptSubmit });
  return { ...user, outcome: await user.safety.guard.admitPrompt("hi $(there)", user.signal) };
}

test("a hook reads the event on stdin, and gets no keys", async () => {
  const command = 'cat > event.json; echo "$POLYCODE_HOOK_EVENT:$GROQ_API_KEY" > env.txt';
  const { call, read, cwd } = await withHooks(
    { postToolUse: [hook(command)] },
    { env: { GROQ_API_KEY: "k" } },
  );
  const { text } = await call("read_file", { path: "a.txt" });
  expect(JSON.parse(read("event.json"))).toEqual({
    event: "postToolUse",
    cwd,
    toolName: "read_file",
    toolInput: { path: "a.txt" },
    resultText: text,
    isError: false,
  });
  expect(read("env.txt")).toBe("postToolUse:\n");
});

test.each([
  [hook("echo out; echo err >&2; exit 2"), "out"],
  [hook("echo err >&2; exit 2"), "err"],
  [hook("exit 2"), "no reason given"],
  [replying({ decision: "block", reason: "no" }), "no"],
  [hook(`echo ${DUMMY_KEYS["aws-key"]}; exit 2`), "[REDACTED:aws-key]"],
])("a block stops the prompt and the later hooks: %#", async (blocking, blocked) => {
  const { outcome, cwd } = await admitPrompt(blocking, hook("touch later"));
  expect(outcome).toEqual({ blocked });
  expect(existsSync(join(cwd, "later"))).toBe(false);
});

test("context from several hooks is joined in order", async () => {
  const { outcome } = await admitPrompt(
    replying({ additionalContext: "a" }),
    hook("echo noise"),
    replying({ additionalContext: "b" }),
  );
  expect(outcome).toEqual({ context: "a\nb" });
});

test.each([hook("./missing.sh"), hook("exit 1"), hook("kill -9 $$"), hook("sleep 600", { timeoutMs: 50 })])(
  "a guard that does not answer blocks the call: $command",
  async (guard) => {
    const { bash, cwd, notices } = await withHooks({ preToolUse: [guard] });
    expect((await bash("touch ran")).approval).toBe("blocked");
    expect(existsSync(join(cwd, "ran"))).toBe(false);
    expect(notices).toEqual([expect.stringContaining("blocks calls")]);
  },
);

test("a prompt's hook that fails or hangs only warns", async () => {
  const { outcome, notices } = await admitPrompt(
    hook("echo oops >&2; exit 1"),
    hook("sleep 600", { timeoutMs: 50 }),
  );
  expect(outcome).toEqual({});
  expect(notices).toEqual([
    expect.stringContaining("exit code 1: oops"),
    expect.stringContaining("timed out after 50 ms"),
  ]);
});

test("preToolUse blocks the tools that it names, under --allow-all too", async () => {
  const { call, read } = await withHooks({
    preToolUse: [hook("echo frozen; exit 2", { tools: ["write_*"] })],
  });
  expect(await call("write_file", { path: "a.txt", content: "" })).toMatchObject({
    approval: "blocked",
    text: "Blocked by a hook: frozen",
  });
  expect((await call("read_file", { path: "a.txt" })).approval).toBe("allowed");
  expect(read("a.txt")).toBe("hello");
});

test("a hook may name a tool as other agents do", async () => {
  const { call } = await withHooks({ preToolUse: [hook("exit 2", { tools: ["Read"] })] });
  expect((await call("read_file", { path: "a.txt" })).approval).toBe("blocked");
});

test("postToolUse can withhold a result", async () => {
  const { call } = await withHooks({ postToolUse: [hook("echo private; exit 2")] });
  expect(await call("read_file", { path: "a.txt" })).toMatchObject({
    isError: true,
    text: "The tool ran, but a hook withheld its result: private",
  });
});

test("an interruption ends a hook", async () => {
  const { safety } = await withHooks({ userPromptSubmit: [hook("sleep 600", { timeoutMs: 600_000 })] });
  await expect(safety.guard.admitPrompt("hi", AbortSignal.timeout(100))).rejects.toMatchObject({
    name: "TimeoutError",
  });
});
