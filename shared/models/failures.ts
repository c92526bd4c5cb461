// One reading of every provider's errors, whether they come as a status or in the middle of a stream.

import { isJsonObject, type JsonObject, tryParseJson, tryParseObject, valueAt } from "../json.ts";
import { ERROR_STATUS, type ErrorCode } from "../protocol/errors.ts";
import { oneLine } from "../terminal-text.ts";
import { type HttpResponse, textOf } from "./http.ts";
import { ModelError, type ModelErrorDetails, type ModelErrorKind } from "./model.ts";

export interface Failure {
  /** Absent in the middle of a stream. */
  status?: number;
  /** `{error: …}`, the error itself, or plain text. */
  body: unknown;
  headers?: Pick<HttpResponse["headers"], "get">;
}

const MAX_MESSAGE = 600;

const KIND_OF_CODE = new Map<string, ModelErrorKind>(
  Object.entries({
    auth: ["invalid_api_key", "authentication_error"],
    too_large: ["request_too_large", "context_length_exceeded", "exceed_context_size_error"],
    output_too_large: ["output_too_large"],
    turn_limit: ["turn_limit", "address_limit", "token_limit", "service_limit"],
    model_gone: ["model_not_found", "model_decommissioned"],
    bad_tool_call: ["tool_use_failed", "output_parse_failed"],
    unavailable: ["overloaded_error"],
  }).flatMap(([kind, codes]) => codes.map((code) => [code, kind as ModelErrorKind] as const)),
);

const BAD_CALL = /tool call validation|failed to call a function|pars(e|ing) tool call|tool choice is none/i;
const OUTPUT_TOO_LARGE = /too large.*\(OTPM\)|max_\w*tokens\W.*(less than or equal|at most|maximum allowed)/i;
const TOO_LARGE =
  /request too large|(prompt|input) is too long|reduce the length|maximum context|exceeds?.*context|context length of only/i;
const LOADING = /loading (the )?model|model\b.*\bloading/i;
const ABOUT_KEY = /\b(?:(?:api.?)?key|credentials?|authentication|token)\b/i;
const BLOCKED_NETWORK = /check your network settings/i;
const ANOTHER_NETWORK =
  "The key is not at fault: this network is refused, as those of VPNs and data centres are. Turn the VPN off, or use another network.";
/** Not anywhere in a message, which may quote the request. */
const MONEY_SPENT = /^(blocked_api_access|insufficient_quota|your credit balance is too low)/i;

