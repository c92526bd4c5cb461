// The built command on a real model, from an empty home and with no key.
import { execFileSync } from "node:child_process";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import {
  CONTEXT_TOKENS,
  MODEL,
  MODEL_FILE,
  NPM_ENV,
  startLlamaServer,
  THREADS,
} from "../../support/llama-server.ts";
import { machine } from "../../support/machine.ts";

vi.setConfig({ testTimeout: 1_800_000, hookTimeout: 600_000 });

const FILES = {
  "README.md": "# tally\n\nA tiny library that adds up the prices in a shopping basket.\n",
  "add.js": "module.exports = (a, b) => a - b;\n",
};

function repository(env, homeFiles = {}) {
  const user = machine({ files: FILES, homeFiles, env });
  const git = (...args) => execFileSync("git", args, { cwd: user.cwd, env: user.env, encoding: "utf8" });
  git("init", "-q");
  git("add", ".");
  return { ...user, git };
}

async function doesTheMainJob(user, route: string[] = []) {
  async function turn(prompt) {
    const flags = ["--permission-mode", "edits", "--output-format", "stream-json", ...route];
    const { stdout, stderr } = await user.run([...flags, "-p", prompt]);
    const events = stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    const answer = events.findLast(({ type }) => type === "message")?.text;
    const { stop_reason } = events.at(-1);
    console.log(`> ${prompt}\n${stderr}${answer}\n[${stop_reason}]`);
    // The test model seldom stops by itself: it does the work, then repeats its call until it is stopped.
    expect(["done", "unreliable_model"]).toContain(stop_reason);
    return answer;
  }

  const summary = await turn("read README.md and summarize it in one sentence");
  expect(summary).toMatch(/basket/i);

  await turn("add.js has a bug: it computes a - b. Edit it to compute a + b.");
  console.log(user.git("diff"));
  const sum = execFileSync(process.execPath, ["-p", 'require("./add.js")(2, 3) === 5'], { cwd: user.cwd });
  expect(String(sum)).toContain("true");

  expect(await user.run(["--verify"])).toMatchObject({ code: 0 });
}

describe("through polycode serve", () => {
  let llama;
  beforeAll(async () => (llama = await startLlamaServer()));
  afterAll(() => llama.close());

  test("summarizes a file and fixes a bug", async () => {
    const env = {
      POLYCODE_UPSTREAM_URL: llama.url,
      POLYCODE_MODELS: MODEL,
      POLYCODE_REQUEST_BUDGET: String(CONTEXT_TOKENS),
      POLYCODE_UPSTREAM_TIMEOUT: "600",
    };
    const { output } = machine({ env }).start(["serve", "--port", "0"]);
    const [, url] = await vi.waitUntil(() => /Listening on (http\S+)/.exec(output.stderr), 60_000);
    await doesTheMainJob(repository({ POLYCODE_PROXY_URL: url }));
  });
});

test("--local installs the engine, summarizes a file and fixes a bug", async () => {
  const homeFiles = { ".polycode/settings.json": JSON.stringify({ local: { threads: THREADS } }) };
  await doesTheMainJob(repository(NPM_ENV, homeFiles), ["--local", "--model", MODEL_FILE]);
});
