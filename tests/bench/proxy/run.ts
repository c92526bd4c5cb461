// The proxy beside Portkey's gateway, on loopback. Needs Linux, wrk, Redis and Postgres.
// `npm run bench:proxy -- --speed-only` leaves out the memory figures, which take most of the time.
// `--quick` leaves out the stores with a million installs, and has fewer rounds.
import { execFile } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { Agent, request } from "node:http";
import { cpus, loadavg } from "node:os";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { times, turnId } from "../../support/proxy-client.ts";
import { median, percentile } from "../report.ts";
import * as targets from "./targets.ts";

const { TOKENS, TOKENS_FILE } = targets;
type Target = targets.Target;

const IS_QUICK = process.argv.includes("--quick");
const ROUNDS = IS_QUICK ? 5 : 9;
const bodyOf = (content: string) =>
  JSON.stringify({ model: "openai/gpt-oss-120b", stream: true, messages: [{ role: "user", content }] });
const BODY = bodyOf("Explain this code. ".repeat(105));

const megabytes = ({ pid }: Target) =>
  Math.round(Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]) / 1024);

function cpuMs({ pid }: Target) {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ").slice(11);
  return (Number(user) + Number(system)) * 10;
}

let runs = 0;

async function load(target: Target, seconds: number) {
  const headers = Object.entries({ "content-type": "application/json", ...target.headers });
  const before = cpuMs(target);
  const { stdout } = await promisify(execFile)("wrk", [
    ...["-t1", "-c64", `-d${seconds}s`, "--timeout=10s", "-s", targets.here("load.lua")],
    ...headers.flatMap(([name, value]) => ["-H", `${name}: ${value}`]),
    ...[target.url, "--", TOKENS_FILE, BODY, `${++runs}`],
  ]);
  const result = JSON.parse(stdout.trim().split("\n").at(-1) ?? "");
  if (result.all > 0 && result.complete === 0)
    throw new Error(`${target.name} completed no request:\n${stdout}`);
  const cpu = (cpuMs(target) - before) / result.complete;
  const { complete, all } = result;
  return { complete, rate: complete / result.seconds, failed: all - complete, cpu };
}

const agent = new Agent({ keepAlive: true });

async function post(target: Target, body: string, turn: number, opensTurn = true) {
  const headers = {
    "content-type": "application/json",
    authorization: `Bearer ${TOKENS[turn % TOKENS.length]}`,
    "x-polycode-turn": turnId(turn),
    ...(opensTurn && { "x-polycode-head": `${turn}`.padStart(64, "0") }),
    ...target.headers,
  };
  const [response] = await once(
    request(target.url, { method: "POST", agent, headers }).end(body),
    "response",
  );
  if (response.statusCode !== 200) throw new Error(`${target.name}: ${await text(response)}`);
  return response;
}

/** By count and not by time: on a slow machine the compiler would still be at work. */
async function warmUp(target: Target) {
  for (let [served, round] = [0, 0]; served < 6000; round++) {
    if (round === 100) throw new Error(`${target.name} served only ${served} requests.`);
    served += (await load(target, 3)).complete;
  }
}

/** Interleaved, so that a noisy moment touches every target alike. */
async function measureSpeed(all: Target[]) {
  const results = all.map((target) => ({ target, rounds: [], latencies: [] as number[] }));
  await Promise.all(all.map(warmUp));
  for (let round = 0; round < ROUNDS; round++) {
    for (const { target, rounds } of results) rounds.push(await load(target, 3));
  }
  await sleep(1500);
  for (let index = 0; index < 300; index++) {
    for (const { target, latencies } of results) {
      const start = performance.now();
      await text(await post(target, BODY, Math.floor(index / 5), index % 5 === 0));
      latencies.push(performance.now() - start);
    }
  }
  return results.map(({ target, rounds, latencies }) => ({
    name: target.name,
    rate: median(rounds.map(({ rate }) => rate)),
    cpu: median(rounds.map(({ cpu }) => cpu)),
    failed: rounds.reduce((sum, { failed }) => sum + failed, 0),
    p50: median(latencies),
    p99: percentile(latencies, 0.99),
  }));
}

