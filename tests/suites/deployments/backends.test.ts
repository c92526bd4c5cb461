// The contracts that the libSQL file passes in the default suite, on every other backend.
import { drizzle } from "drizzle-orm/d1";
import { afterAll, describe, onTestFinished } from "vitest";
import { upstashLedger } from "../../../server/limiter/redis-ledger.ts";
import { d1Runner, sqlLedger } from "../../../server/limiter/sql-ledger.ts";
import { openPostgres } from "../../../server/node/postgres.ts";
import { openRedis } from "../../../server/node/redis.ts";
import * as schema from "../../../server/store/sqlite-schema.ts";
import { createStore } from "../../../server/store/store.ts";
import { startPostgres, startRedis } from "../../support/databases.ts";
import { ledgerContract } from "../../support/ledger-contract.ts";
import { storeContract } from "../../support/store-contract.ts";
import { startUpstashShim } from "../../support/upstash-shim.ts";
import { buildWorker, d1At } from "../../support/workerd.ts";

const worker = buildWorker();
const postgres = await startPostgres();
const [redis, workerd] = await Promise.all([startRedis(), worker.start({})]);
const [direct, shim] = [await openRedis(redis.url), await startUpstashShim(redis.url)];
const d1 = await workerd.miniflare.getD1Database("DB");

afterAll(async () => {
  shim.close();
  await direct.close();
  await Promise.all([redis.remove(), postgres.remove(), workerd.stop()]);
  worker.remove();
});

describe("the ledger on Redis", () => ledgerContract(() => direct.ledger, { propertyRuns: 100 }));

describe("the ledger on Upstash", () => ledgerContract(() => upstashLedger(shim), { propertyRuns: 10 }));

const batcher = d1At(await workerd.miniflare.unsafeGetDirectURL("batcher"));
describe("the ledger on D1", () => ledgerContract(() => sqlLedger(d1Runner(batcher)), { propertyRuns: 10 }));

describe("the store on D1", () =>
  storeContract(async () => {
    const db = drizzle(d1);
    for (const table of Object.values(schema)) await db.delete(table);
    return createStore(db, schema);
  }));

describe("the store on Postgres", () =>
  storeContract(async () => {
    const { store, close } = await openPostgres(await postgres.newDatabase());
    onTestFinished(close);
    return store;
  }));
