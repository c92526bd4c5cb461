import { Budget, type LimitMemory } from "./budget.ts";
import { type Clock, formatDuration } from "./clock.ts";
import {
  type Model,
  ModelError,
  type ModelErrorKind,
  type ModelEvent,
  type ModelReply,
  type ModelRequest,
  withAdvice,
} from "./model.ts";

export interface ChainOptions {
  clock: Clock;
  /** A longer wait is not taken: the error stands. */
  maxWaitMs: number;
  memory?: LimitMemory;
}

export type ChainEvent =
  | ModelEvent
  | { type: "route"; provider: string; model: string; source: string }
  | { type: "wait"; reason: string; ms: number }
  /** The deltas since the last message belong to a failed attempt. */
  | { type: "discard" };

/** The turn on whose behalf a request is made. */
export interface Requester {
  signal: AbortSignal;
  show(event: ChainEvent): void;
  counts: { failedModels: Set<Model>; fellBackTo: string[]; charge(reply: ModelReply): void };
}

/** Builds a request for the model that is about to be asked. It is called again when the budget changes. */
export type RequestBuilder = (budget: Budget) => Promise<ModelRequest>;

const MOST_REFITS = 3;
const BACKOFF_MS = [500, 2_000];
const MOST_RATE_LIMIT_WAITS = 8;
const UNNAMED_RATE_LIMIT_WAIT_MS = 10_000;
const LOADING_POLL_MS = 1_000;
const WORTH_ANOTHER_MODEL: readonly ModelErrorKind[] = ["model_gone", "rate_limit", "unavailable"];
const PACING =
  "This plan's tokens for the minute are used. A paid plan, or a key for another provider, has a higher limit.";

/** The model in use and those behind it. It gets a reply through waits, refusals for size, and failover. */
export class ModelChain {
  #current: Model;
  readonly #budgets = new Map<Model, Budget>();

  constructor(
    private readonly models: readonly [Model, ...Model[]],
    private readonly options: ChainOptions,
  ) {
    this.#current = models[0];
  }

  get current(): Model {
    return this.#current;
  }

  get budget(): Budget {
    const budget = this.#budgets.get(this.#current) ?? new Budget(this.#current, this.options.memory);
    this.#budgets.set(this.#current, budget);
    return budget;
  }

  /** Other models under the same waiting rules and memory. */
  with(models: readonly [Model, ...Model[]]): ModelChain {
    return new ModelChain(models, this.options);
  }

  /** Moves to a model that has not failed in this turn, and stays there. False when none is left. */
  failOver(reason: string, { counts, show }: Requester): boolean {
    counts.failedModels.add(this.#current);
    const next = this.models.find((model) => !counts.failedModels.has(model));
    if (!next) return false;
    const { provider, id } = next.info;
    show({ type: "notice", level: "warning", text: `${reason} Moving on to ${id}.` });
    show({ type: "route", provider, model: id, source: "failover" });
    counts.fellBackTo.push(id);
    this.#current = next;
    return true;
  }

  /** Makes `current.info` true of the model that will answer, where the server chooses it. */
  async identify(requester: Requester): Promise<void> {
    try {
      await withRetry(async () => this.#current.identify?.(requester.signal), this.options, requester);
    } catch (error) {
      if (!this.#movesOn(error, requester)) throw error;
      await this.identify(requester);
    }
  }

  async complete(build: RequestBuilder, requester: Requester): Promise<ModelReply> {
    for (let refits = 0; ; ) {
      await this.identify(requester);
      const request = await build(this.budget);
      try {
        return await this.#send(request, requester);
      } catch (error) {
        if (!(error instanceof ModelError)) throw error;
        if (error.kind === "too_large" || error.kind === "output_too_large") {
          this.budget.learnFromRefusal(request, error);
          if (++refits > MOST_REFITS) throw error;
        } else if (!this.#movesOn(error, requester)) throw error;
      }
    }
  }

  #movesOn(error: unknown, requester: Requester): boolean {
    const worthIt = error instanceof ModelError && WORTH_ANOTHER_MODEL.includes(error.kind);
    return worthIt && this.failOver(error.message, requester);
  }

  async #send(request: ModelRequest, requester: Requester): Promise<ModelReply> {
    const { signal, show, counts } = requester;
    const { clock, maxWaitMs } = this.options;
    const { current, budget } = this;

    const ms = budget.msUntilAdmitted(request, clock.now());
    if (ms > 0 && ms <= maxWaitMs) {
      show({ type: "wait", reason: PACING, ms });
      await clock.sleep(ms, signal);
    }

    const send = async () => ({
      sentAt: clock.now(),
      reply: await attempt(current, request, budget, requester),
    });
    const { sentAt, reply } = await withRetry(send, this.options, requester);
    budget.learnFromReply(request, reply, sentAt);
    counts.charge(reply);
    return reply;
  }
}

async function attempt(
  model: Model,
  request: ModelRequest,
  budget: Budget,
  { signal, show }: Requester,
): Promise<ModelReply> {
  let streamed = false;
  try {
    return await model.complete(request, {
      signal,
      smallBudget: budget.isSmall,
      onEvent(event) {
        streamed ||= event.type === "text_delta" || event.type === "reasoning_delta";
        show(event);
      },
    });
  } catch (error) {
    if (streamed && !signal.aborted) show({ type: "discard" });
    throw error;
  }
}

/** How long to wait before trying again, or undefined when waiting would not help. */
function waitAfter({ kind, details }: ModelError, earlier: number): number | undefined {
  if (kind === "unavailable")
    return earlier < BACKOFF_MS.length ? (details.retryAfterMs ?? BACKOFF_MS[earlier]) : undefined;
  if (kind !== "rate_limit" || earlier >= MOST_RATE_LIMIT_WAITS) return undefined;
  // A day's allowance refills all the time, so its wait may be seconds too.
  return details.retryAfterMs ?? (details.scope === "day" ? undefined : UNNAMED_RATE_LIMIT_WAIT_MS);
}

/** Repeats `attempt` through passing faults, rate limits and a model's loading, showing each wait. */
async function withRetry<T>(
  attempt: () => Promise<T>,
  options: ChainOptions,
  requester: Requester,
): Promise<T> {
  const failures = new Map<string, number>();
  let loadingSince: number | undefined;
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      requester.signal.throwIfAborted();
      if (!(error instanceof ModelError)) throw error;
      if (error.details.loading) {
        const now = options.clock.now();
        if (now + LOADING_POLL_MS - (loadingSince ?? now) > options.maxWaitMs) throw error;
        const text = `${error.message} Waiting up to ${formatDuration(options.maxWaitMs)} for it.`;
        if (loadingSince === undefined) requester.show({ type: "notice", level: "info", text });
        loadingSince ??= now;
        await options.clock.sleep(LOADING_POLL_MS, requester.signal);
        continue;
      }
      const earlier = failures.get(error.kind) ?? 0;
      const ms = waitAfter(error, earlier);
      if (ms === undefined || ms > options.maxWaitMs) throw error;
      failures.set(error.kind, earlier + 1);
      requester.show({ type: "wait", reason: withAdvice(error), ms });
      await options.clock.sleep(ms, requester.signal);
    }
  }
}
