// What every request passes before it costs anything: a burst limit, and a check of the page that sent it.
import { Ratelimit } from "@upstash/ratelimit";
import QuickLRU from "quick-lru";
import { ProxyError } from "./errors.ts";
import { isLoopback } from "./identity/address.ts";

const WINDOW = "10 s";

/** What a refused request counts for beyond itself. No real client repeats these. */
const PENALTIES: Partial<Record<ProxyError["code"], number>> = {
  invalid_request: 2,
  token_invalid: 2,
  foreign_origin: 2,
  request_timeout: 49,
  body_too_large: 49,
};

/** Each process counts for itself, so that a flood reaches no database and the limit outlives an outage. */
export function burstLimit(requests: number) {
  const unshared = async (_script: string, _keys: string[], [_window, count]: unknown[]) => count;
  const limiter = new Ratelimit({
    limiter: Ratelimit.cachedFixedWindow(requests, WINDOW),
    ephemeralCache: new QuickLRU<string, number>({ maxSize: 20_000 }),
    redis: { evalsha: unshared } as ConstructorParameters<typeof Ratelimit>[0]["redis"],
    timeout: 0,
    enableTelemetry: false,
  });

  return {
    async refusalOf(address: string): Promise<ProxyError | undefined> {
      const { success, reset } = await limiter.limit(address);
      if (success) return undefined;
      return new ProxyError("burst_limit", "Your network is sending too many requests. Wait a few seconds.", {
        limit: requests,
        scope: "minute",
        retryAfterMs: reset - Date.now(),
      });
    },

    async penalise(address: string, { code }: ProxyError): Promise<void> {
      const rate = PENALTIES[code];
      if (rate) await limiter.limit(address, { rate });
    },
  };
}

type HeaderOf = (name: string) => string | undefined;

/**
 * Browsers name the page behind every request that changes something. It must be one of this proxy's own.
 * On loopback a matching `Host` proves nothing, since any site can point its name at 127.0.0.1; but such
 * a page cannot be on HTTPS, as one behind the operator's front is.
 */
export function refuseForeignPage(header: HeaderOf, peer: string | undefined, hosts: string[]): void {
  const origin = header("origin");
  if (origin === undefined) return;
  const page = URL.canParse(origin) ? new URL(origin) : undefined;
  if (page && hosts.includes(page.hostname)) return;
  const isOwn =
    page &&
    (header("sec-fetch-site") === "same-origin" ||
      [header("host"), header("x-forwarded-host")].includes(page.host));
  const isFronted = page?.protocol === "https:" && header("x-forwarded-for") !== undefined;
  if (isOwn && (!isLoopback(peer) || isLoopback(page.hostname) || isFronted)) return;
  throw new ProxyError(
    "foreign_origin",
    "Pages of other sites may not use this proxy. If this page is the proxy's own, its operator can add its host name to POLYCODE_HOSTS.",
  );
}
