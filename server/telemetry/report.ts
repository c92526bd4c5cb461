import type { ErrorCode } from "../../shared/protocol/errors.ts";
import { type ClientLeft, ProxyError } from "../errors.ts";
import type { Totals } from "../store/store.ts";

export type Outcome = "ok" | "client_left" | ErrorCode;

/** What became of one request. Handlers fill it in; the log, the metrics and the usage records read it. */
export interface Report extends Omit<Totals, "requests"> {
  startedAt: number;
  outcome: Outcome;
  reason?: string;
  install?: string;
  model?: string;
  turnsRemaining?: number;
  /** Until the reply began, which for a stream is long before it ends. */
  latencyMs: number;
  /** Set by a handler whose reply is still being written when it returns. */
  finished?: Promise<void>;
}

export function noteFailure(report: Report, failure: ProxyError | ClientLeft): void {
  report.outcome = failure instanceof ProxyError ? failure.code : "client_left";
  report.reason = failure instanceof ProxyError ? failure.extras.reason : undefined;
}

/** The upper bounds of the latency histogram. Anything slower counts in the last. */
export const LATENCY_BOUNDS_MS = [5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000, 30_000, 600_000];

export const latencyBound = (ms: number): number =>
  LATENCY_BOUNDS_MS.find((bound) => ms <= bound) ?? Math.max(...LATENCY_BOUNDS_MS);
