import type { UpstreamState } from "../shared/protocol/admin.ts";
import {
  ERROR_STATUS,
  type ErrorBody,
  type ErrorCode,
  type ErrorDetails,
} from "../shared/protocol/errors.ts";
import { inSeconds, isWithin, SECOND } from "./time.ts";

export type Trouble = Exclude<UpstreamState, "serving" | "budget_spent">;

export interface Extras extends ErrorDetails {
  retryAfterMs?: number;
  /** For the operator's log only. It must hold no prompt, key or address. */
  reason?: string;
  /** What it says of the upstream, beyond this one request. */
  trouble?: Trouble;
  /** Whether that goes for all of the upstream's models. */
  strikesAll?: boolean;
  /** The model's tokens a day, if the upstream named them. */
  allowance?: number;
}

/** A refusal or failure whose message is fit for the client. */
export class ProxyError extends Error {
  override readonly name = "ProxyError";

  constructor(
    readonly code: ErrorCode,
    message: string,
    readonly extras: Extras = {},
  ) {
    super(message);
  }

  get status() {
    return ERROR_STATUS[this.code];
  }

  get body(): ErrorBody {
    const { retryAfterMs, failed_generation, limit, requested, scope } = this.extras;
    const retry_after = retryAfterMs === undefined ? undefined : inSeconds(retryAfterMs);
    return {
      error: {
        code: this.code,
        message: this.message,
        failed_generation,
        limit,
        requested,
        scope,
        retry_after,
      },
    };
  }
}

/** Ends the work for a client that has hung up. Nobody is there to read a reply. */
export class ClientLeft extends Error {
  override readonly name = "ClientLeft";
}

/** The first cause of a failure. Wrappers such as drizzle's quote the query and its values, which logs must not hold. */
export function rootCause(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  const inner = error instanceof AggregateError ? error.errors[0] : error.cause;
  return inner ? rootCause(inner) : error.message;
}

const DEADLINE_MS = 1.5 * SECOND;
const PROBE_EVERY_MS = SECOND / 2;

export type Deadline = <T>(operation: () => Promise<T>) => Promise<T>;

/**
 * Turns a dead or hung backend into a quick 503. While it hangs only an occasional probe is sent, so
 * that work does not pile up behind it; the first answer lets everything through again.
 */
export function deadlineFor(backend: "limiter" | "store"): Deadline {
  /** Set while the backend hangs. */
  let probedAt: number | undefined;

  const unavailable = (reason: string) =>
    new ProxyError("unavailable", `The proxy's ${backend} is not answering. Try again shortly.`, {
      retryAfterMs: 2 * SECOND,
      reason,
    });

  return (operation) =>
    new Promise((resolve, reject) => {
      if (probedAt !== undefined) {
        if (isWithin(PROBE_EVERY_MS, probedAt)) return reject(unavailable("still hung"));
        probedAt = Date.now();
      }
      const timer = setTimeout(() => {
        probedAt ??= 0;
        reject(unavailable(`no answer in ${DEADLINE_MS} ms`));
      }, DEADLINE_MS);
      const end = () => {
        clearTimeout(timer);
        probedAt = undefined;
      };
      operation().then(
        (answer) => {
          end();
          resolve(answer);
        },
        (error) => {
          end();
          reject(unavailable(rootCause(error)));
        },
      );
    });
}
