// Times headless turns of polycode and its peers against a mock that answers at once. Needs GNU time.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { encode } from "gpt-tokenizer/encoding/o200k_base";
import { AGENTS_BIN, PINNED } from "../../support/agent-clis.ts";
import { agentSetups, startAgentMock } from "../../support/agent-mock.ts";
import { BIN, BINARY, writeFiles } from "../../support/machine.ts";
import { makeLargeRepository } from "../large-repository.ts";
import { MACHINE, median } from "../report.ts";
import { TASK, tenSteps } from "./ten-steps.ts";

/** `npm run bench -- 5` is a quick look. */
const RUNS = Number(process.argv[2] ?? 31);
/** The first runs fill the disk cache and each program's own. */
const WARM_UPS = 2;
const PROMPT = "say hi";
const ANSWER = "Hello from the mock.";

const root = realpathSync(mkdtempSync(join(tmpdir(), "polycode-bench-")));
const [small, large, real] = ["small", "large", "real"].map((name) => join(root, name));
const PATH = `${AGENTS_BIN}:/usr/bin:/bin`;
const work = tenSteps(real, { HOME: root, PATH });

let requests = [];
let calls = [];
const mock = await startAgentMock((body) => calls[requests.push(body) - 1]?.reply ?? ANSWER);

function subject(name, command, { env = {}, homeFiles = {}, cwd = small, prints = ANSWER, calls = [] } = {}) {
  const HOME = mkdtempSync(join(root, "home-"));
  writeFiles(HOME, homeFiles);
  return { name, command, cwd, prints, calls, env: { HOME, PATH, ...env }, ms: [], megabytes: [], tokens: 0 };
}

/** The command of a fresh install, which has compiled nothing yet. */
function install({ isReadOnly = false } = {}) {
  const folder = mkdtempSync(join(root, "install-"));
  cpSync(dirname(BIN), folder, { recursive: true, filter: (path) => !path.includes(".v8") });
  symlinkSync(resolve("node_modules"), join(folder, "node_modules"));
  if (isReadOnly) execFileSync("mount", ["--bind", "-o", "ro", folder, folder]);
  return [process.execPath, join(folder, "polycode.cjs")];
}

const [fresh, used, readOnly] = [install(), install(), install({ isReadOnly: true })];
const withKey = { env: { GROQ_BASE_URL: mock.url, GROQ_API_KEY: "dummy" } };
const noKey = { env: { POLYCODE_PROXY_URL: mock.url, POLYCODE_INSTALL_TOKEN: "dummy" } };
const names = {
  codex: `Codex ${PINNED.codex.version}`,
  claude: `Claude Code ${PINNED.claude.version}`,
  bare: "Claude Code `--bare`",
  pi: `pi ${PINNED.pi.version}`,
};

const node = process.execPath;
const bareRequest = [node, fileURLToPath(new URL("floor.cjs", import.meta.url))];
const turn = ["-p", PROMPT];
const setups = agentSetups(mock.url, small);
const empty = subject("An empty Node script", [node, join(root, "empty.cjs")], { prints: "" });
const version = subject("`polycode --version`", [...fresh, "--version"], { prints: "." });
const floor = subject("One bare `node:http` request", [...bareRequest, `${mock.url}/v1/chat/completions`]);
const binary = subject("polycode's binary", [BINARY, ...turn], withKey);
const onNode = [
  subject("polycode on Node", [...fresh, ...turn], withKey),
  subject("The same, through a proxy", [...fresh, ...turn], noKey),
  subject("The same, among 100,000 files", [...fresh, ...turn], { ...withKey, cwd: large }),
  subject("The same, after ten-step turns came first", [...used, ...turn], withKey),
  subject("The same, from a read-only install", [...readOnly, ...turn], withKey),
];
const peers = [
  subject(names.codex, ["codex", "exec", PROMPT], setups.codex),
  subject(names.claude, ["claude", ...turn], setups.claude),
  subject(names.bare, ["claude", "--bare", ...turn], setups.claude),
  subject(names.pi, ["pi", ...turn], setups.pi),
];

