import { HEADERS } from "../../shared/protocol/wire.ts";
import { type ClientLeft, ProxyError } from "../errors.ts";
import type { Settlement } from "../limiter/ledger.ts";
import type { Application } from "../limiter/limiter.ts";
import type { Services } from "../services.ts";
import type { UpstreamSettings } from "../settings.ts";
import type { Install } from "../store/store.ts";
import { DAY, startOf } from "../time.ts";
import { Exchange } from "../upstream/exchange.ts";
import { busy } from "../upstream/failures.ts";
import type { RequestContext } from "./context.ts";

interface Ending extends Settlement {
  failure?: ProxyError | ClientLeft;
  /** Whether the client got any of the model's work. */
  answered: boolean;
}

const isOurFault = (failure: Ending["failure"]) =>
  failure instanceof ProxyError && (failure.status >= 500 || failure.code === "upstream_busy");

/** Admits a request that will spend the operator's money, or throws the refusal. It must then be settled once. */
export async function admit(
  c: RequestContext,
  { limiter, settings }: Services,
  install: Install,
  { turn, topic, tokens }: Pick<Application, "turn" | "topic" | "tokens">,
) {
  const report = c.get("report");
  const { defer } = c.env;
  const application = {
    install: install.id,
    address: c.get("address"),
    turnLimit: install.turnLimit,
    turn,
    topic,
    tokens,
  };
  const deciding = limiter.admit(application, defer);
  // Made while the ledger is at work.
  const exchange = new Exchange(c.env);
  const { claim, verdict, refusal, turnsLeft } = await deciding;
  report.turnsRemaining = turnsLeft;
  if (refusal) throw refusal;

  const headers: Record<string, string> = { [HEADERS.turnsRemaining]: String(turnsLeft) };
  const tokensLeft = Math.max(0, limiter.room(verdict.spending, claim.now).tokens - tokens.paced);
  // Each later turn will cost at least this prompt.
  if (tokensLeft < turnsLeft * tokens.paced) headers[HEADERS.tokensRemaining] = String(tokensLeft);

  /** The upstream whose own count this request is in, and for how much. */
  let held: { upstream: UpstreamSettings; tokens: number } | undefined;

  function release(spent: number): void {
    if (held && spent !== held.tokens)
      defer(limiter.spend(held.upstream.name, spent - held.tokens, claim.now).catch(() => {}));
    held = undefined;
  }

  async function hold(upstream: UpstreamSettings): Promise<void> {
    release(0);
    const { name, tokensPerDay } = upstream;
    if (tokensPerDay && (await limiter.spend(name, tokens.charged, claim.now, tokensPerDay)) === null) {
      throw busy("day", startOf(DAY, claim.now) + DAY - claim.now);
    }
    held = { upstream, tokens: tokensPerDay ? tokens.charged : 0 };
  }

  return {
    exchange,
    headers,
    servedBy: verdict.servedBy,

    /** Moves the request to that upstream's count, or throws. A sole upstream's count is the service's. */
    spendAt: (upstream: UpstreamSettings): Promise<void> | undefined =>
      settings.upstreams.length === 1 || held?.upstream === upstream ? undefined : hold(upstream),

    /** A refund is waited for, so that a client that hears of the failure finds its turn back. */
    async settle({ failure, answered, tokens: spent, steps, servedBy }: Ending): Promise<void> {
      exchange.end();
      release(spent.charged);
      const isRefunded = !answered && isOurFault(failure);
      if (verdict.opened && isRefunded) report.turnsRemaining = turnsLeft + 1;
      else if (verdict.opened) report.turns = 1;
      if (isRefunded) await limiter.settle(claim, { tokens: spent, steps: 0 });
      else {
        // Most steps are served as the last was, which then need not be written again.
        const isKnown = !verdict.opened && servedBy === verdict.servedBy;
        defer(limiter.settle(claim, { tokens: spent, steps, servedBy: isKnown ? undefined : servedBy }));
      }
    },
  };
}
