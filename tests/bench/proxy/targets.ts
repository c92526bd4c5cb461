// Starts what the benchmark measures, each in a process of its own.
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { mkdirSync, mkdtempSync, openSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import Database from "libsql";
import postgres from "postgres";
import { pinnedTool } from "../../../infra/pinned-tools.mjs";
import { installTokens } from "../../../server/identity/installs.ts";
import { openLibsql } from "../../../server/node/libsql.ts";
import { PATHS } from "../../../shared/protocol/wire.ts";
import { freePort, printed, startPostgres, startRedis } from "../../support/databases.ts";
import { BIN } from "../../support/machine.ts";
import { SIGNING_SECRET } from "../../support/proxy-client.ts";

export const here = (path: string) => fileURLToPath(new URL(path, import.meta.url));

export interface Target {
  name: string;
  url: string;
  pid: number;
  headers: Record<string, string>;
}

const dir = mkdtempSync(join(tmpdir(), "polycode-bench-"));
const cleanups: (() => unknown)[] = [() => rmSync(dir, { recursive: true, force: true })];

export async function stopAll() {
  for (const cleanup of cleanups.reverse()) await cleanup();
}

/** Enough that none reaches its real limit of 60 turns, and that each turn finds the install cache cold. */
const ACTIVE = Array.from({ length: 5000 }, () => randomUUID());
const signer = await installTokens(SIGNING_SECRET);
export const TOKENS = await Promise.all(ACTIVE.map(signer.sign));
export const TOKENS_FILE = join(dir, "tokens");
writeFileSync(TOKENS_FILE, TOKENS.join("\n"));

async function node(args: string[], ready: RegExp, env = {}, stdout: "pipe" | number = "pipe") {
  const child = spawn(process.execPath, args, {
    cwd: dir,
    env: { HOME: dir, ...env },
    stdio: ["ignore", stdout, "pipe"],
  });
  cleanups.push(() => child.kill("SIGKILL"));
  await printed(child, ready);
  const lastWords = text(child.stderr);
  child.on("exit", async () => child.killed || console.error(`${args[0]} stopped: ${await lastWords}`));
  return child.pid as number;
}

export async function startUpstream(): Promise<Target> {
  const port = await freePort();
  const pid = await node([here("upstream.mjs"), `${port}`], /ready/);
  return { name: "direct", url: `http://127.0.0.1:${port}${PATHS.chat}`, pid, headers: {} };
}

export async function startPortkey(upstream: Target): Promise<Target> {
  const port = await freePort();
  const program = join(pinnedTool("portkey"), "@portkey-ai/gateway/build/start-server.js");
  const pid = await node([program, "--headless", `--port=${port}`], /Ready/);
  const headers = {
    "x-portkey-provider": "groq",
    "x-portkey-custom-host": new URL("/v1", upstream.url).href,
  };
  return { name: "Portkey", url: `http://127.0.0.1:${port}/v1/chat/completions`, pid, headers };
}

async function startProxy(name: string, upstream: Target, dataDir: string, backends = {}): Promise<Target> {
  const port = await freePort();
  const env = {
    GROQ_API_KEY: "dummy",
    GROQ_BASE_URL: new URL(upstream.url).origin,
    POLYCODE_JWT_SECRET: SIGNING_SECRET,
    // Checked as always, but out of reach: all of the load comes from one address on one day.
    POLYCODE_TURNS_PER_ADDRESS: "1000000000",
    POLYCODE_TOKENS_PER_DAY: "1000000000000",
    ...backends,
  };
  const args = [BIN, "serve", "--port", `${port}`, "--data-dir", dataDir];
  const pid = await node(args, /Listening/, env, openSync(join(dir, `${port}.log`), "w"));
  return { name, url: `http://127.0.0.1:${port}${PATHS.chat}`, pid, headers: {} };
}

const INSERT = "INSERT INTO installs (id, created_at, renewed_at)";

/** `stored` counts the active installs too. */
export async function startEmbedded(name: string, upstream: Target, stored = ACTIVE.length) {
  const dataDir = join(dir, randomUUID());
  mkdirSync(dataDir);
  await openLibsql(join(dataDir, "proxy.db")).close();
  const db = new Database(join(dataDir, "proxy.db"));
  const now = Date.now();
  db.prepare(`${INSERT} SELECT value, ${now}, ${now} FROM json_each(?)`).run(JSON.stringify(ACTIVE));
  db.exec(`PRAGMA cache_size = -400000;
    WITH RECURSIVE n(i) AS (SELECT ${ACTIVE.length} UNION ALL SELECT i + 1 FROM n WHERE i < ${stored})
    ${INSERT} SELECT lower(hex(randomblob(18))) AS id, ${now}, ${now} FROM n WHERE i < ${stored} ORDER BY id;
    PRAGMA wal_checkpoint(TRUNCATE)`);
  db.close();
  return startProxy(name, upstream, dataDir);
}

export async function startReplica(name: string, upstream: Target, stored = ACTIVE.length) {
  const [redis, server] = await Promise.all([startRedis(), startPostgres()]);
  cleanups.push(redis.remove, server.remove);
  const DATABASE_URL = await server.newDatabase();
  const target = await startProxy(name, upstream, dir, { REDIS_URL: redis.url, DATABASE_URL });
  const sql = postgres(DATABASE_URL);
  await sql.unsafe(`${INSERT} SELECT id, ${Date.now()}, ${Date.now()} FROM (
    SELECT unnest('{${ACTIVE}}'::text[]) AS id
    UNION ALL SELECT gen_random_uuid()::text FROM generate_series(1, ${stored - ACTIVE.length})) AS ids ORDER BY id`);
  await sql`VACUUM ANALYZE installs`;
  await sql.end();
  return target;
}
