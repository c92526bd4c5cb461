// The built command on a real model, with no key. Every job must end with exit 0.
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import {
  CONTEXT_TOKENS,
  MODEL,
  MODEL_HOME,
  MODEL_REPOSITORY,
  NPM_ENV,
  startLlamaServer,
  THREADS,
} from "../../support/llama-server.ts";
import { machine, writeFiles } from "../../support/machine.ts";

vi.setConfig({ testTimeout: 1_800_000, hookTimeout: 600_000 });

const README_PROMPT = "read README.md and summarize it in one sentence";
const FILES = {
  "README.md": "# tally\n\nA tiny library that adds up the prices in a shopping basket.\n",
  "src/basket.js":
    "function total(items) {\n  let sum = 0;\n  for (let i = 1; i < items.length; i++) sum += items[i].price;\n  return sum;\n}\n\nmodule.exports = { total };\n",
  "src/server.js":
    'const http = require("node:http");\n\nhttp.createServer((_, response) => response.end("ok")).listen(7431);\n',
  "basket.test.js":
    'const assert = require("node:assert");\nconst { total } = require("./src/basket");\n\nassert.equal(total([{ price: 2 }, { price: 3 }]), 5);\n',
  "greet.js":
    'function greet(user) {\n  return "Hello, " + user.name.toUppercase();\n}\n\nconsole.log(greet({ name: "Ada" }));\n',
};

const node = (user, ...args) => execFileSync(process.execPath, args, { cwd: user.cwd, encoding: "utf8" });

/** Each job gives its prompt, and checks the answer and the project. */
const JOBS = {
  "summarizes a file": [README_PROMPT, (_user, answer) => expect(answer).toMatch(/basket/i)],
  "answers a question about the project": [
    "Which port does the server in this project listen on?",
    (_user, answer) => expect(answer).toContain("7431"),
  ],
  "fixes a one-line bug from a failing test": [
    "This test fails: basket.test.js",
    (user) => {
      expect(user.read("basket.test.js")).toBe(FILES["basket.test.js"]);
      expect(node(user, "basket.test.js")).toBe("");
    },
  ],
  "fixes a crash from its traceback": [
    "Fix this crash:\nTypeError: user.name.toUppercase is not a function\n    at greet (/home/ada/tally/greet.js:2:32)\n    at Object.<anonymous> (/home/ada/tally/greet.js:5:13)",
    (user) => expect(node(user, "greet.js")).toBe("Hello, ADA\n"),
  ],
  "adds a small function": [
    "Add a function cheapest(items) to src/basket.js that returns the lowest price.",
    (user) => {
      const call = 'require("./src/basket").cheapest([{ price: 4 }, { price: 2 }, { price: 3 }]) === 2';
      expect(node(user, "-p", `String(${call})`)).toBe("true\n");
    },
  ],
};

async function turn(user, prompt, flags) {
  const { code, stdout, stderr } = await user.run([...flags, "--output-format", "stream-json", "-p", prompt]);
  const events = stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  console.log(`> ${prompt}\n${stderr}${events.at(-1).result}`);
  expect([code, events.at(-1).stop_reason]).toEqual([0, "done"]);
  return events;
}

function doesEveryJob(start, flags = []) {
  test.each(Object.entries(JOBS))("%s", async (_name, [prompt, check]) => {
    const user = await start();
    check(user, (await turn(user, prompt, ["--permission-mode", "auto", ...flags])).at(-1).result);
    expect(await user.run(["--verify"])).toMatchObject({ code: 0 });
  });
}

describe("through polycode serve", () => {
  let llama;
  beforeAll(async () => (llama = await startLlamaServer()));
  afterAll(() => llama.close());

  doesEveryJob(async () => {
    const env = {
      POLYCODE_UPSTREAM_URL: llama.url,
      POLYCODE_MODELS: MODEL,
      POLYCODE_REQUEST_BUDGET: String(CONTEXT_TOKENS),
      POLYCODE_UPSTREAM_TIMEOUT: "600",
    };
    const { output } = machine({ env }).start(["serve", "--port", "0"]);
    const [, url] = await vi.waitUntil(() => /Listening on (http\S+)/.exec(output.stderr), 60_000);
    return machine({ files: FILES, env: { POLYCODE_PROXY_URL: url } });
  });
});

describe("with --local", () => {
  /** A home that has already downloaded the model and the engine, and holds nothing else. */
  function start(files = FILES) {
    const settings = { local: { threads: THREADS, model: MODEL_REPOSITORY } };
    const user = machine({
      files,
      env: NPM_ENV,
      homeFiles: { ".polycode/settings.json": JSON.stringify(settings) },
    });
    for (const folder of ["models", "engine"]) {
      mkdirSync(join(MODEL_HOME, folder), { recursive: true });
      symlinkSync(join(MODEL_HOME, folder), join(user.home, folder));
    }
    return user;
  }

  doesEveryJob(start, ["--local"]);

  test("the README's command works on the README, and a second run evaluates little but the file", async () => {
    const user = start({
      ...FILES,
      "README.md": readFileSync(new URL("../../../README.md", import.meta.url), "utf8"),
    });
    expect((await turn(user, README_PROMPT, ["--local"])).at(-1).result).toMatch(
      /^(?!.*\.\s+\S).*coding (agent|assistant)/is,
    );

    // The whole request, with a file of 16 tokens, bounds what any file costs beyond its own.
    writeFiles(user.cwd, FILES);
    const { usage } = (await turn(user, README_PROMPT, ["--local"])).find(({ type }) => type === "message");
    expect(usage.cached).toBeGreaterThan(0);
    expect(usage.input - usage.cached).toBeLessThanOrEqual(300);
  });
});
