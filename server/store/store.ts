// Installs, usage, conditions and public keys. The queries are written once, in the SQL that SQLite, D1 and Postgres share, and
// each is a single statement, because D1 has no transactions.
import { and, count, countDistinct, desc, eq, gte, inArray, isNotNull, isNull, lt, sql } from "drizzle-orm";
import type { BaseSQLiteDatabase, SQLiteColumn } from "drizzle-orm/sqlite-core";
import type { InstallView } from "../../shared/protocol/admin.ts";
import type * as sqliteSchema from "./sqlite-schema.ts";

export type Database = BaseSQLiteDatabase<"async", unknown>;
export type Schema = typeof sqliteSchema;

export type Install = Schema["installs"]["$inferSelect"];
export type InstallUsage = Schema["installUsage"]["$inferSelect"];
export type ServiceUsage = Schema["serviceUsage"]["$inferSelect"];
export type Condition = Schema["conditions"]["$inferSelect"];

interface InstallQuery {
  view: InstallView;
  /** The first day whose usage counts. */
  since: number;
  /** The start of an id. */
  search: string;
  limit: number;
  offset: number;
}

export const TOTALS = [
  "turns",
  "requests",
  "inputTokens",
  "outputTokens",
  "costUsd",
  "unpricedTokens",
] as const;
export type Totals = Record<(typeof TOTALS)[number], number>;
type TotalColumns = Record<keyof Totals, SQLiteColumn>;

const eachTotal = <T>(value: (name: keyof Totals) => T) =>
  Object.fromEntries(TOTALS.map((name) => [name, value(name)])) as Record<keyof Totals, T>;

const summed = (table: TotalColumns) =>
  eachTotal((name) => sql`coalesce(sum(${table[name]}), 0)`.mapWith(Number));
const added = (table: TotalColumns) =>
  eachTotal((name) => sql`${table[name]} + excluded.${sql.identifier(table[name].name)}`);
const { placeholder } = sql;

/** Postgres plans a query anew each time unless it has a name. SQLite takes none. */
const prepared = <Query>(name: string, query: { prepare(name: string): Query }) => query.prepare(name);

