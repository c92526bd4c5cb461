// The admin routes' replies, for `polycode admin` and the dashboard. Times are ISO 8601.
import type { ServiceStatus } from "./status.ts";

/** `GET /admin/status`. It answers while the store is failing too. */
export interface AdminStatus extends ServiceStatus {
  /** What needs the operator, the gravest first. */
  problems: Problem[];
  /** In the order that they are tried. */
  upstreams: UpstreamStatus[];
}

export interface Problem {
  kind:
    | "store_failing"
    | "key_refused"
    | "upstream_down"
    | "model_retired"
    | "budget_spent"
    | "allowance_spent"
    | "users_locked_out"
    | "untrusted_front"
    | "forgetful_redis";
  /** Whether nobody is served because of it. */
  stops_service: boolean;
  /** Plain sentences, with no markup. */
  what: string;
  remedy: string;
}

/** `budget_spent` is the operator's limit for it, and `allowance_spent` the provider's. */
export type UpstreamState =
  "serving" | "budget_spent" | "allowance_spent" | "key_refused" | "down" | "retired";

export interface UpstreamStatus {
  name: string;
  state: UpstreamState;
  /** When a request last met that state. Null while serving. */
  seen_at: string | null;
  /** Seconds until it should end by itself, if that is known. */
  retry_after: number | null;
  models: { id: string; state: UpstreamState }[];
  /** Null while the store is failing. */
  tokens_today: number | null;
  /** Tokens a day: the operator's limit, and the provider's as far as it is known. */
  budget: number | null;
  allowance: number | null;
}

export interface UsageTotals {
  turns: number;
  requests: number;
  input_tokens: number;
  output_tokens: number;
  /** Of the tokens that have a price. */
  cost_usd: number;
  /** Those that have none. Above 0, `cost_usd` is only a lower bound; if they are all, it says nothing. */
  unpriced_tokens: number;
}

/** A histogram's bucket: the true value is above `over`, and at most `within` unless that is null. */
export interface LatencyRange {
  over: number;
  within: number | null;
}

export interface UsageFigures extends UsageTotals {
  /** Requests by error code. */
  errors: Record<string, number>;
  /** Requests that their user stopped, which is no error. */
  stopped: number;
  /** Until the model's first token. Null when nothing was answered. */
  first_token_ms: { p50: LatencyRange; p95: LatencyRange } | null;
  /** The upper ends of those ranges. */
  latency_ms: { p50: number | null; p95: number | null };
}

/** `GET /admin/usage?hours=24` */
export interface UsageReport {
  step_minutes: number;
  /** Oldest first, with no gaps. The last step is still running. */
  series: (UsageFigures & { time: string })[];
  totals: UsageFigures;
  models: (UsageFigures & { model: string })[];
  /** The UTC day's tokens, against `limits.tokens_per_day` of the status. */
  budget: { limit: number; used: number; remaining: number; reset_at: string };
}

/** Also the reply to `POST /admin/installs/:id/revoke`, `POST …/restore` and `PUT …/limit`. */
export interface InstallRecord {
  install_id: string;
  created_at: string;
  revoked_at: string | null;
  /** Turns an hour, or null for the proxy's own limit. */
  turn_limit: number | null;
}

/** `heaviest` has the installs that were used. `recent` has all, and `revoked` the latest revocation first. */
export const INSTALL_VIEWS = ["heaviest", "recent", "revoked"] as const;
export type InstallView = (typeof INSTALL_VIEWS)[number];

/**
 * `GET /admin/installs?view=heaviest&days=1&limit=20&offset=0&search=`. `search` is the start of an id.
 * `hours` in place of `days` takes every UTC day that so many hours reach into.
 */
export interface InstallList {
  installs: (InstallRecord & { usage: UsageTotals })[];
  /** How many match, on all pages. */
  total: number;
  /** The start of the first UTC day that `usage` covers. */
  since: string;
}
