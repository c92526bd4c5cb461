import { OWN_KEY_ADVICE } from "../../shared/protocol/errors.ts";
import type { TighterLimit } from "../../shared/protocol/wire.ts";
import { deadlineFor, ProxyError } from "../errors.ts";
import { DAY, inSeconds, inWords, SECOND, startOf } from "../time.ts";
import type { Caps, Claim, Ledger, Refusal, Settlement, Spending, Verdict } from "./ledger.ts";
import { paceAt, releasedAt, UNPACED } from "./pace.ts";

const NO_CAP = 1e13;
const NO_TOKENS = { charged: 0, paced: 0 };
const REFUND: Settlement = { tokens: NO_TOKENS, steps: 0 };

/** What a request asks for. The limiter adds the rest of its claim. */
export type Application = Pick<Claim, "install" | "address" | "topic" | "tokens"> & {
  turn: string | undefined;
  turnLimit: number | null;
};

type Defer = (work: Promise<unknown>) => void;

/** What the agent's smallest request holds. A budget with less left serves nobody. */
const SMALLEST_REQUEST = 8000;
export const isUsedUp = (budget: number, used: number): boolean =>
  budget - used < Math.min(SMALLEST_REQUEST, budget / 4);

const endOfDay = (now: number) => startOf(DAY, now) + DAY;

/**
 * Every call fails closed: with no answer from the ledger in time, it rejects with a 503.
 * `allowance` gives the tokens a day that the upstreams admit together, as far as that is known.
 */
