// What is particular to the binary. The end-to-end and terminal suites run against it too.
import { execFile, execFileSync, spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { pinnedTool } from "../../../infra/pinned-tools.mjs";
import { fakeGroq } from "../../support/fake-groq.ts";
import { NPM_ENV } from "../../support/llama-server.ts";
import { BINARY, machine } from "../../support/machine.ts";
import { serve } from "../../support/serve.ts";
import { READY, userAtShell } from "../terminal/user.ts";

const LEAVES_A_MARK = 'require("fs").writeFileSync("ran", "");';

/** A project with every file that Bun, left to itself, would load. */
const HOSTILE = {
  ".env": "POLYCODE_MODEL=planted\n",
  "bunfig.toml": 'preload = ["./planted.cjs"]\n',
  "planted.cjs": LEAVES_A_MARK,
  "package.json": "{ not even JSON",
  "node_modules/@vscode/ripgrep/index.js": LEAVES_A_MARK,
  "node_modules/supports-color/index.js": LEAVES_A_MARK,
};

test("these tests run the binary, and find no Node", () => {
  const { command, env } = machine();
  expect(command).toEqual([BINARY]);
  expect(spawnSync("sh", ["-c", "command -v node npm bun"], { env, encoding: "utf8" }).stdout).toBe("");
});

test("it loads none of the project's variables or code", async () => {
  const groq = await fakeGroq([{ calls: [["grep", { pattern: "preload" }]] }, "Found."]);
  const user = machine({ files: HOSTILE, env: groq.env });
  expect(await user.run(["-p", "find the preload"])).toMatchObject({ code: 0, stdout: "Found.\n" });
  expect(groq.chats[1].body.model).toBe("openai/gpt-oss-120b");
  expect(groq.chats[1].body.messages.at(-1).content).toContain("bunfig.toml");
  expect(existsSync(join(user.cwd, "ran"))).toBe(false);
});

test("serve has its pages and its store", async () => {
  const groq = await fakeGroq([]);
  const host = machine({ files: HOSTILE });
  const { child, done, output } = await serve(groq.env, host);
  const url = /http\S+/.exec(output.stderr)[0];
  for (const page of ["/", "/play", "/admin"]) {
    const html = await (await fetch(url + page, { headers: { accept: "text/html" } })).text();
    const script = await fetch(new URL(/<script[^>]* src="([^"]+)"/.exec(html)[1], url));
    expect([script.status, (await script.text()).length > 500]).toEqual([200, true]);
  }
  expect((await host.run(["login", "--proxy", url])).code).toBe(0);
  child.kill();
  expect([(await done).code, existsSync(join(host.cwd, "ran"))]).toEqual([0, false]);
});

test("acp serves an outside client", async () => {
  const groq = await fakeGroq([{ calls: [["write_file", { path: "a.txt", content: "one\n" }]] }, "Done."]);
  const { cwd, env, read } = machine({ env: groq.env });
  const acpx = [join(pinnedTool("acpx"), "acpx/dist/cli.js"), "--agent", `"${BINARY}" acp`, "--approve-all"];
  const { stdout } = await promisify(execFile)(process.execPath, [...acpx, "exec", "write a.txt"], {
    cwd,
    env,
  });
  expect([stdout, read("a.txt")]).toEqual([expect.stringContaining("Done."), "one\n"]);
});

test("session attach starts the binary again", async () => {
  const user = await userAtShell(["Hello."]);
  await user.run(["session", "create", "--session-name", "a"]);
  user.launch("session attach --session-name a");
  await user.shows(READY);
  user.enter("hi");
  await user.shows("Hello.");
});

test("--local installs its engine, converts a real model and answers", { timeout: 600_000 }, async () => {
  const { PATH: _withNode, ...network } = NPM_ENV;
  const user = machine({ files: HOSTILE, env: network });
  const model = ["--local", "--model", "HuggingFaceTB/SmolLM2-135M-Instruct"];
  const { code, stdout, stderr } = await user.run([...model, "what is the capital of France?"]);
  expect([code, stdout], stderr).toEqual([0, expect.stringContaining("Paris")]);
  expect(existsSync(join(user.cwd, "ran"))).toBe(false);
});

test("its checksum holds, and its notices name all that is embedded", () => {
  const cwd = dirname(BINARY);
  expect(execFileSync("sha256sum", ["-c", "polycode.sha256"], { cwd, encoding: "utf8" })).toBe(
    "polycode: OK\n",
  );
  const notices = readFileSync(join(cwd, "THIRD-PARTY-NOTICES.txt"), "utf8");
  for (const part of [
    "Bun runtime",
    "@vscode/ripgrep-",
    "\nlibsql ",
    "@libsql/",
    "web-tree-sitter ",
    "\nzod ",
  ])
    expect(notices).toContain(part);
});
