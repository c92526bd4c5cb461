import { open } from "node:fs/promises";
import { drizzle } from "drizzle-orm/sqlite-proxy";
import Database from "libsql";
import { UsageError } from "../../shared/errors.ts";
import { type SqlRunner, type Statement, sqlLedger } from "../limiter/sql-ledger.ts";
import migrations from "../store/migrations/sqlite/bundled.json";
import * as schema from "../store/sqlite-schema.ts";
import { createStore } from "../store/store.ts";
import { cohort } from "./cohort.ts";

const SYNC_WITHIN_MS = 500;
/** The limiter rewrites the same few pages, and a checkpoint copies each only once. */
const CHECKPOINT_BYTES = 2 ** 24;
/** Such a query has one row. libsql's cursor for several holds memory outside the heap until a full collection. */
const BY_ID = /where "installs"\."id" = \?/;

function migrate(db: Database.Database, path: string): void {
  db.transaction(() => {
    const { user_version: applied } = db.prepare("PRAGMA user_version").get() as { user_version: number };
    if (applied > migrations.length) {
      throw new UsageError(`${path} was written by a newer polycode. Upgrade, or use another --data-dir.`);
    }
    for (const migration of migrations.slice(applied)) db.exec(migration);
    db.exec(`PRAGMA user_version = ${migrations.length}`);
  }).immediate();
}

/** Compiling a statement costs far more than running it, and the proxy has a fixed few. Rows are arrays. */
function statementCache(db: Database.Database) {
  const statements = new Map<string, Database.Statement>();
  function prepare(sql: string) {
    const statement = db.prepare(sql);
    statements.set(sql, statement.reader ? statement.raw() : statement);
    return statement;
  }
  return <T>(sql: string, run: (statement: Database.Statement) => T): T => {
    const statement = statements.get(sql) ?? prepare(sql);
    try {
      return run(statement);
    } catch (error) {
      // libsql does not reset a statement that failed, and would run it next with the same values.
      statements.delete(sql);
      throw error;
    }
  };
}

/**
 * Runs the writes of one event-loop turn back to back, in one transaction: SQLite is far quicker while it
 * stays in the processor's cache. None resolves before the commit, so an admitted turn survives `kill -9`.
 */
function groupCommits(db: Database.Database) {
  const waiting: (() => void)[] = [];
  let committed: Promise<void> | undefined;

  async function commit() {
    await cohort();
    committed = undefined;
    const changes = waiting.splice(0);
    db.exec("BEGIN IMMEDIATE");
    try {
      for (const change of changes) change();
      db.exec("COMMIT");
    } finally {
      if (db.inTransaction) db.exec("ROLLBACK");
    }
  }

  return {
    /** If one change fails, all of its transaction do: what fails here is the disk. */
    write<T>(change: () => T): Promise<T> {
      let result: T;
      waiting.push(() => {
        result = change();
      });
      committed ??= commit();
      return committed.then(() => result);
    },

    async close(): Promise<void> {
      while (committed) await committed.catch(() => {});
      db.close();
    },
  };
}

export async function syncPath(path: string, flags = "r"): Promise<void> {
  const file = await open(path, flags);
  await file.sync().finally(() => file.close());
}

/** The store and the ledger in one libSQL file. */
export function openLibsql(path: string) {
  const db = new Database(path);
  // Every request has a few rows logged, each with its whole page. A file that exists keeps its own size.
  db.exec("PRAGMA page_size = 1024");
  db.exec("PRAGMA busy_timeout = 5000; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL");
  migrate(db, path);
  // Waiting for a lock blocks the whole process, so once serving it is brief.
  db.exec("PRAGMA busy_timeout = 100; PRAGMA temp_store = MEMORY");
  const { page_size } = db.prepare("PRAGMA page_size").get() as { page_size: number };
  db.exec(`PRAGMA wal_autocheckpoint = ${CHECKPOINT_BYTES / page_size}`);

  const using = statementCache(db);
  const commits = groupCommits(db);

  // SQLite would sync its log only at a checkpoint, or else block on every commit. This does it off the main thread.
  const syncLog = async () => (path === ":memory:" ? undefined : syncPath(`${path}-wal`, "r+"));
  let isSyncDue = false;
  function syncNow() {
    isSyncDue = false;
    syncLog().catch(() => {});
  }
  function write<T>(change: () => T): Promise<T> {
    if (!isSyncDue) setTimeout(syncNow, SYNC_WITHIN_MS).unref();
    isSyncDue = true;
    return commits.write(change);
  }
  const durably =
    <Args extends unknown[], T>(change: (...args: Args) => Promise<T>) =>
    (...args: Args) =>
      change(...args).finally(syncLog);

  const rowOf = ([sql, values]: Statement) => using(sql, (statement) => statement.get(values));
  const runner: SqlRunner = {
    read: async (statement) => rowOf(statement),
    write: (first, rest) =>
      write(() => {
        const row = rowOf(first);
        for (const statement of rest(row)) rowOf(statement);
        return row;
      }),
  };

  const orm = drizzle(async (sql, values, method) => {
    const run = () =>
      using(sql, (statement) => {
        if (BY_ID.test(sql)) return [statement.get(values)].filter(Boolean);
        if (method !== "run") return statement.all(values);
        statement.run(values);
        return [];
      });
    return { rows: sql.startsWith("select") ? run() : await write(run) };
  });

  const store = createStore(orm, schema);
  return {
    // Whoever is told of an install, a revocation or a key must find it after a power cut.
    store: {
      ...store,
      saveInstall: durably(store.saveInstall),
      changeInstall: durably(store.changeInstall),
      addWitnessKey: durably(store.addWitnessKey),
    },
    ledger: sqlLedger(runner),
    close: commits.close,
  };
}
