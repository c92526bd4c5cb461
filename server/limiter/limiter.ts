import { Ratelimit, type RatelimitConfig } from "@upstash/ratelimit";
import { OWN_KEY_ADVICE } from "../../shared/protocol/errors.ts";
import type { Quota } from "../../shared/protocol/wire.ts";
import { deadlineFor } from "../deadline.ts";
import { ProxyError } from "../errors.ts";
import { DAY, inWords, isoTime, SECOND, startOf } from "../time.ts";
import type { Claim, Ledger, Refusal, Settlement, Verdict } from "./ledger.ts";

type Algorithm = ReturnType<RatelimitConfig["limiter"]>;
type Decision = Omit<Awaited<ReturnType<Algorithm["limit"]>>, "pending">;

const unused = () => Promise.reject(new Error("The proxy only ever calls limit()."));

/**
 * Puts `Ratelimit` in front of an exact algorithm. Its own sliding window weighs two clock hours, which
 * admits up to twice the limit around their boundary.
 */
function ratelimit<Result extends Decision>(identifier: string, decide: () => Promise<Result>) {
  const front = new Ratelimit({
    redis: { evalsha: unused, get: unused, set: unused },
    limiter: () => ({
      limit: async () => Object.assign(await decide(), { pending: Promise.resolve() }),
      getRemaining: unused,
      resetTokens: unused,
    }),
    // Its timeout admits a request when the backend hangs, and its cache would outlast a refund.
    timeout: 0,
    ephemeralCache: false,
    enableTelemetry: false,
  });
  return front.limit(identifier) as Promise<Decision> as Promise<Result>;
}

function explain(refusal: Refusal, { limits, now }: Claim, freesAt: number): ProxyError {
  const retryAfterMs = freesAt - now;
  const when = `in ${inWords(retryAfterMs)}`;
  const refuse = (message: string, details: { limit?: number; scope?: "minute" | "day" }) =>
    new ProxyError(refusal, `${message} ${OWN_KEY_ADVICE}`, { ...details, retryAfterMs });
  switch (refusal) {
    case "turn_limit":
      return refuse(`You have used all ${limits.turnsPerInstall} turns of the hour. One frees up ${when}.`, {
        limit: limits.turnsPerInstall,
      });
    case "address_limit":
      return refuse(
        `Your network has used all ${limits.turnsPerAddress} turns of the hour. One frees up ${when}.`,
        { limit: limits.turnsPerAddress },
      );
    case "stream_limit":
      return refuse("This install has too many requests open. Wait for one to finish.", {
        limit: limits.streamsPerInstall,
        scope: "minute",
      });
    case "service_limit":
      return refuse(`This proxy's tokens for today do not cover this request. They renew ${when}.`, {
        scope: "day",
      });
    case "token_limit":
      return refuse(
        `Your share of today's tokens, or your network's, does not cover this request. It renews ${when}.`,
        {
          scope: "day",
        },
      );
  }
}

/** Every call fails closed: with no answer from the ledger in time, it rejects with a 503. */
export function createLimiter(ledger: Ledger) {
  const inTime = deadlineFor("limiter");

  async function freesAt(refusal: Refusal, { install, address, limits, now }: Claim): Promise<number> {
    if (refusal === "stream_limit") return now + SECOND;
    if (refusal === "service_limit" || refusal === "token_limit") return startOf(DAY, now) + DAY;
    const window = await (refusal === "turn_limit"
      ? ledger.turns({ kind: "install", id: install }, limits.turnsPerInstall, now)
      : ledger.turns({ kind: "address", id: address }, limits.turnsPerAddress, now));
    return window.freesAt ?? now;
  }

  async function decide(claim: Claim): Promise<Decision & Verdict> {
    const { refusal, charged, turns } = await ledger.admit(claim);
    const limit = claim.limits.turnsPerInstall;
    const reset = refusal ? await freesAt(refusal, claim) : claim.now;
    return {
      success: !refusal,
      limit,
      remaining: Math.max(0, limit - turns),
      reset,
      refusal,
      charged,
      turns,
    };
  }

  /** Undoes an admission that may yet be made, although its client was told 503. */
  async function withdraw(claim: Claim, pending: Promise<unknown>) {
    const undo = () => ledger.settle(claim, { tokens: 0, failed: true });
    // At once, to queue behind it on a frozen connection; and after it, for backends that keep no order.
    await Promise.allSettled([undo(), pending.then(undo, undo)]);
  }

  return {
    /** An admitted claim must be settled. */
    async admit(claim: Claim, defer: (work: Promise<unknown>) => void) {
      let pending: Promise<Decision & Verdict> | undefined;
      try {
        const { refusal, reset, remaining, charged } = await inTime(() => {
          pending = ratelimit(claim.install, () => decide(claim));
          return pending;
        });
        return { remaining, charged, refusal: refusal && explain(refusal, claim, reset) };
      } catch (error) {
        if (pending) defer(withdraw(claim, pending));
        throw error;
      }
    },

    /** Never rejects, and is sent even to a hung ledger. If it is lost, the turn and the tokens stay spent. */
    async settle(claim: Claim, settlement: Settlement): Promise<void> {
      const sent = ledger.settle(claim, settlement).catch(() => {});
      if (settlement.failed) await inTime(() => sent).catch(() => {});
      else await sent;
    },

    async register(address: string, limit: number): Promise<void> {
      const now = Date.now();
      const { success, reset } = await inTime(() =>
        ratelimit(address, async () => {
          const { refusedUntil } = await ledger.register(address, limit, now);
          return { success: refusedUntil === null, limit, remaining: 0, reset: refusedUntil ?? now };
        }),
      );
      if (success) return;
      throw new ProxyError(
        "address_limit",
        `Your network has registered ${limit} installs in a day, which is all that this proxy allows. Try again in ${inWords(reset - now)}. ${OWN_KEY_ADVICE}`,
        { limit, retryAfterMs: reset - now },
      );
    },

    async quota(install: string, limit: number): Promise<Quota> {
      const { used, freesAt } = await inTime(() =>
        ledger.turns({ kind: "install", id: install }, limit, Date.now()),
      );
      return {
        limit,
        remaining: Math.max(0, limit - used),
        reset_at: freesAt === null ? null : isoTime(freesAt),
      };
    },

    tokensUsedToday: () => inTime(() => ledger.tokensUsed(Date.now())),
  };
}
