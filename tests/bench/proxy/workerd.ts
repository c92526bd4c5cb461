// The CPU time of a streamed reply in workerd, beside a Worker that only relays. Needs Linux.
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { proxyClient, turnId } from "../../support/proxy-client.ts";
import { buildWorker } from "../../support/workerd.ts";
import { median } from "../report.ts";
import { startUpstream, stopAll } from "./targets.ts";

const ROUNDS = 15;
const children = () => readFileSync(`/proc/self/task/${process.pid}/children`, "utf8").match(/\d+/g) ?? [];
const cpuMs = (pid: string) => Number(readFileSync(`/proc/${pid}/schedstat`, "utf8").split(" ")[0]) / 1e6;

const worker = buildWorker();
const upstream = await startUpstream();
const bareRelay = `export default { fetch: (request) => fetch("${upstream.url}", request) };`;

async function start(name: string, script?: string) {
  const before = children();
  const running = await worker.start(
    { GROQ_API_KEY: "dummy", GROQ_BASE_URL: new URL(upstream.url).origin },
    { script },
  );
  const pid = children().find((child) => !before.includes(child)) as string;
  const client = proxyClient(running.url);
  return {
    name,
    pid,
    stop: running.stop,
    user: script ? client.as("none") : await client.install(),
    3: [],
    300: [],
  };
}

const targets = [await start("bare relay", bareRelay), await start("polycode")];
try {
  for (let round = -5; round < ROUNDS; round++) {
    for (const target of targets) {
      for (const events of [3, 300]) {
        const before = cpuMs(target.pid);
        const body = { stream: true, messages: [{ role: "user", content: `trickle ${events}` }] };
        const { text } = await target.user.chat(body, { turn: turnId(round) });
        if (!text.includes("[DONE]")) throw new Error(`${target.name}: ${text.slice(-300)}`);
        // The records are written after the reply.
        await sleep(100);
        if (round >= 0) target[events].push(cpuMs(target.pid) - before);
      }
    }
  }
  console.log("| CPU ms in workerd | 3 events | 300 events |\n| --- | --- | --- |");
  for (const target of targets) {
    console.log(`| ${target.name} | ${median(target[3]).toFixed(1)} | ${median(target[300]).toFixed(1)} |`);
  }
} finally {
  await Promise.all([...targets.map(({ stop }) => stop()), stopAll()]);
  worker.remove();
}
