import { rootCause } from "../errors.ts";
import type { Log } from "../platform.ts";
import { type InstallUsage, type ServiceUsage, type Store, TOTALS, type Totals } from "../store/store.ts";
import { DAY, MINUTE, startOf } from "../time.ts";
import { latencyBound, type Report } from "./report.ts";

export const USAGE_PERIOD = 5 * MINUTE;

export const noTotals = (): Totals => ({
  turns: 0,
  requests: 0,
  inputTokens: 0,
  outputTokens: 0,
  costUsd: 0,
});

export function addTotals(sum: Totals, more: Totals): void {
  for (const name of TOTALS) sum[name] += more[name];
}

/** Sums rows in memory until they are flushed. A row that cannot be written waits for the next flush. */
function tally<Row extends Totals>(write: (row: Row) => Promise<void>) {
  let rows = new Map<string, Row>();

  function add(key: string, row: Row): void {
    const sum = rows.get(key);
    if (sum) addTotals(sum, row);
    else rows.set(key, row);
  }

  function flush(): Promise<void>[] {
    const taken = rows;
    rows = new Map();
    return Array.from(taken, ([key, row]) =>
      write(row).catch((error) => {
        add(key, row);
        throw error;
      }),
    );
  }

  return { add, flush };
}

/** Keeps the store off the path of a request. No limit depends on these records. */
export function usageRecorder(store: Store, log: Log) {
  const byInstall = tally<InstallUsage>(store.addInstallUsage);
  const byService = tally<ServiceUsage>(store.addServiceUsage);

  return {
    record(install: string, report: Report): void {
      const { startedAt, model = "", outcome, turns, inputTokens, outputTokens, costUsd } = report;
      const totals = { turns, requests: 1, inputTokens, outputTokens, costUsd };
      const day = startOf(DAY, startedAt);
      const period = startOf(USAGE_PERIOD, startedAt);
      const latencyMs = latencyBound(report.latencyMs);
      byInstall.add(`${day} ${install}`, { day, install, ...totals });
      byService.add(`${period} ${model} ${outcome} ${latencyMs}`, {
        period,
        model,
        outcome,
        latencyMs,
        ...totals,
      });
    },

    /** Never rejects. */
    async flush(): Promise<void> {
      const results = await Promise.allSettled([...byInstall.flush(), ...byService.flush()]);
      const failure = results.find((result) => result.status === "rejected");
      if (failure) log({ event: "usage_not_saved", reason: rootCause(failure.reason) });
    },
  };
}
