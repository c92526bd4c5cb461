import type { AgentEvent } from "../../../shared/agent/events.ts";

/** What a session has used so far. */
export class Tally {
  turns = 0;
  costUsd = 0;
  readonly tokens = { input: 0, output: 0 };
  /** The share of the request budget that the last request took. */
  contextShare?: number;
  turnsLeft?: number;
  /** The model that last answered, which a proxy or a failover may have chosen. */
  model?: string;

  constructor(past: readonly AgentEvent[] = []) {
    for (const event of past) this.onEvent(event);
  }

  onEvent(event: AgentEvent): void {
    if (event.type === "status") {
      this.contextShare = event.context_tokens / event.context_budget;
      this.turnsLeft = event.turns_remaining ?? this.turnsLeft;
    } else if (event.type === "message" && !event.agent) this.model = event.model;
    else if (event.type === "turn_end") {
      this.turns++;
      this.costUsd += event.cost_usd;
      this.tokens.input += event.tokens.input;
      this.tokens.output += event.tokens.output;
    }
  }
}
