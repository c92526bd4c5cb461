import { ProxyError, rootCause } from "./errors.ts";
import { isWithin, SECOND } from "./time.ts";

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
      operation()
        .then(resolve, (error) => reject(unavailable(rootCause(error))))
        .finally(() => {
          clearTimeout(timer);
          probedAt = undefined;
        });
    });
}
