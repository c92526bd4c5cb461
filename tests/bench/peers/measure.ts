// Times one headless turn of polycode and its peers against a mock that answers at once. Needs GNU time.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { encode } from "gpt-tokenizer/encoding/o200k_base";
import { AGENTS_BIN, PINNED } from "../../support/agent-clis.ts";
import { agentSetups, startAgentMock } from "../../support/agent-mock.ts";
import { BIN, writeFiles } from "../../support/machine.ts";
import { makeLargeRepository } from "../large-repository.ts";
import { MACHINE, median } from "../report.ts";

const RUNS = 41;
/** The first runs fill the disk cache and each program's own. */
const WARM_UPS = 2;
const PROMPT = "say hi";
const ANSWER = "Hello from the mock.";

const root = realpathSync(mkdtempSync(join(tmpdir(), "polycode-bench-")));
const [small, large] = [join(root, "small"), join(root, "large")];
let requests = [];
const mock = await startAgentMock((body) => {
  requests.push(body);
  return ANSWER;
});
const setups = agentSetups(mock.url, small);

function subject(name, command, { env = {}, homeFiles = {}, cwd = small, prints = ANSWER } = {}) {
  const HOME = mkdtempSync(join(root, "home-"));
  writeFiles(HOME, homeFiles);
  const PATH = `${AGENTS_BIN}:/usr/bin:/bin`;
  return { name, command, cwd, prints, env: { HOME, PATH, ...env }, ms: [], megabytes: [], tokens: 0 };
}

const node = process.execPath;
const turn = [node, BIN, "-p", PROMPT];
const withKey = { GROQ_BASE_URL: mock.url, GROQ_API_KEY: "dummy" };
const noKey = { POLYCODE_PROXY_URL: mock.url, POLYCODE_INSTALL_TOKEN: "dummy" };
const bareRequest = [node, fileURLToPath(new URL("floor.cjs", import.meta.url))];

const empty = subject("An empty Node script", [node, join(root, "empty.cjs")], { prints: "" });
const version = subject("`polycode --version`", [node, BIN, "--version"], { prints: "." });
const floor = subject("One bare `node:http` request", [...bareRequest, `${mock.url}/v1/chat/completions`]);
const ours = [
  subject("polycode, with a key", turn, { env: withKey }),
  subject("polycode, through a proxy", turn, { env: noKey }),
  subject("polycode, among 100,000 files", turn, { env: withKey, cwd: large }),
];
const peers = [
  subject(`Codex ${PINNED.codex.version}`, ["codex", "exec", PROMPT], setups.codex),
  subject(`Claude Code ${PINNED.claude.version}`, ["claude", "-p", PROMPT], setups.claude),
  subject("Claude Code `--bare`", ["claude", "--bare", "-p", PROMPT], setups.claude),
  subject(`pi ${PINNED.pi.version}`, ["pi", "-p", PROMPT], setups.pi),
];
const subjects = [empty, version, floor, ...ours, ...peers];

async function measure(each) {
  const { command, cwd, env } = each;
  const usage = join(root, "usage");
  requests = [];
  const start = performance.now();
  const child = spawn("/usr/bin/time", ["-f", "%M", "-o", usage, ...command], {
    cwd,
    env,
    stdio: ["ignore", "pipe", "pipe"],
  });
  const [stdout, stderr, [code]] = await Promise.all([
    text(child.stdout),
    text(child.stderr),
    once(child, "close"),
  ]);
  each.ms.push(performance.now() - start);
  if (code !== 0 || !stdout.includes(each.prints))
    throw new Error(`${each.name} failed:\n${stdout}${stderr}`);
  each.megabytes.push(Number(readFileSync(usage, "utf8")) / 1024);
  each.tokens ||= promptTokens(requests[0] ?? {});
}

function promptTokens({ system, instructions, messages, input, tools }) {
  return encode(JSON.stringify({ system, instructions, messages, input, tools })).length;
}

const time = ({ ms }) => median(ms.slice(WARM_UPS));
const memory = ({ megabytes }) => median(megabytes.slice(WARM_UPS));

function report() {
  console.log("| | Time (ms) | Peak memory (MB) | First request (tokens) |\n| --- | ---: | ---: | ---: |");
  for (const each of subjects) {
    const tokens = [...ours, ...peers].includes(each) ? each.tokens.toLocaleString("en") : "";
    console.log(`| ${each.name} | ${time(each).toFixed(0)} | ${memory(each).toFixed(0)} | ${tokens} |`);
  }
  console.log(`\nMedians of ${RUNS} interleaved runs. ${MACHINE}.\n`);

  const slowest = Math.max(...ours.map(time));
  const targets = [
    ["Turn ÷ the fastest peer's", slowest / Math.min(...peers.map(time)), 0.5],
    ["Turn ÷ one bare request", slowest / time(floor), 2.2],
    ["Turn's memory, MB", Math.max(...ours.map(memory)), 70],
    ["--version ÷ an empty script", time(version) / time(empty), 1.3],
  ] as const;
  for (const [name, value, most] of targets) {
    console.log(`${name}: ${value.toFixed(2)} (at most ${most})${value > most ? " MISSED" : ""}`);
    if (value > most) process.exitCode = 1;
  }
}

try {
  writeFiles(root, { "empty.cjs": "" });
  mkdirSync(small);
  execFileSync("git", ["init", "--quiet", small], { env: empty.env });
  makeLargeRepository(large);
  // Otherwise the first runs would share the disk with the writing of those files.
  execFileSync("sync");
  for (let run = 0; run < WARM_UPS + RUNS; run++) for (const each of subjects) await measure(each);
  report();
} finally {
  mock.close();
  rmSync(root, { recursive: true, force: true });
}
