import type { LiveEvent } from "../agent/events.ts";
import { type Clock, formatDuration } from "./clock.ts";
import { ModelError } from "./model.ts";

export interface WaitPolicy {
  clock: Clock;
  /** A longer wait is not taken: the error stands. */
  maxWaitMs: number;
}

export interface Watcher {
  signal: AbortSignal;
  show(event: LiveEvent): void;
}

const BACKOFF_MS = [500, 2_000];
const MOST_RATE_LIMIT_WAITS = 8;
const UNNAMED_RATE_LIMIT_WAIT_MS = 10_000;
const LOADING_POLL_MS = 1_000;

/** How long to wait before trying again, or undefined when waiting would not help. */
function waitAfter({ kind, details }: ModelError, earlier: number): number | undefined {
  if (kind === "unavailable")
    return earlier < BACKOFF_MS.length ? (details.retryAfterMs ?? BACKOFF_MS[earlier]) : undefined;
  if (kind !== "rate_limit" || earlier >= MOST_RATE_LIMIT_WAITS) return undefined;
  // A day's allowance refills all the time, so its wait may be seconds too.
  return details.retryAfterMs ?? (details.scope === "day" ? undefined : UNNAMED_RATE_LIMIT_WAIT_MS);
}

/** Repeats `attempt` through passing faults, rate limits and a model's loading, showing each wait. */
export async function withRetry<T>(
  attempt: () => Promise<T>,
  policy: WaitPolicy,
  watcher: Watcher,
): Promise<T> {
  const failures = new Map<string, number>();
  let loadingSince: number | undefined;
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      watcher.signal.throwIfAborted();
      if (!(error instanceof ModelError)) throw error;
      if (error.details.loading) {
        const now = policy.clock.now();
        if (now + LOADING_POLL_MS - (loadingSince ?? now) > policy.maxWaitMs) throw error;
        const text = `${error.message} Waiting up to ${formatDuration(policy.maxWaitMs)} for it.`;
        if (loadingSince === undefined) watcher.show({ type: "notice", level: "info", text });
        loadingSince ??= now;
        await policy.clock.sleep(LOADING_POLL_MS, watcher.signal);
        continue;
      }
      const earlier = failures.get(error.kind) ?? 0;
      const ms = waitAfter(error, earlier);
      if (ms === undefined || ms > policy.maxWaitMs) throw error;
      failures.set(error.kind, earlier + 1);
      watcher.show({ type: "wait", reason: withAdvice(error), ms });
      await policy.clock.sleep(ms, watcher.signal);
    }
  }
}

export function withAdvice({ message, details }: ModelError): string {
  return details.advice ? `${message} ${details.advice}` : message;
}
