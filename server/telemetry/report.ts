import type { LatencyRange } from "../../shared/protocol/admin.ts";
import type { ErrorCode } from "../../shared/protocol/errors.ts";
import { type ClientLeft, ProxyError } from "../errors.ts";
import type { Totals } from "../store/store.ts";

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
export const FINE_BOUNDS_MS = [1, 10, 100, 1000, 10_000, 100_000]
  .flatMap((scale) => [11, 13, 16, 20, 24, 28, 35, 45, 55, 70, 90].map((step) => step * scale))
  .filter((bound) => bound <= 2_000_000);

export const boundOf = (ms: number, bounds: number[]): number | undefined =>
  bounds.find((bound) => ms <= bound);

export function rangeOf(within: number): LatencyRange {
  const bounds = COARSE_BOUNDS_MS.includes(within) ? COARSE_BOUNDS_MS : FINE_BOUNDS_MS;
  return { over: bounds.findLast((bound) => bound < within) ?? 0, within };
}
