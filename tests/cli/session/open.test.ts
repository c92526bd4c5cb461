import { expect, onTestFinished, test, vi } from "vitest";
import { saveSecret } from "../../../cli/config/secrets-file.ts";
import { openSession } from "../../../cli/session/open.ts";
import { fakeGroq, GROQ_KEY } from "../../support/fake-groq.ts";
import { machine, writeFiles } from "../../support/machine.ts";

const { signal } = new AbortController();
const SETTINGS = ".polycode/settings.json";

async function open({ cwd, env }, frontend = {}, flags = {}) {
  const events = [];
  const session = await openSession(
    { cwd, env, flags },
    { onEvent: (event) => events.push(event), ...frontend },
  );
  onTestFinished(() => session.close());
  return { session, ofType: (type) => events.filter((event) => event.type === type) };
}

test("the frontend is asked for trust, then a route, then an approval that names its call", async () => {
  const groq = await fakeGroq([{ calls: [["write_file", { path: "a", content: "hi" }]] }, "Done."]);
  const files = { [SETTINGS]: '{"permissions": {"allow": ["bash:ls"]}}' };
  const user = machine({ files, env: { ...groq.env, GROQ_API_KEY: "" } });
  const asked = [];
  const { session, ofType } = await open(user, {
    askTrust: async () => asked.push("trust") > 0,
    askRoute: async ({ home }) => asked.push("route") && saveSecret(home, "GROQ_API_KEY", GROQ_KEY),
    approve: async ({ callId }) => asked.push(callId) && { answer: "once" },
  });
  await session.run("write a", { signal });
  expect(asked).toEqual(["trust", "route", ofType("tool_call")[0].call_id]);
  expect([session.config.project[0].trusted, user.read("a")]).toEqual([true, "hi"]);
});

test("after a change of route, rules and limits are those of the files as they are now", async () => {
  const read = (path) => ["read_file", { path }];
  const groq = await fakeGroq([{ calls: [read("hidden"), read("large")] }, "No more steps."]);
  const user = machine({ files: { hidden: "x", large: "x".repeat(100) }, env: groq.env });
  const { session, ofType } = await open(user);
  session.mode = "edits";
  const settings = { permissions: { deny: ["read_file:hidden"] }, limits: { maxFileBytes: 10, maxSteps: 1 } };
  writeFiles(user.userHome, { [SETTINGS]: JSON.stringify(settings) });
  await session.reroute({ model: "openai/gpt-oss-20b" });
  expect(await session.run("fix the files", { signal })).toMatchObject({
    stop_reason: "max_steps",
    denied: 1,
  });
  expect(ofType("tool_result").map(({ is_error }) => is_error)).toEqual([true, true]);
  expect(session.mode).toBe("edits");
});

test("a change of route repeats no warning, and keeps an always that was not saved", async () => {
  const turn = (content) => [{ calls: [["write_file", { path: "a", content }]] }, "Done."];
  const groq = await fakeGroq([...turn("1"), ...turn("2")]);
  const user = machine({ homeFiles: { [SETTINGS]: '{"modle": "x"}' }, env: groq.env });
  const approve = vi.fn().mockResolvedValue({ answer: "always" });
  const { session, ofType } = await open(user, { approve }, { persist: false });
  await session.run("write a", { signal });
  await session.reroute();
  await session.run("write a again", { signal });
  expect([user.read("a"), approve.mock.calls.length, ofType("notice").length]).toEqual(["2", 1, 1]);
});

test("a key that was saved in another terminal is known before the session is exported", async () => {
  const user = machine({ env: (await fakeGroq([])).env });
  const { session } = await open(user);
  saveSecret(user.home, "MISTRAL_API_KEY", "winter-lake-4821");
  session.learnAllSecrets();
  expect(session.redact("winter-lake-4821")).toBe("[REDACTED:secret]");
});
