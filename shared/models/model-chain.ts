import type { Ledger } from "../agent/ledger.ts";
import { Budget, type LimitMemory } from "./budget.ts";
import { type Model, ModelError, type ModelErrorKind, type ModelReply, type ModelRequest } from "./model.ts";
import { type WaitPolicy, type Watcher, withRetry } from "./retry.ts";

export interface ChainOptions extends WaitPolicy {
  memory?: LimitMemory;
}

export interface Requester extends Watcher {
  ledger: Ledger;
}

/** Builds a request for the model that is about to be asked. It is called again when the budget changes. */
export type RequestBuilder = (budget: Budget) => Promise<ModelRequest>;

const MOST_REFITS = 3;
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
  failOver(reason: string, { ledger, show }: Requester): boolean {
    ledger.failedModels.add(this.#current);
    const next = this.models.find((model) => !ledger.failedModels.has(model));
    if (!next) return false;
    const { provider, id } = next.info;
    show({ type: "notice", level: "warning", text: `${reason} Moving on to ${id}.` });
    show({ type: "route", provider, model: id, source: "failover" });
    ledger.fellBackTo.push(id);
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
    const { signal, show, ledger } = requester;
    const { clock, maxWaitMs } = this.options;
    const { current, budget } = this;

    const ms = budget.msUntilAdmitted(request, clock.now());
    if (ms > 0 && ms <= maxWaitMs) {
      show({ type: "wait", reason: PACING, ms });
      await clock.sleep(ms, signal);
    }

    const send = async () => ({ sentAt: clock.now(), reply: await attempt(current, request, requester) });
    const { sentAt, reply } = await withRetry(send, this.options, requester);
    budget.learnFromReply(request, reply, sentAt);
    ledger.charge(reply);
    return reply;
  }
}

async function attempt(model: Model, request: ModelRequest, { signal, show }: Watcher): Promise<ModelReply> {
  let streamed = false;
  try {
    return await model.complete(request, {
      signal,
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
