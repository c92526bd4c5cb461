// What a proxy says of itself. Waits are in seconds, so that no client needs a true clock.

/** What the latest requests met. A turn is always worth sending: its success is what ends a fault. */
export const SERVICE_STATES = [
  "serving",
  /** The operator's budget, or every upstream's own allowance, is used up for now. */
  "budget_spent",
  "key_refused",
  "upstream_down",
  "store_failing",
] as const;
export type ServiceState = (typeof SERVICE_STATES)[number];

/** Ends the sentence "The proxy …". */
export const STATE_IN_WORDS: Record<ServiceState, string> = {
  serving: "is taking turns",
  budget_spent: "has used up its tokens for now",
  key_refused: "cannot answer: its model provider refuses the operator's key",
  upstream_down: "cannot answer: its model provider is failing",
  store_failing: "cannot answer: its database is failing",
};

/** `GET /v1/status`, with no token. It answers 200 in every state. */
export interface ServiceStatus {
  state: ServiceState;
  /** Until the state should end by itself. Null while serving, or if nobody can say. */
  retry_after: number | null;
  /** The most that can really be had: no figure is above a wider limit, or the upstreams' own allowance. */
  limits: {
    turns_per_hour: number;
    tokens_per_install: number;
    tokens_per_address: number;
    tokens_per_day: number;
    /** Whether the operator's budget or the upstreams' allowance sets `tokens_per_day`. */
    set_by: "budget" | "allowance";
    /** Whether the day's tokens are released through the day, light users first. */
    paced: boolean;
  };
  /** Of `tokens_per_day`. Null while the store is failing. */
  tokens_left: number | null;
}