export function createStore(db: Database, schema: Schema) {
  const { installs, installUsage, serviceUsage, conditions, witnessKeys } = schema;
  const allConditions = prepared("conditions", db.select().from(conditions));

  const witness = prepared(
    "witness",
    db
      .update(installs)
      .set({
        receipts: sql`${installs.receipts} + 1`,
        previousHead: sql`${installs.head}`,
        head: sql`${placeholder("head")}`,
        witnessedAt: sql`${placeholder("now")}`,
      })
      .where(eq(installs.id, placeholder("id")))
      .returning(),
  );

  const findInstall = prepared(
    "find_install",
    db
      .select()
      .from(installs)
      .where(eq(installs.id, placeholder("id"))),
  );

  const addInstallUsage = prepared(
    "add_install_usage",
    db
      .insert(installUsage)
      .values({ day: placeholder("day"), install: placeholder("install"), ...eachTotal(placeholder) })
      .onConflictDoUpdate({ target: [installUsage.day, installUsage.install], set: added(installUsage) }),
  );

  const addServiceUsage = prepared(
    "add_service_usage",
    db
      .insert(serviceUsage)
      .values({
        period: placeholder("period"),
        model: placeholder("model"),
        outcome: placeholder("outcome"),
        latencyMs: placeholder("latencyMs"),
        ...eachTotal(placeholder),
      })
      .onConflictDoUpdate({
        target: [serviceUsage.period, serviceUsage.model, serviceUsage.outcome, serviceUsage.latencyMs],
        set: added(serviceUsage),
      }),
  );

  return {
    findInstall: async (id: string): Promise<Install | undefined> => (await findInstall.execute({ id }))[0],

    /** Adds an install, or notes that it renewed its token. */
    async saveInstall(id: string, now: number): Promise<void> {
      await db
        .insert(installs)
        .values({ id, createdAt: now, renewedAt: now })
        .onConflictDoUpdate({ target: installs.id, set: { renewedAt: now } });
    },

    async changeInstall(
      id: string,
      change: Pick<Partial<Install>, "revokedAt" | "turnLimit">,
    ): Promise<Install | undefined> {
      return (await db.update(installs).set(change).where(eq(installs.id, id)).returning())[0];
    },

    /** Gives the install's next receipt its number. */
    witness: async (id: string, head: string, now: number): Promise<Install | undefined> =>
      (await witness.execute({ id, head, now }))[0],

    async listInstalls({ view, since, search, limit, offset }: InstallQuery) {
      const fields = { install: installs, totals: summed(installUsage) };
      const inRange = gte(installUsage.day, since);
      const matches = eq(installs.id, installUsage.install);
      const found = search ? sql`substr(${installs.id}, 1, length(${search})) = ${search}` : undefined;
      if (view === "heaviest") {
        const used = and(inRange, found);
        const tokens = sql`sum(${installUsage.inputTokens} + ${installUsage.outputTokens})`;
        const all = db.select(fields).from(installUsage).innerJoin(installs, matches).where(used);
        const counted = db.select({ total: countDistinct(installs.id) }).from(installUsage);
        return {
          rows: await all.groupBy(installs.id).orderBy(desc(tokens), installs.id).limit(limit).offset(offset),
          total: (await counted.innerJoin(installs, matches).where(used))[0]?.total ?? 0,
        };
      }
      const wanted = and(view === "revoked" ? isNotNull(installs.revokedAt) : undefined, found);
      const order = [desc(view === "revoked" ? installs.revokedAt : installs.renewedAt), installs.id];
      const ids = db.select({ id: installs.id }).from(installs).where(wanted);
      const page = inArray(
        installs.id,
        ids
          .orderBy(...order)
          .limit(limit)
          .offset(offset),
      );
      const all = db.select(fields).from(installs).leftJoin(installUsage, and(matches, inRange));
      return {
        rows: await all
          .where(page)
          .groupBy(installs.id)
          .orderBy(...order),
        total: (await db.select({ total: count() }).from(installs).where(wanted))[0]?.total ?? 0,
      };
    },

    conditions: async (): Promise<Condition[]> => allConditions.execute(),

    async saveCondition(row: Condition): Promise<void> {
      await db.insert(conditions).values(row).onConflictDoUpdate({ target: conditions.subject, set: row });
    },

    witnessKeys: async (): Promise<string[]> => (await db.select().from(witnessKeys)).map(({ key }) => key),

    async addWitnessKey(key: string): Promise<void> {
      await db.insert(witnessKeys).values({ key }).onConflictDoNothing();
    },

    async addInstallUsage(row: InstallUsage): Promise<void> {
      await addInstallUsage.execute(row);
    },

    async addServiceUsage(row: ServiceUsage): Promise<void> {
      await addServiceUsage.execute(row);
    },

    /** Usage since `since`, with periods widened to `step` milliseconds. */
    async serviceUsage(since: number, step: number): Promise<ServiceUsage[]> {
      const { model, outcome, latencyMs } = serviceUsage;
      // Inlined: Postgres takes two parameters for two different expressions, and refuses the grouping.
      const period = sql`${serviceUsage.period} - ${serviceUsage.period} % ${sql.raw(step.toFixed())}`;
      return db
        .select({ period: period.mapWith(Number), model, outcome, latencyMs, ...summed(serviceUsage) })
        .from(serviceUsage)
        .where(gte(serviceUsage.period, since))
        .groupBy(period, model, outcome, latencyMs);
    },

    /** Keeps every install that an operator revoked or gave a limit, since an old token can still renew. */
    async prune(before: { usage: number; installs: number }): Promise<void> {
      await db.delete(serviceUsage).where(lt(serviceUsage.period, before.usage));
      await db.delete(installUsage).where(lt(installUsage.day, before.usage));
      await db
        .delete(installs)
        .where(
          and(
            lt(installs.renewedAt, before.installs),
            isNull(installs.revokedAt),
            isNull(installs.turnLimit),
          ),
        );
    },
  };
}

export type Store = ReturnType<typeof createStore>;
