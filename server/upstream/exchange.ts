import Groq from "groq-sdk";
import type { ChatCompletionCreateParamsBase } from "groq-sdk/resources/chat/completions";
import { UsageError } from "../../shared/errors.ts";
import { type Fetch, type HttpResponse, textOf } from "../../shared/models/http.ts";
import { PATHS } from "../../shared/protocol/wire.ts";
import { ClientLeft, ProxyError, rootCause } from "../errors.ts";
import { LONGEST_REQUEST } from "../limiter/ledger.ts";
import type { Connection, WorkersAi } from "../platform.ts";
import type { UpstreamSettings } from "../settings.ts";
import { SECOND } from "../time.ts";
import { upstreamError } from "./failures.ts";
import { MAX_REPLY_BYTES } from "./reply.ts";

/** Below the patience of clients and of the servers in front of the proxy. */
const QUIET_MS = 20 * SECOND;

/** One client request's dealings with upstreams. They stop when the client leaves or the time is up. */
export class Exchange {
  private readonly controller = new AbortController();
  private readonly startedAt = performance.now();
  private heardAt = this.startedAt;
  private timer: ReturnType<typeof setTimeout> | undefined;
  private stallMs = 0;
  readonly signal = this.controller.signal;
  /** Called now and then while the upstream is silent. */
  onQuiet = () => {};

  constructor(connection: Connection) {
    connection.onLeave(() => this.abort(new ClientLeft()));
  }

  /** Begins to wait for an upstream, which may be silent for `stallMs` at a time. */
  expect(stallMs: number): void {
    this.stallMs = stallMs;
    this.heard();
    this.end();
    this.checkTime();
  }

  heard(): void {
    this.heardAt = performance.now();
  }

  abort(reason: ProxyError | ClientLeft): void {
    this.controller.abort(reason);
  }

  /** Why the exchange failed, given whatever was thrown on its way out. */
  explain(error: unknown): ProxyError | ClientLeft {
    if (this.signal.aborted) return this.signal.reason;
    if (error instanceof ProxyError) return error;
    return upstreamError("could not be reached, or broke off", rootCause(error), { trouble: "down" });
  }

  end(): void {
    clearTimeout(this.timer);
  }

  private checkTime(): void {
    const now = performance.now();
    const silence = now - this.heardAt;
    if (silence >= this.stallMs) {
      const what = `was silent for ${this.stallMs / SECOND} s`;
      this.abort(upstreamError(what, "stalled", { trouble: "down", strikesAll: true }));
    } else if (now - this.startedAt >= LONGEST_REQUEST) {
      this.abort(upstreamError("took too long to finish", "too long"));
    } else {
      if (silence >= QUIET_MS / 2) this.onQuiet();
      this.timer = setTimeout(() => this.checkTime(), Math.min(this.stallMs - silence, QUIET_MS));
    }
  }
}

/** Follows no redirect, which could carry the operator's key elsewhere. */
export function postJson(
  fetch: Fetch,
  url: string,
  key: string | undefined,
  body: unknown,
  signal: AbortSignal,
) {
  const headers: Record<string, string> = { "content-type": "application/json" };
  if (key) headers.authorization = `Bearer ${key}`;
  return fetch(url, { method: "POST", headers, body: JSON.stringify(body), redirect: "manual", signal });
}

/** Sends one chat request, and resolves to the reply with its body unread, whatever its status. */
export type ChatSender = (
  body: { model: string; stream?: boolean | null },
  signal: AbortSignal,
) => Promise<HttpResponse>;

/** A stream is only relayed, which the SDK would make a quarter dearer, so it is posted as it is. */
function groqSender({ url, key }: UpstreamSettings, fetch: Fetch): ChatSender {
  const groq = new Groq({
    apiKey: key,
    baseURL: url,
    maxRetries: 0,
    timeout: LONGEST_REQUEST,
    logLevel: "off",
    async fetch(address, { method, headers, body, signal } = {}) {
      const request = {
        method,
        headers: Object.fromEntries(new Headers(headers)),
        body: String(body),
        signal: signal ?? undefined,
      };
      const response = await fetch(String(address), { ...request, redirect: "manual" });
      return new Response(await textOf(response, MAX_REPLY_BYTES), {
        status: response.status,
        headers: [...response.headers],
      });
    },
  });
  const chatUrl = url + PATHS.chat;
  return (body, signal) =>
    body.stream
      ? postJson(fetch, chatUrl, key, body, signal)
      : groq.chat.completions
          .create(body as ChatCompletionCreateParamsBase, { signal })
          .asResponse()
          .catch((error) => {
            if (!(error instanceof Groq.APIError) || !error.status) throw error;
            return Response.json(error.error ?? {}, { status: error.status, headers: error.headers });
          });
}

export function chatSender(upstream: UpstreamSettings, fetch: Fetch, ai: WorkersAi | undefined): ChatSender {
  if (upstream.kind === "groq") return groqSender(upstream, fetch);
  if (upstream.kind === "compatible")
    return (body, signal) => postJson(fetch, upstream.url, upstream.key, body, signal);
  if (ai) return ({ model, ...input }, signal) => ai.run(model, input, { signal, returnRawResponse: true });
  throw new UsageError(
    'The provider "workers-ai" needs a Worker with [ai] bound in wrangler.toml. Elsewhere, give the "url" of its Chat Completions API.',
  );
}