/** The median of each 25,000 requests, since garbage collection moves any one reading. Then the peak with open streams. */
async function measureMemory(target: Target) {
  const samples: number[] = [];
  let served = 0;
  for (const requests of [25_000, 50_000, 75_000, 100_000]) {
    const readings: number[] = [];
    while (served < requests) {
      served += (await load(target, 2)).complete;
      readings.push(megabytes(target));
    }
    samples.push(median(readings));
  }
  const streams = await times(1000, (index) => post(target, bodyOf("hold"), 1e6 + index));
  for (const stream of streams) stream.resume();
  const readings = await times(10, (second) => sleep(1000 * second).then(() => megabytes(target)));
  samples.push(Math.max(...readings));
  if (streams.some((stream) => stream.destroyed)) throw new Error(`${target.name} dropped a stream.`);
  for (const stream of streams) stream.destroy();
  return samples;
}

function printTable(headings: string[], rows: unknown[][]) {
  for (const row of [headings, headings.map(() => "---"), ...rows]) console.log(`| ${row.join(" | ")} |`);
  console.log();
}

function judge(name: string, value: number, target: string, isMet: boolean) {
  console.log(`${name}: ${value.toFixed(2)} (${target})${isMet ? "" : " MISSED"}`);
  if (!isMet) process.exitCode = 1;
}

console.log(`${cpus().length} cores of ${cpus()[0].model}, Node ${process.version}`);
console.log(`Load average before the run: ${loadavg()[0].toFixed(1)}\n`);

try {
  const upstream = await targets.startUpstream();
  const [portkey, embedded, replica, ...large] = await Promise.all([
    targets.startPortkey(upstream),
    targets.startEmbedded("embedded", upstream),
    targets.startReplica("Redis and Postgres", upstream),
    ...(IS_QUICK
      ? []
      : [
          targets.startEmbedded("embedded, 1,000,000 installs", upstream, 1e6),
          targets.startReplica("Redis and Postgres, 1,000,000 installs", upstream, 1e6),
        ]),
  ]);

  const [direct, ...gateways] = await measureSpeed([upstream, portkey, embedded, replica, ...large]);
  printTable(
    ["Path", "Requests/s", "Against Portkey", "Added ms, p50 / p99", "CPU ms a request", "Failed"],
    gateways.map(({ name, rate, cpu, failed, p50, p99 }) => [
      name,
      rate.toFixed(),
      (rate / gateways[0].rate).toFixed(1),
      `${(p50 - direct.p50).toFixed(1)} / ${(p99 - direct.p99).toFixed(1)}`,
      cpu.toFixed(2),
      failed,
    ]),
  );

  const [theirs, ...ours] = gateways;
  const ratio = Math.min(...ours.map(({ rate }) => rate)) / theirs.rate;
  const added = Math.max(...ours.map(({ p50 }) => p50)) - direct.p50;
  const failed = gateways.reduce((sum, each) => sum + each.failed, 0);
  judge("The slowest path ÷ Portkey", ratio, "at least 3.5", ratio >= 3.5);
  judge("Added ms at the median", added, "at most 1.5", added <= 1.5);
  judge("Failed requests", failed, "none", failed === 0);

  if (!process.argv.includes("--speed-only")) {
    // These connections would be idle for about as long as the proxy keeps one.
    agent.destroy();
    const [own, shared] = await Promise.all([embedded, replica].map(measureMemory));
    console.log();
    printTable(
      ["Resident MB", "To 25,000 requests", "50,000", "75,000", "100,000", "Then 1,000 open streams"],
      [
        [embedded.name, ...own],
        [replica.name, ...shared],
      ],
    );
    judge("Embedded memory at 100,000 ÷ at 25,000", own[3] / own[0], "at most 1.05", own[3] <= own[0] * 1.05);
  }
} finally {
  agent.destroy();
  await targets.stopAll();
}
