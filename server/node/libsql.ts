import { setImmediate } from "node:timers/promises";
import { drizzle } from "drizzle-orm/sqlite-proxy";
import Database from "libsql";
import migrations from "../../infra/migrations/sqlite/bundled.json";
import { UsageError } from "../../shared/errors.ts";
import { type SqlRunner, sqlLedger } from "../limiter/sql-ledger.ts";
import * as schema from "../store/sqlite-schema.ts";
import { createStore } from "../store/store.ts";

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

/** Compiling a statement costs far more than running it, and the proxy has a fixed few. */
function statementCache(db: Database.Database) {
  const statements = new Map<string, Database.Statement>();
  return <T>(sql: string, run: (statement: Database.Statement) => T): T => {
    const statement = statements.get(sql) ?? db.prepare(sql);
    statements.set(sql, statement);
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
    await setImmediate();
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
    write: <T>(change: () => T) =>
      new Promise<T>((resolve, reject) => {
        let result: T;
        waiting.push(() => {
          try {
            result = change();
          } catch (error) {
            // A statement fails alone, unless SQLite gave up the whole transaction, as it may on a full disk.
            if (!db.inTransaction) throw error;
            reject(error);
          }
        });
        committed ??= commit();
        committed.then(() => resolve(result), reject);
      }),

    async close(): Promise<void> {
      while (committed) await committed.catch(() => {});
      db.close();
    },
  };
}

/** The store and the ledger in one libSQL file. */
export function openLibsql(path: string) {
  const db = new Database(path);
  db.exec("PRAGMA busy_timeout = 5000; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL");
  migrate(db, path);
  // Waiting for a lock blocks the whole process, so once serving it is brief.
  db.exec("PRAGMA busy_timeout = 100; PRAGMA temp_store = MEMORY");
  // The limiter rewrites the same few pages, and a checkpoint copies each only once. This makes one every 16 MB.
  db.exec("PRAGMA wal_autocheckpoint = 4000");

  const using = statementCache(db);
  const { write, close } = groupCommits(db);

  const firstRow = (sql: string, values: unknown[]) => using(sql, (statement) => statement.get(values));
  const runner: SqlRunner = {
    read: async (sql, values) => firstRow(sql, values),
    write: (sql, values) => write(() => firstRow(sql, values)),
  };

  const orm = drizzle(async (sql, values, method) => {
    const run = () =>
      using(sql, (statement) => {
        if (method !== "run") return statement.raw().all(values);
        statement.run(values);
        return [];
      });
    return { rows: sql.startsWith("select") ? run() : await write(run) };
  });

  return { store: createStore(orm, schema), ledger: sqlLedger(runner), close };
}