/** How providers word the most that they admit, and what was asked of them. */
const SIZES = [
  /Limit (?<limit>\d+),(?: Used \d+,)? Requested ~?(?<requested>\d+)/,
  /(?<requested>\d+)(?: tokens)? > (?<limit>\d+)/,
  /maximum context length is (?<limit>\d+)\D+(?<requested>\d+)/,
  /\((?<requested>\d+) tokens\) exceeds the available context size \((?<limit>\d+)/,
  /first (?<requested>\d+) tokens.*context length of only (?<limit>\d+)/,
  /Current length is (?<requested>\d+) while limit is (?<limit>\d+)/,
  /(?:less than or equal to|at most) `?(?<limit>\d+)/,
];

/** The message keeps the provider's own words, without the account's id. */
export function classifyFailure({ status, body, headers }: Failure): ModelError {
  const error = errorIn(body);
  const said = [error.message, error.detail].find((text) => typeof text === "string" && text.trim());
  const fallback = Object.keys(error).length > 0 ? JSON.stringify(error) : `HTTP status ${status}`;
  const message = oneLine(withoutAccount(String(said ?? fallback).slice(0, MAX_MESSAGE * 4)), MAX_MESSAGE);
  const codes = [error.code, error.type].filter((code) => typeof code === "string");
  const httpStatus =
    status ??
    numberOf(error.status_code) ??
    numberOf(error.code) ??
    numberOf(ERROR_STATUS[error.code as ErrorCode]);

  const spent = httpStatus === 402 || [...codes, message].some((text) => MONEY_SPENT.test(text));
  const kind = spent ? "rate_limit" : kindOf(httpStatus, codes, message);
  const sizes = SIZES.map((pattern) => pattern.exec(message)?.groups).find(Boolean);
  const details: ModelErrorDetails = {
    limit: numberOf(error.limit ?? error.n_ctx ?? sizes?.limit),
    requested: numberOf(error.requested ?? error.n_prompt_tokens ?? sizes?.requested),
  };
  if (typeof error.failed_generation === "string") details.failedGeneration = error.failed_generation;
  if (httpStatus === 503 && LOADING.test(message)) details.loading = true;
  if (httpStatus === 403 && BLOCKED_NETWORK.test(message))
    Object.assign(details, { blockedNetwork: true, advice: ANOTHER_NETWORK });
  if (kind === "auth" && httpStatus === 403 && !ABOUT_KEY.test(message)) details.isNotAboutKey = true;
  if (kind === "rate_limit")
    details.scope = spent || error.scope === "day" || /per.?day|[TR]PD/i.test(message) ? "day" : "minute";
  if (!spent && (kind === "rate_limit" || kind === "turn_limit" || kind === "unavailable"))
    details.retryAfterMs = waitOf(error, message, headers);
  return new ModelError(kind, message, details);
}

export async function failureOf(response: HttpResponse): Promise<ModelError> {
  const text = await textOf(response);
  const isPage = response.headers.get("content-type")?.startsWith("text/html");
  const body = tryParseJson(text) ?? (isPage || !text.trim() ? {} : text);
  const failure = classifyFailure({ status: response.status, body, headers: response.headers });
  if (
    response.status === 404 &&
    failure.kind === "bad_request" &&
    !/images_unavailable|install_not_found/.test(text)
  )
    failure.details.advice = `Check the address: there is nothing at ${response.url}.`;
  return failure;
}

function kindOf(status: number | undefined, codes: string[], message: string): ModelErrorKind {
  const named = codes.map((code) => KIND_OF_CODE.get(code)).find(Boolean);
  if (named) return named;
  if (BAD_CALL.test(message)) return "bad_tool_call";
  if (OUTPUT_TOO_LARGE.test(message)) return "output_too_large";
  if (status === 413 || TOO_LARGE.test(message)) return "too_large";
  if (status === 429 || codes.some((code) => code.startsWith("rate_limit"))) return "rate_limit";
  if (
    (status === 404 || status === 403) &&
    /\bmodel\b/i.test(message) &&
    !codes.includes("images_unavailable")
  )
    return "model_gone";
  // Gemini refuses a key with status 400.
  if (status === 401 || status === 403 || /API key not valid|pass a valid API key/i.test(message))
    return "auth";
  if (status === undefined)
    return codes.some((code) => code.startsWith("invalid")) ? "bad_request" : "unavailable";
  // 498 is Groq's "no capacity".
  return status >= 498 || status === 408 || status === 409 ? "unavailable" : "bad_request";
}

/** Gemini and Cloudflare wrap an error in a list. Ollama and OpenRouter pass on another's as a string of JSON. */
function errorIn(body: unknown, depth = 0): JsonObject {
  if (depth > 4) return {};
  if (Array.isArray(body)) return errorIn(body[0], depth + 1);
  if (typeof body === "string") {
    const nested = tryParseObject(body);
    return nested ? errorIn(nested, depth + 1) : { message: body };
  }
  if (!isJsonObject(body)) return {};
  const inner = body.error || body.errors || valueAt(body, "metadata", "raw");
  return inner ? errorIn(inner, depth + 1) : body;
}

function withoutAccount(message: string): string {
  return message
    .replace(/ in organization `?[\w-]+`?( service tier `\w+`)?/g, "")
    .replace(/\borg[_-][A-Za-z0-9]{8,}/g, "your organisation")
    .replace(/ Need more tokens\?.*/s, "");
}

function waitOf(error: JsonObject, message: string, headers: Failure["headers"]): number | undefined {
  const header = headers?.get("retry-after");
  const seconds = numberOf(header ?? error.retry_after);
  if (seconds !== undefined) return seconds * 1000;
  const date = Date.parse(header ?? "");
  if (!Number.isNaN(date)) return Math.max(0, date - Date.now());
  return durationMs(/(?:try again|retry) in ([\d.hms]+)/i.exec(message)?.[1]);
}

const UNIT_MS = { h: 3_600_000, m: 60_000, s: 1_000, ms: 1 };

/** Reads a duration as Groq writes it: `2m59.56s`, `480ms`. */
export function durationMs(text: string | null | undefined): number | undefined {
  const parts = [...(text ?? "").matchAll(/(\d+(?:\.\d+)?)(ms|h|m|s)/g)];
  if (parts.length === 0) return undefined;
  return Math.round(
    parts.reduce((sum, [, amount, unit]) => sum + Number(amount) * UNIT_MS[unit as keyof typeof UNIT_MS], 0),
  );
}

/** A count from a header or a JSON field. Anything else is undefined. */
export function numberOf(value: unknown): number | undefined {
  const number = typeof value === "string" && value.trim() ? Number(value) : value;
  return typeof number === "number" && Number.isFinite(number) && number >= 0 ? number : undefined;
}