export function createLimiter(ledger: Ledger, caps: Caps, isPaced: boolean, allowance: () => number) {
  const inTime = deadlineFor("limiter");
  const budget = () => Math.min(caps.tokensPerDay, allowance());
  const pace = (now: number) => (isPaced ? paceAt(budget(), now) : UNPACED);

  /** An install's own limit is of no use if its address's is lower. */
  const capsFor = (turns: number | null): Caps =>
    turns
      ? { ...caps, turnsPerInstall: turns, turnsPerAddress: Math.max(turns, caps.turnsPerAddress) }
      : caps;

  /** The tokens that an install can spend now, and when that will next grow. */
  function room({ install, address, service }: Spending, now: number) {
    const { lightShare, lightLine, heavyLine } = pace(now);
    const left = caps.tokensPerDay - service.charged;
    const capped = Math.min(
      caps.tokensPerInstall - install,
      caps.tokensPerAddress - address.charged,
      (left - install) / 2,
      budget() - service.paced,
    );
    const asLight = Math.min(lightShare - address.paced, lightLine - service.paced);
    const released = Math.max(asLight, heavyLine - service.paced);
    return {
      tokens: Math.max(0, Math.floor(Math.min(capped, released))),
      growsAt:
        released < capped ? releasedAt(budget(), service.paced, address.paced === 0, now) : endOfDay(now),
    };
  }

  async function explain(refusal: Refusal, claim: Claim, { address, service }: Spending) {
    const { limits, now } = claim;
    const refuse = (
      code: ProxyError["code"],
      message: string,
      until: number,
      details: ProxyError["extras"],
    ) =>
      new ProxyError(code, `${message} in ${inWords(until - now)}. ${OWN_KEY_ADVICE}`, {
        ...details,
        retryAfterMs: until - now,
      });
    const outOfTurns = async (kind: "install" | "address", who: string, limit: number) => {
      const { freesAt } = await inTime(() => ledger.turns({ kind, id: claim[kind] }, limit, now));
      const message = `${who} used all ${limit} turns of the hour. One frees up`;
      return refuse(kind === "install" ? "turn_limit" : "address_limit", message, freesAt ?? now, { limit });
    };
    const today = { scope: "day" } as const;
    switch (refusal) {
      case "turn_limit":
        return outOfTurns("install", "You have", limits.turnsPerInstall);
      case "address_limit":
        return outOfTurns("address", "Your network has", limits.turnsPerAddress);
      case "stream_limit":
        return new ProxyError(refusal, "This install has too many requests open. Wait for one to finish.", {
          limit: limits.streamsPerInstall,
          scope: "minute",
          retryAfterMs: SECOND,
        });
      case "service_limit":
        return refuse(
          refusal,
          "This proxy's tokens for today do not cover this request. They renew",
          endOfDay(now),
          today,
        );
      case "token_limit": {
        const message =
          "Your share of today's tokens, or your network's, does not cover this request. It renews";
        return refuse(refusal, message, endOfDay(now), today);
      }
      case "not_yet_released": {
        const isLight = address.paced === 0 || address.paced + claim.tokens.paced <= claim.pace.lightShare;
        const until = releasedAt(budget(), service.paced, isLight, now);
        const why = isLight
          ? "all that it has released so far are used"
          : "your network has had its share of them for now";
        const message = `This proxy releases its tokens through the day, and ${why}. There should be more`;
        return refuse(isLight ? "service_limit" : "token_limit", message, until, today);
      }
    }
  }

  async function decide(claim: Claim, defer: Defer): Promise<Verdict> {
    let pending: Promise<Verdict> | undefined;
    try {
      return await inTime(() => {
        pending = ledger.admit(claim);
        return pending;
      });
    } catch (error) {
      // The admission may yet be made, although its client is told 503. It is undone at once, to queue
      // behind it on a frozen connection, and after it, for backends that keep no order.
      const undo = () => ledger.settle(claim, REFUND);
      if (pending) defer(Promise.allSettled([undo(), pending.then(undo, undo)]));
      throw error;
    }
  }

  return {
    budget,
    room,

    /** An admitted claim must be settled. */
    async admit({ install, address, turn, topic, tokens, turnLimit }: Application, defer: Defer) {
      const [id, now, limits] = [crypto.randomUUID(), Date.now(), capsFor(turnLimit)];
      const claim: Claim = {
        id,
        now,
        install,
        address,
        turn: turn ?? id,
        topic,
        tokens,
        limits,
        pace: pace(now),
      };
      const verdict = await decide(claim, defer);
      const refusal = verdict.refusal && (await explain(verdict.refusal, claim, verdict.spending));
      return { claim, verdict, refusal, turnsLeft: Math.max(0, limits.turnsPerInstall - verdict.turns) };
    },

    /** Never rejects, and is sent even to a hung ledger. If it is lost, the turn and the tokens stay spent. */
    async settle(claim: Claim, settlement: Settlement): Promise<void> {
      const sent = ledger.settle(claim, settlement).catch(() => {});
      await (settlement.steps === 0 ? inTime(() => sent).catch(() => {}) : sent);
    },

    /** Admits a turn that is nobody's and gives it back, which proves that a real one could be recorded. */
    async rehearse(defer: Defer): Promise<void> {
      const [id, nobody] = [crypto.randomUUID(), { install: "nobody", address: "nowhere", topic: "" }];
      const limits = { ...capsFor(NO_CAP), streamsPerInstall: NO_CAP, tokensPerDay: NO_CAP };
      const claim = { ...nobody, id, turn: id, now: Date.now(), tokens: NO_TOKENS, limits, pace: UNPACED };
      await decide(claim, defer);
      await inTime(() => ledger.settle(claim, REFUND));
    },

    /** Counts one more of what an address may do `limit` times a day, or gives the wait until it may. */
    async countDaily(subject: string, limit: number): Promise<number | undefined> {
      const now = Date.now();
      const { refusedUntil } = await inTime(() => ledger.register(subject, limit, now));
      return refusedUntil === null ? undefined : refusedUntil - now;
    },

    async quota(install: string, address: string, turnLimit: number | null, tokensPerTurn: number) {
      const [now, { turnsPerInstall: limit, turnsPerAddress }] = [Date.now(), capsFor(turnLimit)];
      const [own, network, spending] = await inTime(() =>
        Promise.all([
          ledger.turns({ kind: "install", id: install }, limit, now),
          ledger.turns({ kind: "address", id: address }, turnsPerAddress, now),
          ledger.spending(install, address, now),
        ]),
      );
      const remaining = Math.max(0, limit - own.used);
      const networkLeft = Math.max(0, turnsPerAddress - network.used);
      const { tokens, growsAt } = room(spending, now);
      let tighter: TighterLimit | undefined;
      if (tokens < Math.min(remaining, networkLeft) * tokensPerTurn) {
        tighter = { unit: "tokens", remaining: tokens, retry_after: inSeconds(growsAt - now) };
      } else if (networkLeft < remaining) {
        const retry_after = inSeconds((network.freesAt ?? now) - now);
        tighter = { unit: "network_turns", remaining: networkLeft, retry_after };
      }
      return { limit, remaining, freesAt: own.freesAt, tighter };
    },

    /** The service's tokens today, and when a newcomer will be admitted if none is now. */
    async today(): Promise<{ used: number; left: number; closedUntil?: number }> {
      const now = Date.now();
      const { service } = await inTime(() => ledger.spending("nobody", "nowhere", now));
      const used = budget() < caps.tokensPerDay ? service.paced : service.charged;
      const figures = { used, left: Math.max(0, budget() - used) };
      if (isUsedUp(caps.tokensPerDay, service.charged)) return { ...figures, closedUntil: endOfDay(now) };
      const isAhead = service.paced >= pace(now).lightLine;
      return isAhead ? { ...figures, closedUntil: releasedAt(budget(), service.paced, true, now) } : figures;
    },

    /** Adds to an upstream's own count, unless that would pass `cap`. Adding 0 only reads it. */
    spend: (upstream: string, tokens: number, now: number, cap = NO_CAP) =>
      inTime(() => ledger.spend(upstream, tokens, now, cap)),
  };
}

export type Limiter = ReturnType<typeof createLimiter>;
