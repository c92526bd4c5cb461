// The proxy's paths, headers and replies. This file is on the path of every turn, so it imports no code.
import type { ServiceState } from "./status.ts";

export const PATHS = {
  installs: "/v1/installs",
  quota: "/v1/quota",
  status: "/v1/status",
  receipt: "/v1/receipt",
  keys: "/.well-known/jwks.json",
  chat: "/openai/v1/chat/completions",
  models: "/openai/v1/models",
  images: "/openai/v1/images/generations",
} as const;

/** In lower case, as node:http reports them. */
export const HEADERS = {
  /** Request: names the turn that the request belongs to. */
  turn: "x-polycode-turn",
  /** Request: the hash at the head of the client's history, for the proxy to sign. */
  head: "x-polycode-head",
  receipt: "x-polycode-receipt",
  turnsRemaining: "x-polycode-turns-remaining",
  /** Sent only when the install's tokens will run out before its turns. */
  tokensRemaining: "x-polycode-tokens-remaining",
  /** The model that answered. */
  model: "x-polycode-model",
  /** The most tokens that one request to that model may hold, prompt and reply allowance together. */
  requestBudget: "x-polycode-request-budget",
} as const;

export const TURN_ID = /^[A-Za-z0-9_-]{16,64}$/;
export const HEAD_HASH = /^[0-9a-f]{64}$/;

/** As `model`, lets the proxy choose. */
export const AUTO_MODEL = "auto";

export interface Registration {
  install_id: string;
  token: string;
}

/** `GET /v1/quota`. A proxy of version 0.1 sends only the first three fields. */
export interface Quota {
  limit: number;
  remaining: number;
  /** When the oldest counted turn frees up (ISO 8601), or null when none is counted. */
  reset_at: string | null;
  /** The wait until `reset_at`. */
  reset_after?: number | null;
  install_id?: string;
  state?: ServiceState;
  /** Present when something will stop this install before its own turns run out. */
  tighter_limit?: TighterLimit;
}

export interface TighterLimit {
  /** The turns of the install's network, or the tokens that the install can spend now. */
  unit: "network_turns" | "tokens";
  remaining: number;
  /** Until there is more. */
  retry_after: number;
}

/** What a receipt signs. It is a JWT whose `kid` is the `x` of its Ed25519 key. */
export interface ReceiptClaims {
  /** The install's id. */
  sub: string;
  /** Counts the install's receipts, from 1. */
  seq: number;
  head: string;
  /** The head of the receipt before it. */
  prev?: string;
  /** In seconds since the epoch, by the proxy's clock. */
  iat: number;
}

export const publicJwk = (kid: string) => ({
  kty: "OKP",
  crv: "Ed25519",
  x: kid,
  kid,
  alg: "EdDSA",
  use: "sig",
});

export interface OfferedModel {
  id: string;
  object: "model";
  /** The most tokens that one request may hold, prompt and reply allowance together. */
  request_budget: number;
  max_output_tokens: number;
  tools: boolean;
  vision: boolean;
}

export interface ModelList {
  object: "list";
  /** In the order that `auto` tries them. */
  data: OfferedModel[];
  /** Whether the proxy makes pictures. */
  images: boolean;
}

export interface GeneratedImages {
  created: number;
  model: string;
  data: { b64_json: string }[];
}
