// `npm run sample` uses this version as a person would, and keeps what it stored under fixtures/<version>.
// It runs under Vitest only to borrow the tests' servers.
import { cpSync, existsSync, mkdirSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { loadConfig } from "../../cli/config/load.ts";
import { version } from "../../package.json";
import { fakeGroq } from "../support/fake-groq.ts";
import { machine, writeFiles } from "../support/machine.ts";
import { serve } from "../support/serve.ts";
import { proxyState, SAMPLES } from "./sample.ts";

const FILES = {
  "home/secrets.env": "GROQ_API_KEY=dummy-sample-key\n",
  "home/settings.json":
    '{\n  // Edits need no approval.\n  "permissions": { "mode": "edits" },\n  "provider": "hosted"\n}\n',
  "home/rules.yaml": "paths:\n  - pattern: 'locked/**'\n    reason: The sample's rule keeps this folder.\n",
  "project/greeting.txt": "Hello\r\nworld\r\n",
  "project/.polycode/settings.json": '{ "permissions": { "allow": ["bash:mkdir *", "bash:cp *"] } }\n',
  "home/proxy/jwt-secret": "dummy-sample-secret-".repeat(2),
};

const SCRIPT = [
  { calls: [["read_file", { path: "greeting.txt" }]] },
  {
    calls: [
      ["edit_file", { path: "greeting.txt", old_text: "Hello", new_text: "Grüezi" }],
      ["write_file", { path: "notes/todo.md", content: "- translate the rest\n" }],
      ["bash", { command: "mkdir build && cp greeting.txt build/" }],
    ],
  },
  "The greeting is translated.",
  "Named and noted.",
];

test(`make the sample of ${version}`, async () => {
  const target = join(SAMPLES, version);
  if (existsSync(target))
    throw new Error(`${target} exists. A sample is never made again: raise the version.`);
  // The folder's path is stored in the log, so it is one that says nothing about this machine.
  const root = join(realpathSync(tmpdir()), "polycode-sample");
  mkdirSync(root);
  onTestFinished(() => rmSync(root, { recursive: true }));
  writeFiles(root, FILES);

  const folder = join(root, "project");
  const user = machine({ env: { POLYCODE_HOME: join(root, "home") } });
  const proxy = await serve((await fakeGroq(SCRIPT)).env, user);
  async function polycode(...args) {
    const { code, stdout, stderr } = await user.run(["-C", folder, ...args]);
    expect(code, stderr).toBe(0);
    return stdout;
  }

  await loadConfig({ env: user.env, cwd: folder, notify() {}, askTrust: async () => true });
  await polycode("login", "--proxy", proxy.url);
  const turn = await polycode("-p", "--output-format=json", "Translate greeting.txt, and add notes/todo.md");
  const session = JSON.parse(turn).session_id;
  await polycode("export", session, "--output=../export.jsonl");
  await polycode(
    "session",
    "create",
    "--provider=polycode",
    "--session-name=kept",
    "-m",
    "Remember this name.",
  );

  const [limited, revoked] = [await proxy.install(), await proxy.install()];
  await proxy.admin(`/admin/installs/${limited.id}/limit`, { method: "PUT", body: { turn_limit: 5 } });
  await proxy.admin(`/admin/installs/${revoked.id}/revoke`, { method: "POST" });

  const facts = {
    madeAt: new Date().toISOString(),
    folder,
    proxyUrl: proxy.url,
    session,
    verified: await polycode("--verify"),
    witnessed: JSON.parse(await polycode("--verify", "--output-format=json")).witnessed,
    proxy: await proxyState(proxy),
  };
  proxy.child.kill();
  await proxy.done;
  cpSync(root, target, { recursive: true });
  writeFiles(target, { "facts.json": `${JSON.stringify(facts, null, 2)}\n` });
});