const working = (agent, setup = agentSetups(mock.url, real)[agent]) => ({
  ...setup,
  cwd: real,
  calls: work.callsOf(agent),
});
const claudeAtWork = ["-p", TASK, "--allowedTools", "Read,Edit,Bash"];
const oursAtWork = [
  subject("polycode's binary", [BINARY, "-p", "--allow-all", TASK], working("polycode", withKey)),
  subject("polycode on Node", [...used, "-p", "--allow-all", TASK], working("polycode", withKey)),
];
const peersAtWork = [
  subject(names.codex, ["codex", "exec", "--sandbox", "workspace-write", TASK], working("codex")),
  subject(names.claude, ["claude", ...claudeAtWork], working("claude")),
  subject(names.bare, ["claude", "--bare", ...claudeAtWork], working("claude")),
  subject(names.pi, ["pi", "-p", TASK], working("pi")),
];

const oneStep = [empty, version, floor, binary, ...onNode, ...peers];
const atWork = [...oursAtWork, ...peersAtWork];

async function measure(each) {
  const { command, cwd, env } = each;
  const usage = join(root, "usage");
  [requests, calls] = [[], each.calls];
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
  if (code !== 0 || !stdout.includes(each.prints) || (calls.length > 0 && !didTheWork()))
    throw new Error(`${each.name} failed:\n${stdout}${stderr}${newest(requests.at(-1))}`);
  each.megabytes.push(Number(readFileSync(usage, "utf8")) / 1024);
  each.tokens ||= requests.reduce((sum, request) => sum + promptTokens(request), 0);
}

/** The end of a request, which holds the last call's result. */
const newest = ({ messages, input } = {}) => JSON.stringify((messages ?? input ?? []).slice(-2));

function didTheWork() {
  const sawResults = calls.every(({ shows }, step) => newest(requests[step + 1]).includes(shows));
  return work.reset() && sawResults && requests.length === calls.length + 1;
}

function promptTokens({ system, instructions, messages, input, tools }) {
  return encode(JSON.stringify({ system, instructions, messages, input, tools })).length;
}

const time = ({ ms }) => median(ms.slice(WARM_UPS));
const memory = ({ megabytes }) => median(megabytes.slice(WARM_UPS));

function table(title, subjects) {
  console.log(`| ${title} | Time, ms | Peak memory, MB | Tokens sent |\n| --- | ---: | ---: | ---: |`);
  for (const each of subjects) {
    const tokens = each.tokens && each !== floor ? each.tokens.toLocaleString("en") : "";
    console.log(`| ${each.name} | ${time(each).toFixed(0)} | ${memory(each).toFixed(0)} | ${tokens} |`);
  }
  console.log();
}

function report() {
  table("One step", oneStep);
  table(`Ten steps, among ${work.files} files`, atWork);
  console.log(`Medians of ${RUNS} interleaved runs. ${MACHINE}.\n`);

  const slowest = (subjects) => Math.max(...subjects.map(time));
  const fastest = (subjects) => Math.min(...subjects.map(time));
  const targets = [
    ["The binary ÷ one bare request", time(binary) / time(floor), 1.4],
    ["The binary ÷ the fastest peer", time(binary) / fastest(peers), 0.333],
    ["On Node ÷ one bare request", slowest(onNode) / time(floor), 2],
    ["On Node, memory in MB", Math.max(...onNode.map(memory)), 70],
    ["--version ÷ an empty script", time(version) / time(empty), 1.3],
    ["Ten steps, the binary ÷ the fastest peer", time(oursAtWork[0]) / fastest(peersAtWork), 1],
    ["Ten steps, on Node ÷ the fastest peer", time(oursAtWork[1]) / fastest(peersAtWork), 1],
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
  for (const subjects of [atWork, oneStep])
    for (let run = 0; run < WARM_UPS + RUNS; run++) for (const each of subjects) await measure(each);
  report();
} finally {
  mock.close();
  execFileSync("umount", [dirname(readOnly[1])]);
  rmSync(root, { recursive: true, force: true });
}
