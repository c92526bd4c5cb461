import type { Json, JsonObject } from "../json.ts";

/** A call as the model wrote it. `arguments` is raw text, which may not be valid JSON. */
export interface ToolCall {
  id: string;
  name: string;
  arguments: string;
}

export interface Image {
  mediaType: string;
  base64: string;
}

/**
 * What a provider needs back unchanged, such as signed thinking. Only the adapter and model that made it
 * may replay it, and the context compiler drops it whenever anything before it changes.
 */
export interface NativeState {
  format: string;
  model: string;
  data: Json;
}

/** Unsigned reasoning. A model that calls tools needs it back for the rest of the turn. */
export interface Reasoning {
  /** The field that the server sent it in, and takes it back in. */
  field: "reasoning" | "reasoning_content" | "thinking";
  /** The model that was asked. */
  model: string;
  text: string;
}

export type Message =
  | { role: "user"; text: string; images?: readonly Image[] }
  | {
      role: "assistant";
      text: string;
      toolCalls: readonly ToolCall[];
      reasoning?: Reasoning;
      native?: NativeState;
    }
  | { role: "tool"; callId: string; name: string; text: string; isError: boolean };

export type AssistantMessage = Extract<Message, { role: "assistant" }>;

export interface ToolSpec {
  name: string;
  description: string;
  /** JSON Schema of the arguments. */
  parameters: JsonObject;
}

export const EFFORTS = ["low", "medium", "high"] as const;
export type Effort = (typeof EFFORTS)[number];

export interface ModelRequest {
  system: string;
  /** Every tool call in here is followed by its result. Two user messages may be adjacent. */
  messages: readonly Message[];
  tools: readonly ToolSpec[];
  maxOutputTokens: number;
  /** The reply is cut short at a call beyond this many, or at one that it has made before. */
  mostCalls?: number;
  /** How much to reason, in the provider's own word. The model sets it, for its adapter. */
  effort?: string;
  /** Shared by every request that one prompt causes; the proxy charges by it. */
  turnId: string;
}

/** `input` is the whole prompt; `cached` and `cache_write` are the parts of it read from and written to a cache. */
export interface Usage {
  input: number;
  output: number;
  cached?: number;
  cache_write?: number;
}

export interface ModelReply {
  text: string;
  toolCalls: ToolCall[];
  finish: "stop" | "length";
  /** The model that really answered, which a proxy may have chosen. */
  model: string;
  usage?: Usage;
  costUsd: number;
  reasoning?: Reasoning;
  native?: NativeState;
  /** From rate-limit headers: the tokens allowed a minute, and what was left once the request was admitted. */
  tokenLimit?: { perMinute: number; remaining?: number; resetMs?: number };
  turnsRemaining?: number;
  /** Only when they will run out before the turns. */
  tokensRemaining?: number;
}

export type ModelEvent =
  | { type: "text_delta"; text: string }
  | { type: "reasoning_delta"; text: string }
  | { type: "progress"; label: string; done: number; total: number }
  | { type: "notice"; level: "info" | "warning"; text: string };

export interface ModelInfo {
  provider: string;
  id: string;
  /** The model that answers, where a proxy has chosen it. */
  upstream?: string;
  /** Names the provider, address and key without revealing the key: limits learned for one are kept under it. */
  limitKey: string;
  /** The most tokens that one request may hold, prompt and reply allowance together. */
  requestBudget: number;
  /** How far a budget that is only a guess at a rate limit may be raised. */
  contextWindow?: number;
  maxOutputTokens: number;
  /** Has about 8 billion parameters or fewer. */
  small?: boolean;
  /** Takes images in the conversation. Undefined where only trying would tell. */
  vision?: boolean;
}

export interface CallOptions {
  signal: AbortSignal;
  onEvent(event: ModelEvent): void;
  /** Reasoning would crowd out the reply, so the least is asked for unless the user has chosen. */
  smallBudget?: boolean;
}

/** A history that wants its head signed by the proxy. */
export interface Witnessed {
  /** Undefined when it needs no receipt now. */
  head(): string | undefined;
  keep(proxy: string, receipt: string): void;
}

export interface Model {
  /** Only a proxy's model has this. */
  witness?(history: Witnessed): void;
  readonly info: ModelInfo;
  /** Where the server chooses the model, finds out which, so that `info` is true. Costs nothing once known. */
  identify?(signal: AbortSignal): Promise<void>;
  /** Makes one attempt. Rejects with a `ModelError`, or with the signal's reason once it aborts. */
  complete(request: ModelRequest, options: CallOptions): Promise<ModelReply>;
  /** Frees what it holds. */
  close?(): Promise<void>;
}

export type ModelErrorKind =
  /** The key or token was refused. */
  | "auth"
  /** The request can never be admitted at this size. */
  | "too_large"
  /** The reply allowance alone is above what the provider admits. */
  | "output_too_large"
  /** A provider's or an upstream's rate limit. */
  | "rate_limit"
  /** The proxy's allowance for this install is used up. */
  | "turn_limit"
  | "model_gone"
  /** The provider rejected the model's own tool call. */
  | "bad_tool_call"
  /** A network fault, a 5xx, or a stream that stalled or broke off. Worth another attempt. */
  | "unavailable"
  | "bad_request";

export interface ModelErrorDetails {
  retryAfterMs?: number;
  scope?: "minute" | "day";
  limit?: number;
  requested?: number;
  failedGeneration?: string;
  /** The server is up, and its model is not yet. */
  loading?: boolean;
  /** The refusal is of the caller's network, whatever the key. */
  blockedNetwork?: boolean;
  /** A 403 whose words name no key. It may be about the request, or where it came from. */
  isNotAboutKey?: boolean;
  /** A sentence for the user on what would help, such as what a key of their own would change. */
  advice?: string;
}

/** Every provider failure becomes one of these at its adapter. The message is fit to show the user. */
export class ModelError extends Error {
  override readonly name = "ModelError";

  constructor(
    readonly kind: ModelErrorKind,
    message: string,
    readonly details: ModelErrorDetails = {},
  ) {
    super(message);
  }
}

export function withAdvice({ message, details }: ModelError): string {
  return details.advice ? `${message} ${details.advice}` : message;
}

export interface Picture {
  bytes: Uint8Array;
  /** The service and model that drew it, for the user. */
  madeBy: string;
}

export type PictureMaker = (
  prompt: string,
  options: { signal: AbortSignal; turnId: string },
) => Promise<Picture>;
