import type { UsageFigures, UsageTotals } from "../../shared/protocol/admin.ts";
import type { ServiceUsage, Totals } from "../store/store.ts";
import { addTotals, noTotals } from "./usage.ts";

export const totalsOnWire = (totals: Totals): UsageTotals => ({
  turns: totals.turns,
  requests: totals.requests,
  input_tokens: totals.inputTokens,
  output_tokens: totals.outputTokens,
  cost_usd: Number(totals.costUsd.toFixed(6)),
});

/** The upper bound of the bucket that holds the given share of requests. */
function percentile(rows: ServiceUsage[], share: number): number | null {
  let toPass = share * rows.reduce((sum, row) => sum + row.requests, 0);
  for (const row of rows.toSorted((a, b) => a.latencyMs - b.latencyMs)) {
    toPass -= row.requests;
    if (toPass <= 0) return row.latencyMs;
  }
  return null;
}

export function summarise(rows: ServiceUsage[]): UsageFigures {
  const totals = noTotals();
  const errors: Record<string, number> = {};
  for (const row of rows) {
    addTotals(totals, row);
    if (row.outcome !== "ok") errors[row.outcome] = (errors[row.outcome] ?? 0) + row.requests;
  }
  const answered = rows.filter((row) => row.outcome === "ok");
  const latency_ms = { p50: percentile(answered, 0.5), p95: percentile(answered, 0.95) };
  return { ...totalsOnWire(totals), errors, latency_ms };
}
