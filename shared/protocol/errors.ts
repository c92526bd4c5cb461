/** Every error code that the proxy sends, with its HTTP status. Clients treat an unknown code by its status. */
export const ERROR_STATUS = {
  invalid_request: 400,
  /** The upstream rejected the model's own tool call; `failed_generation` may hold it. */
  tool_use_failed: 400,
  /** Register once. */
  token_invalid: 401,
  /** Renew. */
  token_expired: 401,
  /** Final. */
  install_revoked: 403,
  /** The invite code is missing or wrong. */
  invite_required: 403,
  /** A page of another site made the request. */
  foreign_origin: 403,
  not_found: 404,
  install_not_found: 404,
  model_not_found: 404,
  images_unavailable: 404,
  /** The body arrived too slowly. */
  request_timeout: 408,
  /** Too many bytes or messages. */
  body_too_large: 413,
  /** Too many tokens; `limit` and `requested` are there when they are known. */
  request_too_large: 413,
  /** The reply allowance alone is above what the upstream admits. */
  output_too_large: 413,
  /** This install's turns for the hour are used up. */
  turn_limit: 429,
  /** Too many new installs or turns from one address. */
  address_limit: 429,
  /** Too many requests of any kind from one address in a few seconds. */
  burst_limit: 429,
  /** Too many requests of this install are open at once. */
  stream_limit: 429,
  /** The day's tokens of this install, or of its address, are used up. */
  token_limit: 429,
  /** The whole service's tokens for the day are used up. */
  service_limit: 429,
  /** Not the user's fault; `scope` says whether waiting is worth it. */
  upstream_busy: 429,
  internal_error: 500,
  upstream_error: 502,
  /** The proxy's own limiter or store did not answer, or it is shutting down. */
  unavailable: 503,
} as const;

export type ErrorCode = keyof typeof ERROR_STATUS;

/** Ends the message of a refusal that a key would avoid. */
export const OWN_KEY_ADVICE = "To go on now, use a key of your own: run `polycode login`.";

export interface ErrorDetails {
  failed_generation?: string;
  limit?: number;
  requested?: number;
  scope?: "minute" | "day";
}

/** The body of an error reply, and the last event of a stream that failed. */
export interface ErrorBody {
  error: ErrorDetails & {
    code: ErrorCode;
    message: string;
    /** Seconds. Repeats `Retry-After`, which a stream that has begun can no longer send. */
    retry_after?: number;
  };
}
