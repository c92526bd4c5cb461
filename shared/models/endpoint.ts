import { messageOf, UsageError } from "../errors.ts";
import { isJsonObject, type JsonObject, tryParseObject } from "../json.ts";
import { OWN_KEY_ADVICE } from "../protocol/errors.ts";
import { oneLine } from "../terminal-text.ts";
import { MAX_TIMER_MS } from "../timers.ts";
import { classifyFailure, failureOf } from "./failures.ts";
import { type Fetch, type HttpRequest, type HttpResponse, textOf } from "./http.ts";
import { ModelError, type ModelErrorKind, type Picture } from "./model.ts";

/** A server that answers for models. */
export interface Endpoint {
  /** For messages, such as "Groq". */
  name: string;
  /** With no slash at its end. */
  baseUrl: string;
  fetch: Fetch;
  /** `source` is the flag, variable or file that gave it. */
  key?: { value: string; source: string };
  /** Sent in place of the key as a bearer token. Those with no value are left out. */
  authHeaders?: Record<string, string | undefined>;
  /** How long the server may go without adding to its reply. */
  stallMs: number;
  advice?: Partial<Record<ModelErrorKind, string>>;
}

/** Far above the longest reply or picture, so that only a server that has run away meets it. */
const MAX_REPLY_BYTES = 128 << 20;

/**
 * Runs one exchange with a server. The `fetch` that `run` is given yields only successful responses, and
 * gives up unless `run` calls `alive` as the reply grows: bytes alone may be a stuck server's pings. SDKs each
 * wrap or swallow errors in their own way, so the first thing that went wrong is kept here, and comes out as a
 * `ModelError` or as the signal's reason.
 */
export async function attempt<T>(
  endpoint: Endpoint,
  signal: AbortSignal,
  run: (fetch: Fetch, alive: () => void) => Promise<T>,
): Promise<T> {
  signal.throwIfAborted();
  const exchange = new AbortController();
  const interrupt = () => exchange.abort(signal.reason);
  const giveUp = () =>
    exchange.abort(new ModelError("unavailable", `no answer for ${endpoint.stallMs / 1000} s.`));
  let timer: ReturnType<typeof setTimeout> | undefined;
  const alive = () => {
    clearTimeout(timer);
    timer = setTimeout(giveUp, Math.min(endpoint.stallMs, MAX_TIMER_MS));
  };

  async function* watched({ body }: HttpResponse): AsyncGenerator<Uint8Array> {
    let bytes = 0;
    try {
      for await (const chunk of body ?? []) {
        bytes += chunk.length;
        if (bytes > MAX_REPLY_BYTES) throw new ModelError("bad_request", "the reply is over 128 MB.");
        yield chunk;
      }
    } catch (error) {
      exchange.abort(error);
      throw error;
    }
  }

  const fetch: Fetch = async (address, request) => {
    try {
      alive();
      const response = await endpoint.fetch(address, { ...request, signal: exchange.signal });
      const { ok, status, url, headers } = response;
      if (!ok) throw await failureOf(response);
      if (headers.get("content-type")?.startsWith("text/html"))
        throw new ModelError("bad_request", `${address} is a web page, not an API. Check the address.`);
      return { ok, status, url, headers, body: watched(response) };
    } catch (error) {
      exchange.abort(error);
      throw error;
    }
  };

  signal.addEventListener("abort", interrupt);
  try {
    const result = await run(fetch, alive);
    signal.throwIfAborted();
    return result;
  } catch (error) {
    exchange.abort(error);
    signal.throwIfAborted();
    throw explained(exchange.signal.reason, endpoint);
  } finally {
    clearTimeout(timer);
    signal.removeEventListener("abort", interrupt);
  }
}

/** A GET, or a POST of `body`, that is answered with one JSON object. The caller checks its fields. */
export function requestJson(
  endpoint: Endpoint,
  path: string,
  { body, headers, signal }: { body?: JsonObject; headers?: HttpRequest["headers"]; signal: AbortSignal },
): Promise<JsonObject> {
  return attempt(endpoint, signal, async (fetch) => {
    const response = await fetch(endpoint.baseUrl + path, {
      method: body ? "POST" : "GET",
      headers: { ...jsonHeaders(endpoint), ...headers },
      body: body && JSON.stringify(body),
    });
    const reply = tryParseObject(await textOf(response, MAX_REPLY_BYTES));
    if (!reply) throw new ModelError("bad_request", `${path} gave no JSON. Check the address.`);
    return reply;
  });
}

export function jsonHeaders({ key, authHeaders }: Endpoint): Record<string, string> {
  const auth = authHeaders ?? (key && { authorization: `Bearer ${key.value}` });
  const headers = Object.entries({ "content-type": "application/json", ...auth });
  return Object.fromEntries(headers.filter(([, value]) => value));
}

/** The error for a stream that ended before it said why. */
export function unfinished(): ModelError {
  return new ModelError("unavailable", "the reply ended before it was finished.");
}

function explained(cause: unknown, { name, key, advice }: Endpoint): ModelError {
  const { kind, message, details } = asModelError(cause);
  const lead =
    kind === "auth" && key && !details.isNotAboutKey ? `${name} refused the key from ${key.source}` : name;
  // Some servers quote the key that they refuse. A short one is a stand-in, and may be an ordinary word.
  const text = key && key.value.length >= 12 ? message.replaceAll(key.value, "<key>") : message;
  // Our own advice says the same as the proxy's, and more.
  const said = advice?.[kind] ? text.replace(` ${OWN_KEY_ADVICE}`, "") : text;
  const sentence = /[.!?]$/.test(said) ? said : `${said}.`;
  return new ModelError(kind, `${lead}: ${sentence}`, { advice: advice?.[kind], ...details });
}

function asModelError(cause: unknown): ModelError {
  if (cause instanceof ModelError) return cause;
  if (cause instanceof UsageError) return new ModelError("bad_request", cause.message);
  // Each SDK throws a stream's error event with the event's body in this field.
  if (cause instanceof Error && "error" in cause && cause.error)
    return classifyFailure({ body: cause.error });
  if (cause instanceof SyntaxError) return new ModelError("unavailable", "part of the reply was not JSON.");
  return new ModelError("unavailable", messageOf(cause));
}

/** One picture from an image API in OpenAI's format, which the proxy shares. */
export async function requestPicture(
  endpoint: Endpoint,
  path: string,
  request: Parameters<typeof requestJson>[2],
): Promise<Picture> {
  const { data, model = request.body?.model } = await requestJson(endpoint, path, request);
  const base64 = Array.isArray(data) && isJsonObject(data[0]) ? data[0].b64_json : undefined;
  if (typeof base64 !== "string" || !/^[A-Za-z0-9+/\s]+={0,2}$/.test(base64))
    throw new ModelError("bad_request", `${endpoint.name} sent no picture.`);
  const service = endpoint.name.replace(/^The /, "the ");
  return {
    bytes: Uint8Array.from(atob(base64), (character) => character.charCodeAt(0)),
    madeBy: model ? `${oneLine(String(model))} through ${service}` : service,
  };
}
