import type { Model, ModelReply } from "../models/model.ts";
import type { TurnResult } from "./events.ts";

/** The running totals of one turn, its sub-agents and its tools' own requests included. */
export class Ledger {
  readonly tokens = { input: 0, output: 0 };
  readonly reliability = { tool_calls: 0, repaired: 0, parse_errors: 0, gave_up: false };
  readonly fellBackTo: string[] = [];
  readonly failedModels = new Set<Model>();
  denied = 0;
  /** The model behind the newest step, which a proxy may have chosen. */
  answeredBy?: string;
  #costUsd = 0;

  charge({ usage, costUsd }: ModelReply): void {
    this.tokens.input += usage?.input ?? 0;
    this.tokens.output += usage?.output ?? 0;
    this.#costUsd += costUsd;
  }

  totals(): Pick<TurnResult, "cost_usd" | "tokens" | "reliability" | "fell_back_to" | "denied"> {
    return {
      cost_usd: Number(this.#costUsd.toFixed(8)),
      tokens: this.tokens,
      reliability: this.reliability,
      fell_back_to: this.fellBackTo,
      denied: this.denied,
    };
  }
}
