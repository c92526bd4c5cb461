// Times are milliseconds since the epoch. Nothing here holds a prompt, an answer or an address.
// postgres-schema.ts must say the same. After a change to either, run `npm run migrations`.
import { index, integer, primaryKey, real, sqliteTable, text } from "drizzle-orm/sqlite-core";

const count = (name: string) => integer(name).notNull();

const totals = () => ({
  turns: count("turns"),
  requests: count("requests"),
  inputTokens: count("input_tokens"),
  outputTokens: count("output_tokens"),
  costUsd: real("cost_usd").notNull(),
  unpricedTokens: count("unpriced_tokens").default(0),
});

export const installs = sqliteTable(
  "installs",
  {
    id: text("id").primaryKey(),
    createdAt: integer("created_at").notNull(),
    renewedAt: integer("renewed_at").notNull(),
    revokedAt: integer("revoked_at"),
    turnLimit: integer("turn_limit"),
    // Its latest receipt.
    receipts: count("receipts").default(0),
    head: text("head"),
    previousHead: text("previous_head"),
    witnessedAt: integer("witnessed_at"),
  },
  (table) => [index("installs_renewed_at").on(table.renewedAt)],
);

export const installUsage = sqliteTable(
  "install_usage",
  { day: integer("day").notNull(), install: text("install").notNull(), ...totals() },
  (table) => [primaryKey({ columns: [table.day, table.install] })],
);

/** Latency is part of the key, so that replicas' histograms add up like every other count. */
export const serviceUsage = sqliteTable(
  "service_usage",
  {
    period: integer("period").notNull(),
    model: text("model").notNull(),
    outcome: text("outcome").notNull(),
    latencyMs: integer("latency_ms").notNull(),
    ...totals(),
  },
  (table) => [primaryKey({ columns: [table.period, table.model, table.outcome, table.latencyMs] })],
);

/** What requests have shown of a model, or of the deployment. Every replica reads it, and writes only changes. */
export const conditions = sqliteTable("conditions", {
  subject: text("subject").primaryKey(),
  trouble: text("trouble"),
  seenAt: integer("seen_at").notNull(),
  endsAt: integer("ends_at"),
  tokensPerRequest: integer("tokens_per_request"),
  tokensPerDay: integer("tokens_per_day"),
});

/** Every public key that has signed a receipt. They are never pruned. */
export const witnessKeys = sqliteTable("witness_keys", { key: text("key").primaryKey() });
