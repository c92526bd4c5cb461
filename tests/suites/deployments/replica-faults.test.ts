import { randomUUID } from "node:crypto";
import postgres from "postgres";
import { afterAll, expect, onTestFinished, test } from "vitest";
import migrations from "../../../server/store/migrations/postgres/bundled.json";
import { DAY, startOf } from "../../../server/time.ts";
import { startPostgres, startRedis } from "../../support/databases.ts";
import { fakeGroq } from "../../support/fake-groq.ts";
import { SIGNING_SECRET, times } from "../../support/proxy-client.ts";
import { serve } from "../../support/serve.ts";

const Postgres = await startPostgres();
const Redis = await startRedis();
const SERVERS = { Redis, Postgres };
afterAll(() => Promise.all([Redis.remove(), Postgres.remove()]));

const SOON = { timeout: 45_000 };

async function replicas(count: number, env) {
  const shared = {
    REDIS_URL: Redis.url,
    DATABASE_URL: await Postgres.newDatabase(),
    // A secret of its own gives each service its own name for this address in the shared Redis.
    POLYCODE_JWT_SECRET: randomUUID(),
    POLYCODE_BURST_PER_ADDRESS: "1000000",
  };
  return { all: await times(count, () => serve({ ...env, ...shared })), databaseUrl: shared.DATABASE_URL };
}

test("replicas that start together migrate once", async () => {
  const { all, databaseUrl } = await replicas(4, (await fakeGroq()).env);
  for (const replica of all) expect((await replica.call("/readyz")).status).toBe(200);
  const sql = postgres(databaseUrl);
  onTestFinished(() => sql.end());
  expect([...(await sql`SELECT version FROM polycode_migrations`)]).toEqual([{ version: 0 }, { version: 1 }]);
});

test("a replica without a shared limiter or secret does not start", async () => {
  const env = { ...(await fakeGroq()).env, DATABASE_URL: await Postgres.newDatabase() };
  await expect(serve({ ...env, REDIS_URL: Redis.url })).rejects.toThrow("POLYCODE_JWT_SECRET");
  await expect(serve({ ...env, POLYCODE_JWT_SECRET: SIGNING_SECRET })).rejects.toThrow("REDIS_URL");
});

test.each([
  ["Redis", "kill", "start"],
  ["Redis", "freeze", "thaw"],
  ["Postgres", "kill", "start"],
  ["Postgres", "freeze", "thaw"],
])(
  "%s under load, %s then %s: 503 meanwhile, recovery after, and no turn over the limit",
  async (name, fault, mend) => {
    const groq = await fakeGroq([], { otherwise: "Hello." });
    const { all } = await replicas(2, groq.env);
    const users = await times(3, () => all[0].install());
    const newcomer = await all[0].install();
    const served = (user) => groq.chats.filter(({ body }) => body.user === user.id).length;

    let loading = true;
    const statuses = new Set();
    const load = times(12, async (index) => {
      const client = all[index % 2].as(users[index % 3].token);
      while (loading) statuses.add((await client.chat()).status);
    });
    onTestFinished(async () => {
      loading = false;
      await load.catch(() => {});
    });

    await expect.poll(() => groq.chats.length, { ...SOON, interval: 1 }).toBeGreaterThan(20);
    await SERVERS[name][fault]();
    try {
      for (const replica of all) {
        const [chat, ready, alive] = await Promise.all([
          replica.as(newcomer.token).chat(),
          replica.call("/readyz"),
          replica.call("/healthz"),
        ]);
        expect([chat.code, ready.status, alive.status]).toEqual(["unavailable", 503, 200]);
      }
      await expect.poll(() => statuses.has(503), SOON).toBe(true);
    } finally {
      await SERVERS[name][mend]();
    }

    for (const replica of all)
      await expect.poll(async () => (await replica.call("/readyz")).status, SOON).toBe(200);
    for (const user of users)
      await expect.poll(async () => (await user.chat()).code, SOON).toBe("turn_limit");
    // A turn that Redis recorded as it died was never served, and cannot be given back.
    const fewest = name === "Redis" && fault === "kill" ? 56 : 60;
    for (const user of users) await expect.poll(() => served(user), SOON).toBeGreaterThanOrEqual(fewest);
    loading = false;
    await load;
    for (const user of users) expect(served(user)).toBeLessThanOrEqual(60);
    expect([...statuses].sort()).toEqual([200, 429, 503]);
    expect([served(newcomer), (await newcomer.quota()).remaining]).toEqual([0, 60]);
  },
);

test("a Redis that would forget turns is named at start and on the dashboard", async () => {
  const forgetful = await startRedis({ appendonly: "no" });
  onTestFinished(forgetful.remove);
  const proxy = await serve({ ...(await fakeGroq()).env, REDIS_URL: forgetful.url });
  expect(proxy.output.stderr).toMatch(/Warning: .*appendonly yes/);
  expect((await proxy.admin("/admin/status")).body.problems).toMatchObject([{ kind: "forgetful_redis" }]);
});

test("a database of the first Postgres migration keeps its installs and usage", async () => {
  const DATABASE_URL = await Postgres.newDatabase();
  const sql = postgres(DATABASE_URL);
  onTestFinished(() => sql.end());
  const today = startOf(DAY, Date.now());
  await sql.unsafe(`${migrations[0]};
    CREATE TABLE polycode_migrations (version integer PRIMARY KEY);
    INSERT INTO polycode_migrations VALUES (0);
    INSERT INTO installs VALUES ('old', ${today}, ${today}, NULL, 5);
    INSERT INTO install_usage VALUES (${today}, 'old', 2, 3, 400, 50, 0)`);
  const shared = { DATABASE_URL, REDIS_URL: Redis.url, POLYCODE_JWT_SECRET: SIGNING_SECRET };
  const proxy = await serve({ ...(await fakeGroq()).env, ...shared });
  expect((await proxy.admin("/admin/installs?days=2")).body.installs).toMatchObject([
    { install_id: "old", turn_limit: 5, usage: { turns: 2, input_tokens: 400, unpriced_tokens: 450 } },
  ]);
});
