// Time until the REPL can be typed in, and from a key to its echo, in a new session and in one of 500 turns.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { BIN } from "../support/machine.ts";
import { MACHINE, median, percentile } from "./report.ts";

const [STARTS, KEYS, TURNS] = [11, 200, 500];
const ANSWER = "It is **fixed**:\n\n- one\n- two\n\n```js\nconst sum = add(1, 2);\n```";

const cwd = realpathSync(mkdtempSync(join(tmpdir(), "polycode-bench-")));
const env = { PATH: process.env.PATH, HOME: cwd, TERM: "xterm-256color", LANG: "C.UTF-8", SHELL: "/bin/sh" };

const model = createServer((request, response) => {
  const choices = [{ index: 0, delta: { content: ANSWER }, finish_reason: "stop" }];
  const chunk = JSON.stringify({ model: "m", choices, usage: { prompt_tokens: 9, completion_tokens: 9 } });
  request.resume().on("end", () => {
    response
      .writeHead(200, { "content-type": "text/event-stream" })
      .end(`data: ${chunk}\n\ndata: [DONE]\n\n`);
  });
}).listen(0, "127.0.0.1");
await once(model, "listening");

/** Runs the built command in a pseudo-terminal that util-linux's `script` makes. */
async function open(flags = "") {
  const route = `--base-url http://127.0.0.1:${model.address().port}/v1 --model m`;
  const command = `stty cols 100 rows 40; echo begin; exec "${process.execPath}" "${BIN}" ${route} ${flags}`;
  const child = spawn("script", ["-qec", command, "/dev/null"], { cwd, env });
  let unread = "";
  child.stdout.setEncoding("utf8").on("data", (text) => (unread += text));
  /** Milliseconds from typing `keys` until the terminal is sent `expected`. */
  async function until(expected: RegExp, keys = "") {
    const start = performance.now();
    if (keys) {
      unread = "";
      child.stdin.write(keys);
    }
    while (!expected.test(unread)) await once(child.stdout, "data", { signal: AbortSignal.timeout(60_000) });
    return performance.now() - start;
  }
  await until(/begin/);
  const ready = await until(/describe a change/);
  async function close() {
    child.stdin.write("\x15\x04");
    const [code] = await once(child, "exit");
    if (code !== 0) throw new Error(`polycode exited with ${code}:\n${unread}`);
  }
  return { ready, until, close };
}

async function startUp(flags?: string) {
  const times = [];
  for (let run = 0; run < STARTS; run++) {
    const repl = await open(flags);
    times.push(repl.ready);
    await repl.close();
  }
  return `${median(times).toFixed(0)} ms`;
}

async function typing({ until }) {
  const times = [];
  for (let key = 0; key < KEYS; key++) {
    await sleep(5);
    times.push(await (key % 2 ? until(/describe a change/, "\x7f") : until(/›.* x/, "x")));
  }
  const slow = percentile(times, 0.95);
  return `${median(times).toFixed(1)} ms (95% within ${slow.toFixed(1)} ms)`;
}

try {
  console.log(`${MACHINE}; medians of ${STARTS} starts and ${KEYS} keys`);
  console.log(`Ready to type, new session: ${await startUp()}`);
  const repl = await open();
  console.log(`Key to echo, new session: ${await typing(repl)}`);
  for (let turn = 0; turn < TURNS; turn++) {
    await repl.until(/what is/, `what is ${turn}?`);
    await repl.until(/tokens[\s\S]*describe a change/, "\r");
  }
  console.log(`Key to echo, after ${TURNS} turns: ${await typing(repl)}`);
  await repl.close();
  console.log(`Ready to type, resuming those ${TURNS} turns: ${await startUp("--resume")}`);
} finally {
  model.close();
  rmSync(cwd, { recursive: true, force: true });
}
