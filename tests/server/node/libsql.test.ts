import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import Database from "libsql";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { openLibsql } from "../../../server/node/libsql.ts";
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
    tokensPerDay: 9,
  };
  await ledger.admit({ id: "r", now: DAY, install: "i", address: "a", turn: "t", tokens: 1, limits });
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

describe("writes that share a transaction", () => {
  /** Three registrations at once, of which the second raises an error of the given kind. */
  async function registerThree(raise) {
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
    return {
      statuses: results.map(({ status }) => status),
      stored: db.prepare("SELECT address FROM limiter_registrations ORDER BY address").pluck().all(),
    };
  }

  test("one that fails leaves the others in place, each with its own values", async () => {
    expect(await registerThree("ABORT")).toEqual({
      statuses: ["fulfilled", "rejected", "fulfilled"],
      stored: ["a", "c", "later"],
    });
  });

  test("all fail, and none is stored, when SQLite gives up the transaction", async () => {
    expect(await registerThree("ROLLBACK")).toEqual({
      statuses: ["rejected", "rejected", "rejected"],
      stored: ["later"],
    });
  });
});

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
  const folder = new URL(`../../../infra/migrations/${dialect}/`, import.meta.url);
  const read = (name) => readFileSync(new URL(name, folder), "utf8").replaceAll("\r\n", "\n");
  const files = readdirSync(folder).filter((name) => name.endsWith(".sql"));
  expect(JSON.parse(read("bundled.json"))).toEqual(files.sort().map(read));
});
