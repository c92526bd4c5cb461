// The proxy's paths, headers and replies. This file is on the path of every turn, so it imports nothing.

export const PATHS = {
  installs: "/v1/installs",
  quota: "/v1/quota",
  chat: "/openai/v1/chat/completions",
  models: "/openai/v1/models",
  images: "/openai/v1/images/generations",
} as const;

/** In lower case, as node:http reports them. */
export const HEADERS = {
  /** Request: names the turn that the request belongs to. */
  turn: "x-polycode-turn",
  turnsRemaining: "x-polycode-turns-remaining",
  /** The model that answered. */
  model: "x-polycode-model",
  /** The most tokens that one request to that model may hold, prompt and reply allowance together. */
  requestBudget: "x-polycode-request-budget",
} as const;

export const TURN_ID = /^[A-Za-z0-9_-]{16,64}$/;

/** As `model`, lets the proxy choose. */
export const AUTO_MODEL = "auto";

export interface Registration {
  install_id: string;
  token: string;
}

export interface Quota {
  limit: number;
  remaining: number;
  /** When the oldest counted turn frees up (ISO 8601), or null when none is counted. */
  reset_at: string | null;
}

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
