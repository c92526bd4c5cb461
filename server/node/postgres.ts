import { drizzle } from "drizzle-orm/postgres-js";
import postgres from "postgres";
import migrations from "../store/migrations/postgres/bundled.json";
import * as schema from "../store/postgres-schema.ts";
import { createStore, type Database, type Schema } from "../store/store.ts";

/** Replicas that start together queue on the lock, and all but the first find nothing left to do. */
function migrate(client: postgres.Sql) {
  return client.begin(async (sql) => {
    await sql`SELECT pg_advisory_xact_lock(hashtext('polycode_migrations'))`;
    await sql`CREATE TABLE IF NOT EXISTS polycode_migrations (version integer PRIMARY KEY)`;
    const applied = await sql`SELECT version FROM polycode_migrations`;
    for (const [version, migration] of migrations.entries()) {
      if (version < applied.length) continue;
      await sql.unsafe(migration);
      await sql`INSERT INTO polycode_migrations VALUES (${version})`;
    }
  });
}

export async function openPostgres(url: string) {
  const client = postgres(url, { connect_timeout: 5, backoff: () => 0.25, onnotice() {} });
  const close = () => client.end({ timeout: 1 });
  try {
    await migrate(client);
  } catch (error) {
    await close();
    throw error;
  }
  // Drizzle has no type for "either dialect". The store uses only builders that both have, and one
  // contract suite runs on both.
  return { store: createStore(drizzle(client) as unknown as Database, schema as unknown as Schema), close };
}
