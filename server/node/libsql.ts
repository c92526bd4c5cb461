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

/**
 * Lets the writes of one event-loop turn share a transaction. None resolves before the commit, so an
 * admitted turn survives `kill -9`.
 */
function groupCommits(db: Database.Database) {
  let committed: Promise<void> | undefined;

  async function commit() {
    await setImmediate();
    committed = undefined;
    try {
      db.exec("COMMIT");
    } finally {
      if (db.inTransaction) db.exec("ROLLBACK");
    }
  }

  return {
    async write<T>(change: () => T): Promise<T> {
      if (!committed) {
        db.exec("BEGIN IMMEDIATE");
        committed = commit();
      }
      const [result] = await Promise.all([(async () => change())(), committed]);
      return result;
    },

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

  // Compiling a statement costs far more than running it, and the proxy has a fixed few.
  const statements = new Map<string, Database.Statement>();
  function prepared(sql: string) {
    const statement = statements.get(sql) ?? db.prepare(sql);
    statements.set(sql, statement);
    return statement;
  }
  const { write, close } = groupCommits(db);

  const runner: SqlRunner = {
    read: async (sql, values) => prepared(sql).get(values),
    write: (sql, values) => write(() => prepared(sql).get(values)),
  };

  const orm = drizzle(async (sql, values, method) => {
    const run = () => {
      if (method !== "run") return prepared(sql).raw().all(values);
      prepared(sql).run(values);
      return [];
    };
    return { rows: sql.startsWith("select") ? run() : await write(run) };
  });

  return { store: createStore(orm, schema), ledger: sqlLedger(runner), close };
}
