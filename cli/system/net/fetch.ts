import * as http from "node:http";
import { codeOf, messageOf } from "../../../shared/errors.ts";
import { type Fetch, type HttpRequest, type HttpResponse, wasClosed } from "../../../shared/models/http.ts";
import type { Env } from "../../config/config.ts";
import { type ForwardProxy, forwardProxyFor } from "./forward-proxy.ts";

const MAX_REDIRECTS = 10;
const REDIRECTS = new Set([301, 302, 303, 307, 308]);
const WITHOUT_BODY = new Set([204, 205, 304]);
/** The only headers that follow a redirect to another origin, so that no credential does. */
const PORTABLE_HEADER = /^(accept(-\w+)?|content-type|range|user-agent)$/i;
const CERTIFICATE_FAULT = /CERT|SELF_SIGNED|UNABLE_TO_(GET_ISSUER|VERIFY)/;
const CAUSES: Record<string, string> = {
  ECONNREFUSED: "nothing is listening there",
  ECONNRESET: "the connection was closed",
  ENOTFOUND: "no such host",
  EAI_AGAIN: "the name could not be looked up; is the network down?",
  ENETUNREACH: "the network is unreachable",
  ETIMEDOUT: "the connection timed out",
  EPROTO: "it does not speak HTTPS; should the address start with http://?",
};

/** A `fetch` over node:http(s). Node's own costs over 100 ms to start and ignores HTTPS_PROXY and NO_PROXY. */
export function createFetch(env: Env): Fetch {
  return async (address, first = {}) => {
    let request = first;
    const get = (url: URL) => send(url, request, forwardProxyFor(url, env));
    const start = new URL(address);
    if (first.redirect === "manual") return toHttpResponse(await get(start), start, first.signal);
    const { url, response } = await followRedirects(start, MAX_REDIRECTS, get, (status, sameOrigin) => {
      request = redirected(request, status, sameOrigin);
    });
    return toHttpResponse(response, url, first.signal);
  };
}

/** Calls `get` for each address on the way, and `onRedirect` between them. */
export async function followRedirects(
  start: URL,
  most: number,
  get: (url: URL) => Promise<http.IncomingMessage>,
  onRedirect?: (status: number, sameOrigin: boolean) => void,
): Promise<{ url: URL; response: http.IncomingMessage }> {
  for (let url = start, hops = 0; hops <= most; hops++) {
    const response = await get(url);
    const { statusCode: status = 0, headers } = response;
    if (!REDIRECTS.has(status) || !headers.location) return { url, response };
    response.destroy();
    const next = new URL(headers.location, url);
    onRedirect?.(status, next.origin === url.origin);
    url = next;
  }
  throw new Error(`${start.host} redirects more than ${most} times.`);
}

/** One request. It rejects with the signal's reason, or with an error that names the host and the cause. */
export async function send(
  url: URL,
  options: http.RequestOptions & { body?: string },
  proxy?: ForwardProxy,
): Promise<http.IncomingMessage> {
  const { body, signal } = options;
  const client = url.protocol === "https:" ? await import("node:https") : http;
  const agent = (await proxy?.agent(signal)) ?? options.agent;
  const headers = { "user-agent": "polycode", ...options.headers };
  let outgoing: http.ClientRequest | undefined;
  try {
    signal?.throwIfAborted();
    return await new Promise((resolve, reject) => {
      // Node's own handling of a signal watches the whole stream, and costs more than this.
      const abort = () => {
        outgoing?.destroy(new Error("aborted"));
        reject(signal?.reason);
      };
      signal?.addEventListener("abort", abort);
      outgoing = client
        .request(url, { ...options, headers, agent, signal: undefined }, resolve)
        .on("error", reject)
        // Otherwise the proxy's refusal would pass for the server's own answer.
        .on("proxyConnect", ({ statusCode }: http.IncomingMessage) => {
          if (statusCode !== 200) reject(new Error(`the proxy answered with status ${statusCode}`));
        })
        .on("close", () => signal?.removeEventListener("abort", abort))
        .end(body);
    });
  } catch (error) {
    signal?.throwIfAborted();
    if (outgoing?.reusedSocket && wasClosed(error)) return send(url, options, proxy);
    const through = proxy ? ` through ${proxy.name}` : "";
    throw new Error(`Could not reach ${url.host}${through}: ${explain(error)}`, { cause: error });
  }
}

/** A network error in words, with what to do where that is known. */
export function explain(error: unknown): string {
  const code = codeOf(error) ?? "";
  if (CERTIFICATE_FAULT.test(code))
    return `${messageOf(error)}. If your network has its own certificate authority, name its PEM file in NODE_EXTRA_CA_CERTS.`;
  return code in CAUSES ? `${CAUSES[code]} (${code}).` : `${messageOf(error) || code}.`;
}

function redirected(request: HttpRequest, status: number, sameOrigin: boolean): HttpRequest {
  const headers = Object.fromEntries(
    Object.entries(request.headers ?? {}).filter(([name]) => sameOrigin || PORTABLE_HEADER.test(name)),
  );
  const becomesGet = status < 307 && request.method === "POST";
  return { ...request, headers, ...(becomesGet && { method: "GET", body: undefined }) };
}

function toHttpResponse(response: http.IncomingMessage, url: URL, signal?: AbortSignal): HttpResponse {
  async function* body(): AsyncGenerator<Uint8Array> {
    try {
      yield* response;
    } catch (error) {
      signal?.throwIfAborted();
      throw new Error(`The connection to ${url.host} broke off.`, { cause: error });
    }
  }
  const status = response.statusCode ?? 0;
  const headers = new Map(Object.entries(response.headers).map(([name, value]) => [name, String(value)]));
  return { ok: status >= 200 && status < 300, status, url: url.href, headers, body: body() };
}

/** For libraries that need a real `Response`. Its classes take 20 ms to load, so a plain turn does without. */
export function asWebFetch(fetch: Fetch): typeof globalThis.fetch {
  return async (input, init) => {
    const request = new Request(input, init);
    const { status, headers, body } = await fetch(request.url, {
      method: request.method,
      headers: Object.fromEntries(request.headers),
      body: request.body ? await request.text() : undefined,
      signal: init?.signal ?? undefined,
      redirect: request.redirect === "follow" ? "follow" : "manual",
    });
    // Node's Response takes any async iterable, which the DOM's types do not know.
    const content = WITHOUT_BODY.has(status) ? null : (body as BodyInit | null);
    return new Response(content, { status, headers: [...headers] });
  };
}
