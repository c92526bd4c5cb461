import { appendFileSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { openSessionLog } from "../../cli/history/session-log.ts";
import { GROQ_KEY } from "../support/fake-groq.ts";
import { httpServer, sendJson } from "../support/http-server.ts";
import { machine, tempDir } from "../support/machine.ts";

/** PATH holds only the given shell scripts, so that no real agent is found. */
function setUp({ env = {}, programs = {}, homeFiles = {} } = {}) {
  const PATH = tempDir();
  for (const [name, script] of Object.entries(programs))
    writeFileSync(join(PATH, name), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  const user = machine({ homeFiles, env: { PATH, ...env } });
  async function doctor() {
    const { code, stdout } = await user.run(["doctor", "--json"]);
    const { checks } = JSON.parse(stdout);
    for (const { status, fix } of checks) if (/warning|error/.test(status)) expect(fix).toBeTruthy();
    return { code, stdout, ...Object.fromEntries(checks.map((check) => [check.name, check])) };
  }
  return { ...user, doctor };
}

const has = (text) => expect.stringContaining(text);

test("with nothing set up, it fails and gives the ways to a model", async () => {
  const { code, stdout } = await setUp().run(["doctor"]);
  expect(code).toBe(1);
  expect(stdout).toMatch(/error +route .*\n +Fix: .*polycode login/);
  expect(stdout).toMatch(/warning +sandbox .*\n +Fix: /);
});

test("a working key passes without being shown, whatever is wrong with other agents", async () => {
  const server = await httpServer((_request, response) => sendJson(response, 200, { data: [{ id: "m" }] }));
  const programs = {
    claude: "echo '10.0.0 (Claude Code)'",
    codex: "echo codex-cli 0.9.0",
    kimi: "echo boom >&2; exit 1",
  };
  const report = await setUp({
    programs,
    env: { GROQ_API_KEY: GROQ_KEY, GROQ_BASE_URL: server.url },
  }).doctor();
  expect(report).toMatchObject({
    code: 0,
    route: { status: "ok", detail: "groq, from GROQ_API_KEY" },
    key: { status: "ok" },
    proxy: { status: "skipped" },
    claude: { status: "ok", detail: has("10.0.0") },
    codex: { status: "warning", detail: has("older") },
    kimi: { status: "warning", detail: has("boom"), fix: has("Node 22.19") },
    pi: { status: "skipped", fix: has("npm install -g") },
  });
  expect(report.stdout).not.toContain(GROQ_KEY);
  expect(server.requests.map(({ method }) => method)).toEqual(["GET"]);
});

test("a refused key and a proxy that is down are errors", async () => {
  const server = await httpServer((_request, response) =>
    sendJson(response, 401, { error: { message: "no" } }),
  );
  const withKey = setUp({ env: { GROQ_API_KEY: GROQ_KEY, GROQ_BASE_URL: server.url } });
  expect(await withKey.doctor()).toMatchObject({ code: 1, key: { status: "error" } });
  const down = await httpServer((_request, response) => response.destroy());
  const withProxy = setUp({ env: { POLYCODE_PROXY_URL: down.url } });
  expect(await withProxy.doctor()).toMatchObject({
    code: 1,
    route: { status: "ok" },
    proxy: { status: "error" },
  });
});

test("broken settings are named by file and line, and the agents are still checked", async () => {
  const report = await setUp({ homeFiles: { ".polycode/settings.json": "{\n  oops" } }).doctor();
  expect(report).toMatchObject({
    code: 1,
    settings: { detail: has("settings.json:2") },
    pi: { status: "skipped" },
  });
});

test("a tampered history is an error", async () => {
  const { home, cwd, doctor } = setUp();
  const log = openSessionLog({ home, cwd, redact: (text) => text });
  log.append({ type: "prompt", text: "hello", substrate: "chat" });
  log.close();
  expect((await doctor()).history).toMatchObject({ status: "ok", detail: has("intact") });
  const day = readdirSync(join(home, "history")).find((name) => /^\d.*\.jsonl$/.test(name));
  appendFileSync(join(home, "history", day), "{}\n");
  expect((await doctor()).history).toMatchObject({ status: "error", detail: has(day) });
});
