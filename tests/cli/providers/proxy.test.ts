// An install's life, against a proxy that plays a script. tests/e2e/routes.test.ts uses the real one.
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { describeQuota } from "../../../cli/providers/account.ts";
import { connectToProxy } from "../../../cli/providers/hosted.ts";
import { testConfig } from "../../support/config.ts";
import { ask, FORMATS, failure, whole, wireServer } from "../../support/fake-wires.ts";
import { writeFiles } from "../../support/machine.ts";

const answer = whole(FORMATS.chat, { text: ["Hi"] });
const registered = (token) => ({ status: 201, json: { install_id: "id", token } });
const refused = (status, code, more = {}) => ({
  status,
  json: { error: { code, message: `No: ${code}.`, ...more } },
});

async function proxyPlaying(script, { token = undefined as string | undefined, env = {} } = {}) {
  const { url, requests } = await wireServer(script);
  const { config, home } = await testConfig({ env });
  if (token)
    writeFiles(home, { "install.json": JSON.stringify({ [url]: { token }, other: { token: "kept" } }) });
  const file = join(home, "install.json");
  return {
    url,
    file,
    requests,
    /** As a new process would have it. */
    model: () => connectToProxy({ value: `${url}/`, source: "test" }, config).model,
    saved: () => JSON.parse(readFileSync(file, "utf8")),
    sent: () =>
      requests.map(({ path, headers }) => `${path.split("/").at(-1)} ${headers.authorization ?? ""}`.trim()),
  };
}

test("the first request registers with the invite, and later ones need no other request", async () => {
  const proxy = await proxyPlaying([registered("a"), answer, answer], {
    env: { POLYCODE_INVITE_CODE: "come" },
  });
  await ask(proxy.model());
  await ask(proxy.model());
  expect(proxy.sent()).toEqual(["installs", "completions Bearer a", "completions Bearer a"]);
  expect(proxy.requests[0].body).toEqual({ invite: "come" });
  expect(proxy.requests[1].headers["x-polycode-turn"]).toBe("turn-0123456789abcdef");
  if (process.platform !== "win32") expect(statSync(proxy.file).mode & 0o777).toBe(0o600);
});

test("sessions that start together share one install", async () => {
  const proxy = await proxyPlaying([registered("a"), ...Array(4).fill(answer)]);
  await Promise.all([1, 2, 3, 4].map(() => ask(proxy.model())));
  expect(proxy.sent().filter((request) => request === "installs")).toHaveLength(1);
});

test.each([
  ["an expired token is renewed", "token_expired", "installs Bearer old"],
  ["an unknown token registers anew", "token_invalid", "installs"],
])("%s", async (_what, code, registration) => {
  const proxy = await proxyPlaying([refused(401, code), registered("new"), answer], { token: "old" });
  expect((await ask(proxy.model())).text).toBe("Hi");
  expect(proxy.sent()).toEqual(["completions Bearer old", registration, "completions Bearer new"]);
  expect(proxy.saved()).toEqual({
    [proxy.url]: { install_id: "id", token: "new" },
    other: { token: "kept" },
  });
});

test.each([
  [
    "a new token that is refused too",
    [refused(401, "token_invalid"), registered("b"), refused(401, "token_invalid")],
    {},
  ],
  ["a revoked install", [refused(403, "install_revoked")], {}],
  [
    "a token from the environment that is refused",
    [refused(401, "token_invalid")],
    { POLYCODE_INSTALL_TOKEN: "t" },
  ],
])("%s is final", async (_what, script, env) => {
  const proxy = await proxyPlaying(script, { token: "a", env });
  expect((await failure(ask(proxy.model()))).kind).toBe("auth");
  expect(proxy.requests).toHaveLength(script.length);
});

test("a spent allowance says when it frees up, and what a key of one's own would and would not change", async () => {
  const proxy = await proxyPlaying([refused(429, "turn_limit", { retry_after: 90 })], { token: "a" });
  const { kind, details } = await failure(ask(proxy.model()));
  expect([kind, details.retryAfterMs]).toEqual(["turn_limit", 90_000]);
  expect(details.advice).toMatch(/polycode login.*8,000 tokens a minute and 200,000 a day/);
});

test("the budget that a reply names is used at once, and by the next process", async () => {
  const headers = {
    "x-polycode-request-budget": "30000",
    "x-polycode-turns-remaining": "59",
    "x-polycode-model": "m",
  };
  const proxy = await proxyPlaying([{ stream: answer, headers }], { token: "a" });
  const model = proxy.model();
  expect(model.info.requestBudget).toBe(8000);
  expect(await ask(model)).toMatchObject({ model: "m", turnsRemaining: 59 });
  expect([model.info.requestBudget, proxy.model().info.requestBudget]).toEqual([30_000, 30_000]);
});

test("a server that is no proxy, and a damaged install.json, are each called what they are", async () => {
  const proxy = await proxyPlaying([{ status: 404, json: {} }]);
  expect((await failure(ask(proxy.model()))).message).toContain("does not answer as a polycode proxy");
  writeFiles(join(proxy.file, ".."), { "install.json": "{" });
  await expect(ask(proxy.model())).rejects.toThrow(/install.json:1.*Remove the file/);
});

test("a quota in words", () => {
  expect(describeQuota({ limit: 60, remaining: 60, reset_at: null })).toBe("60 of 60 turns left this hour.");
  expect(describeQuota({ limit: 60, remaining: 0, reset_at: new Date(61_000).toISOString() }, 0)).toBe(
    "0 of 60 turns left this hour. The next frees up in 2 minutes.",
  );
});
