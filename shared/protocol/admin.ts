// The admin routes' replies, for `polycode admin` and the dashboard. Times are ISO 8601.

export interface UsageTotals {
  turns: number;
  requests: number;
  input_tokens: number;
  output_tokens: number;
  cost_usd: number;
}

export interface UsageFigures extends UsageTotals {
  /** Requests by error code, and `client_left`. */
  errors: Record<string, number>;
  /** Until an answer began, rounded up to a histogram's bound. Null when nothing was answered. */
  latency_ms: { p50: number | null; p95: number | null };
}

/** `GET /admin/usage?hours=24` */
export interface UsageReport {
  step_minutes: number;
  /** Oldest first, with no gaps. The last step is still running. */
  series: (UsageFigures & { time: string })[];
  totals: UsageFigures;
  models: (UsageFigures & { model: string })[];
  /** The UTC day's tokens. `used` includes what open requests hold. */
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

export const INSTALL_VIEWS = ["heaviest", "recent", "revoked"] as const;
export type InstallView = (typeof INSTALL_VIEWS)[number];

/** `GET /admin/installs?view=heaviest&days=1&limit=20`. `usage` covers that many UTC days. */
export interface InstallList {
  installs: (InstallRecord & { usage: UsageTotals })[];
}
