// Times the built command against logs of growing size, all in one project, with an instant mock model.
import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { hashOf, historyPath, writeHead } from "../../cli/history/log-files.ts";
import { recentTurns } from "../../cli/history/sessions.ts";
import { draftRow, toLine } from "../../shared/history/row.ts";
import { startAgentMock } from "../support/agent-mock.ts";
import { BIN } from "../support/machine.ts";
import { prompt, reply, toolCall, toolResult, turnEnd } from "../support/recorded-events.ts";
import { MACHINE, median } from "./report.ts";

const SIZES = [100, 10_000, 100_000];
const RUNS = 11;
const ROWS_A_DAY = 1000;

const root = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "polycode-bench-")));
const cwd = join(root, "project");
fs.mkdirSync(cwd);
const reportUsage = join(root, "report-usage.cjs");
fs.writeFileSync(
  reportUsage,
  `process.on("exit", () => console.error(JSON.stringify(process.resourceUsage())));`,
);

function turnOf(n) {
  const input = { path: `src/module${n}.ts` };
  const answer =
    `Module ${n} keeps a cache of parsed files and drops the oldest entry when it is full. `.repeat(4);
  return [
    prompt(`Explain what src/module${n}.ts does and whether its cache is bounded`),
    reply("", { tool_calls: [{ id: "c1", name: "read_file", arguments: JSON.stringify(input) }] }),
    toolCall("read_file", input),
    toolResult("read_file", `export const value${n} = compute("input", ${n});\n`.repeat(30)),
    reply(answer),
    turnEnd(answer),
  ];
}

/** Sessions of three turns, written in bulk. */
function makeLog(size) {
  const home = join(root, `home-${size}`);
  fs.mkdirSync(historyPath(home), { recursive: true });
  const sessions = [];
  let [rows, bytes, prev] = [0, 0, null];
  for (let day = 0; rows < size; day++) {
    const time = new Date(Date.UTC(2020, 0, 1 + day)).toISOString();
    let text = "";
    const add = (session, parent, { type, ...data }) => {
      const draft = draftRow({ time, session, type, data, prev, parent });
      prev = hashOf(draft);
      text += toLine({ ...draft, hash: prev });
      rows++;
      return prev;
    };
    add(null, null, { type: "day", date: time.slice(0, 10) });
    while (rows < Math.min(size, (day + 1) * ROWS_A_DAY)) {
      const id = randomUUID();
      sessions.push(id);
      const events = [
        { type: "session", folder: cwd, git_commit: null },
        ...[0, 1, 2].flatMap((n) => turnOf(rows + n)),
      ];
      events.reduce((parent, event) => add(id, parent, event), null);
    }
    const file = `${time.slice(0, 10)}.jsonl`;
    fs.writeFileSync(historyPath(home, file), text);
    writeHead(home, { hash: prev, file });
    bytes += text.length;
  }
  return { home, size, bytes, sessions, times: {} };
}

const mock = await startAgentMock(() => "ok");
const route = ["--provider", "openai", "--base-url", `${mock.url}/v1`, "--model", "mock"];

function node(home, args) {
  const env = { HOME: root, USERPROFILE: root, POLYCODE_HOME: home };
  const done = promisify(execFile)(process.execPath, args, { cwd, env });
  // A turn would wait half a second for input on an open pipe.
  done.child.stdin.end();
  return done;
}

function note(log, name, ms) {
  log.times[name] = [...(log.times[name] ?? []), ms];
}

async function timed(log, name, work) {
  const start = performance.now();
  const result = await work();
  note(log, name, performance.now() - start);
  return result;
}

try {
  const logs = SIZES.map(makeLog);
  for (const log of logs) {
    const { home } = log;
    for (let run = 0; run < 3; run++) {
      const { stderr } = await timed(log, "verify", () => node(home, ["-r", reportUsage, BIN, "--verify"]));
      const { maxRSS, userCPUTime, systemCPUTime } = JSON.parse(stderr);
      log.peak = Math.max(log.peak ?? 0, maxRSS / 1024);
      note(log, "cpu", (userCPUTime + systemCPUTime) / 1000);
    }
    await timed(log, "rebuild", () => recentTurns({ home, cwd }));
  }
  // Interleaved, so that a busy moment weighs on every size alike.
  for (let run = 0; run < RUNS; run++) {
    for (const log of logs) {
      const { home, sessions } = log;
      const ask = [BIN, ...route, "-p", "fix the cache in src/module7.ts"];
      await timed(log, "turn", () => node(home, ask));
      await timed(log, "resume", () => node(home, [...ask, "--resume", sessions[run % sessions.length]]));
      await timed(log, "recent", () => recentTurns({ home, cwd }));
    }
  }

  const typical = (name) => (log) => `${median(log.times[name]).toFixed(name === "recent" ? 1 : 0)} ms`;
  const row = (label, cell) => console.log(`| ${label} | ${logs.map(cell).join(" | ")} |`);
  row("Rows", ({ size }) => size.toLocaleString("en"));
  row("---", () => "---:");
  row("Log size", ({ bytes }) => `${(bytes / 2 ** 20).toFixed(1)} MB`);
  row("A whole `-p` turn", typical("turn"));
  row("The same with `--resume`", typical("resume"));
  row("Finding recent turns, in process", typical("recent"));
  row("`--verify`", typical("verify"));
  row("`--verify`, processor time", typical("cpu"));
  row("`--verify`, peak memory", ({ peak }) => `${peak.toFixed(0)} MB`);
  row("Rebuilding a deleted cache, once", typical("rebuild"));
  console.log(`\nMedians of ${RUNS} runs (3 for --verify). ${MACHINE}.`);
} finally {
  mock.close();
  fs.rmSync(root, { recursive: true, force: true });
}
