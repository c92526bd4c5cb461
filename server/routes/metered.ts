import { HEADERS } from "../../shared/protocol/wire.ts";
import { type ClientLeft, ProxyError } from "../errors.ts";
import type { Claim } from "../limiter/ledger.ts";
import type { Services } from "../services.ts";
import type { Install } from "../store/store.ts";
import { Exchange } from "../upstream/exchange.ts";
import { addressOf, type RequestContext } from "./context.ts";

interface Spending {
  failure?: ProxyError | ClientLeft;
  /** Whether the client got any of the model's work. */
  answered: boolean;
  tokens: number;
}

const isOurFault = (failure: Spending["failure"]) =>
  failure instanceof ProxyError && (failure.status >= 500 || failure.code === "upstream_busy");

/** Admits a request that will spend the operator's money, or throws the refusal. It must then be settled once. */
export async function admit(
  c: RequestContext,
  services: Services,
  install: Install,
  { turn, tokens }: { turn: string | undefined; tokens: number },
) {
  const { limiter, settings } = services;
  const report = c.get("report");
  const id = crypto.randomUUID();
  const limits = install.turnLimit ? ownLimits(settings.limits, install.turnLimit) : settings.limits;
  const address = await addressOf(c, services);
  const claim: Claim = {
    id,
    now: Date.now(),
    install: install.id,
    address,
    turn: turn ?? id,
    tokens,
    limits,
  };

  const { remaining, charged, refusal } = await limiter.admit(claim, c.env.defer);
  report.turnsRemaining = remaining;
  if (refusal) throw refusal;
  const exchange = new Exchange(services.fetch, settings.upstream.stallMs, c.env);

  return {
    exchange,
    headers: { [HEADERS.turnsRemaining]: String(remaining) },

    /** A refund is waited for, so that a client that hears of the failure finds its turn back. */
    async settle({ failure, answered, tokens }: Spending): Promise<void> {
      exchange.end();
      const failed = !answered && isOurFault(failure);
      if (charged && failed) report.turnsRemaining = remaining + 1;
      else if (charged) report.turns = 1;
      const settled = limiter.settle(claim, { tokens, failed });
      if (failed) await settled;
      else c.env.defer(settled);
    },
  };
}

/** An install's own limit is of no use if its address's is lower. */
function ownLimits(limits: Claim["limits"], turns: number): Claim["limits"] {
  return { ...limits, turnsPerInstall: turns, turnsPerAddress: Math.max(turns, limits.turnsPerAddress) };
}
