// The tables of sqlite-schema.ts, in Postgres's types.
import { bigint, doublePrecision, index, pgTable, primaryKey, text } from "drizzle-orm/pg-core";

const whole = (name: string) => bigint(name, { mode: "number" });

const totals = () => ({
  turns: whole("turns").notNull(),
  requests: whole("requests").notNull(),
  inputTokens: whole("input_tokens").notNull(),
  outputTokens: whole("output_tokens").notNull(),
  costUsd: doublePrecision("cost_usd").notNull(),
});

export const installs = pgTable(
  "installs",
  {
    id: text("id").primaryKey(),
    createdAt: whole("created_at").notNull(),
    renewedAt: whole("renewed_at").notNull(),
    revokedAt: whole("revoked_at"),
    turnLimit: whole("turn_limit"),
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
