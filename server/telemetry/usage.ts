import type { LatencyRange, UsageFigures, UsageTotals } from "../../shared/protocol/admin.ts";
import type { ErrorCode } from "../../shared/protocol/errors.ts";
import { type ClientLeft, ProxyError, rootCause } from "../errors.ts";
import type { Log } from "../platform.ts";
import type { InstallUsage, ServiceUsage, Store, Totals } from "../store/store.ts";
import { DAY, MINUTE, startOf } from "../time.ts";

/** What became of one request. Handlers fill it in; the log, the metrics and the usage records read it. */
export interface Report extends Omit<Totals, "requests"> {
  startedAt: number;
  outcome: "ok" | "client_left" | ErrorCode;
  reason?: string;
  install?: string;
  model?: string;
  turnsRemaining?: number;
  firstTokenMs?: number;
  /** Set by a handler whose reply is still being written when it returns. */
  finished?: Promise<void>;
}

export function noteFailure(report: Report, failure: ProxyError | ClientLeft): void {
  report.outcome = failure instanceof ProxyError ? failure.code : "client_left";
  report.reason = failure instanceof ProxyError ? failure.extras.reason : undefined;
}

/** The upper bounds of the metrics' histogram, and of the usage that version 0.1 stored. */
export const COARSE_BOUNDS_MS = [5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000, 30_000, 600_000];

/** Those of stored usage. None is a coarse one, so a row's bound tells its range. */
const FINE_BOUNDS_MS = [1, 10, 100, 1000, 10_000, 100_000]
  .flatMap((scale) => [11, 13, 16, 20, 24, 28, 35, 45, 55, 70, 90].map((step) => step * scale))
  .filter((bound) => bound <= 2_000_000);

export const boundOf = (ms: number, bounds: number[]): number | undefined =>
  bounds.find((bound) => ms <= bound);

function rangeOf(within: number): LatencyRange {
  const bounds = COARSE_BOUNDS_MS.includes(within) ? COARSE_BOUNDS_MS : FINE_BOUNDS_MS;
  return { over: bounds.findLast((bound) => bound < within) ?? 0, within };
}

export const USAGE_PERIOD = 5 * MINUTE;

export const noTotals = (): Totals => ({
  turns: 0,
  requests: 0,
  inputTokens: 0,
  outputTokens: 0,
  costUsd: 0,
  unpricedTokens: 0,
});

function addTotals(sum: Totals, more: Totals): void {
  sum.turns += more.turns;
  sum.requests += more.requests;
  sum.inputTokens += more.inputTokens;
  sum.outputTokens += more.outputTokens;
  sum.costUsd += more.costUsd;
  sum.unpricedTokens += more.unpricedTokens;
}

/** Sums rows in memory until they are flushed. A row that cannot be written waits for the next flush. */
function tally<Group extends object>(write: (row: Group & Totals) => Promise<void>) {
  let rows = new Map<string, Group & Totals>();

  function add(key: string, group: Group, totals: Totals): void {
    const sum = rows.get(key);
    if (sum) addTotals(sum, totals);
    else rows.set(key, Object.assign(group, totals));
  }

  function flush(): Promise<void>[] {
    const taken = rows;
    rows = new Map();
    return Array.from(taken, ([key, row]) =>
      write(row).catch((error) => {
        add(key, row, row);
        throw error;
      }),
    );
  }

  return { add, flush };
}

/** Keeps the store off the path of a request. No limit depends on these records. */
export function usageRecorder(store: Store, log: Log) {
  const byInstall = tally<Omit<InstallUsage, keyof Totals>>(store.addInstallUsage);
  const byService = tally<Omit<ServiceUsage, keyof Totals>>(store.addServiceUsage);

  return {
    record(report: Report): void {
      const {
        startedAt,
        install,
        model = "",
        outcome,
        firstTokenMs,
        turns,
        inputTokens,
        outputTokens,
        costUsd,
        unpricedTokens,
      } = report;
      const totals = { turns, requests: 1, inputTokens, outputTokens, costUsd, unpricedTokens };
      const day = startOf(DAY, startedAt);
      const period = startOf(USAGE_PERIOD, startedAt);
      const latencyMs = (firstTokenMs !== undefined && boundOf(firstTokenMs, FINE_BOUNDS_MS)) || 0;
      if (install) byInstall.add(`${day} ${install}`, { day, install }, totals);
      byService.add(
        `${period} ${model} ${outcome} ${latencyMs}`,
        { period, model, outcome, latencyMs },
        totals,
      );
    },

    /** Never rejects. */
    async flush(): Promise<void> {
      const results = await Promise.allSettled([...byInstall.flush(), ...byService.flush()]);
      const failure = results.find((result) => result.status === "rejected");
      if (failure) log({ event: "usage_not_saved", reason: rootCause(failure.reason) });
    },
  };
}

export const totalsOnWire = (totals: Totals): UsageTotals => ({
  turns: totals.turns,
  requests: totals.requests,
  input_tokens: totals.inputTokens,
  output_tokens: totals.outputTokens,
  cost_usd: Number(totals.costUsd.toFixed(6)),
  unpriced_tokens: totals.unpricedTokens,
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
  const outcomes: Record<string, number> = {};
  for (const row of rows) {
    addTotals(totals, row);
    outcomes[row.outcome] = (outcomes[row.outcome] ?? 0) + row.requests;
  }
  const { ok: _, client_left: stopped = 0, ...errors } = outcomes;
  const answered = rows.filter(({ outcome, latencyMs }) => latencyMs > 0 && !(outcome in errors));
  const [p50, p95] = [percentile(answered, 0.5), percentile(answered, 0.95)];
  const first_token_ms = p50 && p95 ? { p50: rangeOf(p50), p95: rangeOf(p95) } : null;
  return { ...totalsOnWire(totals), errors, stopped, first_token_ms, latency_ms: { p50, p95 } };
}
