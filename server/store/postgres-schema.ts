// The tables of sqlite-schema.ts, in Postgres's types.
import { bigint, doublePrecision, index, pgTable, primaryKey, text } from "drizzle-orm/pg-core";

const whole = (name: string) => bigint(name, { mode: "number" });

const totals = () => ({
  turns: whole("turns").notNull(),
  requests: whole("requests").notNull(),
  inputTokens: whole("input_tokens").notNull(),
  outputTokens: whole("output_tokens").notNull(),
  costUsd: doublePrecision("cost_usd").notNull(),
  unpricedTokens: whole("unpriced_tokens").notNull().default(0),
});

export const installs = pgTable(
  "installs",
  {
    id: text("id").primaryKey(),
    createdAt: whole("created_at").notNull(),
    renewedAt: whole("renewed_at").notNull(),
    revokedAt: whole("revoked_at"),
    turnLimit: whole("turn_limit"),
    receipts: whole("receipts").notNull().default(0),
    head: text("head"),
    previousHead: text("previous_head"),
    witnessedAt: whole("witnessed_at"),
  },
  (table) => [index("installs_renewed_at").on(table.renewedAt)],
);

export const installUsage = pgTable(
  "install_usage",
  { day: whole("day").notNull(), install: text("install").notNull(), ...totals() },
  (table) => [primaryKey({ columns: [table.day, table.install] })],
);

export const serviceUsage = pgTable(
  "service_usage",
  {
    period: whole("period").notNull(),
    model: text("model").notNull(),
    outcome: text("outcome").notNull(),
    latencyMs: whole("latency_ms").notNull(),
    ...totals(),
  },
  (table) => [primaryKey({ columns: [table.period, table.model, table.outcome, table.latencyMs] })],
);

export const conditions = pgTable("conditions", {
  subject: text("subject").primaryKey(),
  trouble: text("trouble"),
  seenAt: whole("seen_at").notNull(),
  endsAt: whole("ends_at"),
  tokensPerRequest: whole("tokens_per_request"),
  tokensPerDay: whole("tokens_per_day"),
});

export const witnessKeys = pgTable("witness_keys", { key: text("key").primaryKey() });
