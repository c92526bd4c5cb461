import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import Database from "libsql";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { UNPACED } from "../../../server/limiter/pace.ts";
import { openLibsql } from "../../../server/node/libsql.ts";
import migrations from "../../../server/store/migrations/sqlite/bundled.json";
import { DAY } from "../../../server/time.ts";
import { ledgerContract } from "../../support/ledger-contract.ts";
import { tempDir } from "../../support/machine.ts";
import { storeContract } from "../../support/store-contract.ts";

function openFile(path = join(tempDir(), "proxy.db")) {
  const opened = openLibsql(path);
  onTestFinished(opened.close);
  return opened;
}

describe("the ledger", () => {
  const { ledger, close } = openLibsql(":memory:");
  afterAll(close);
  ledgerContract(() => ledger, { propertyRuns: 100 });
});

describe("the store", () => storeContract(() => openFile().store));

test("pruning leaves no limiter record behind, not even of a request that was never settled", async () => {
  const path = join(tempDir(), "proxy.db");
  const { ledger } = openFile(path);
  const limits = {
    turnsPerInstall: 9,
    turnsPerAddress: 9,
    streamsPerInstall: 9,
    tokensPerInstall: 9,
    tokensPerAddress: 9,
    tokensPerDay: 9,
  };
  await ledger.admit({
    id: "r",
    now: DAY,
    install: "i",
    address: "a",
    turn: "t",
    topic: "",
    tokens: { charged: 1, paced: 1 },
    limits,
    pace: UNPACED,
  });
  await ledger.register("a", 1, DAY);
  const db = new Database(path);
  onTestFinished(() => void db.close());
  const filled = () =>
    ["turns", "turn_counts", "tokens", "requests", "registrations"].filter((table) =>
      db.prepare(`SELECT 1 FROM limiter_${table}`).get(),
    );
  expect(filled()).toHaveLength(5);
  await ledger.prune(4 * DAY);
  expect(filled()).toEqual([]);
});

test.each(["ABORT", "ROLLBACK"])(
  "writes that share a transaction fail together on %s, and later ones work",
  async (raise) => {
    const path = join(tempDir(), "proxy.db");
    const { ledger } = openFile(path);
    const db = new Database(path);
    onTestFinished(() => void db.close());
    db.exec(`CREATE TRIGGER fault BEFORE INSERT ON limiter_registrations WHEN NEW.address = 'b'
    BEGIN SELECT RAISE(${raise}, 'fault'); END`);
    const results = await Promise.allSettled(
      ["a", "b", "c"].map((address) => ledger.register(address, 1, DAY)),
    );
    await ledger.register("later", 1, DAY);
    expect(results.map(({ status }) => status)).toEqual(["rejected", "rejected", "rejected"]);
    expect(db.prepare("SELECT address FROM limiter_registrations").pluck().all()).toEqual(["later"]);
  },
);

test("a write that comes after closing is refused", async () => {
  const { ledger, close } = openLibsql(":memory:");
  await close();
  await expect(ledger.register("a", 1, DAY)).rejects.toThrow(/not open/);
});

test("refuses a file from a newer version", () => {
  const path = join(tempDir(), "proxy.db");
  new Database(path).exec("PRAGMA user_version = 999");
  expect(() => openLibsql(path)).toThrow(/newer polycode/);
});

test.each(["sqlite", "postgres"])("the bundled %s migrations are the SQL files", (dialect) => {
  const folder = new URL(`../../../server/store/migrations/${dialect}/`, import.meta.url);
  const read = (name) => readFileSync(new URL(name, folder), "utf8").replaceAll("\r\n", "\n");
  const files = readdirSync(folder).filter((name) => name.endsWith(".sql"));
  expect(JSON.parse(read("bundled.json"))).toEqual(files.sort().map(read));
});

test("no migration makes a trigger, which a remote D1 may cut at its first semicolon", () => {
  expect(migrations.join("")).not.toMatch(/CREATE TRIGGER|--[^\n>]*[;']/i);
});
