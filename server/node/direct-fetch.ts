// Node's client for upstreams, which are a few fixed addresses that are asked again and again.
import http, { type ClientRequest, type IncomingMessage } from "node:http";
import https from "node:https";
import { urlToHttpOptions } from "node:url";
import { type Fetch, type HttpRequest, type HttpResponse, wasUnheard } from "../../shared/models/http.ts";
import { chunksOf } from "./chunks.ts";

type Opener = (method: string, headers: Record<string, string>) => ClientRequest;

/** Works out once what every request to an address shares. */
function openerFor(address: string): Opener {
  const url = new URL(address);
  const { hostname: host, port, path, auth } = urlToHttpOptions(url);
  const client = url.protocol === "https:" ? https : http;
  const agent = new client.Agent({ keepAlive: true });
  return (method, headers) =>
    client.request({ agent, host, port, path, auth, method, headers }).setHeader("user-agent", "polycode");
}

class ResponseHeaders {
  constructor(private readonly message: IncomingMessage) {}

  get(name: string): string | undefined {
    return this.message.headers[name]?.toString();
  }

  *[Symbol.iterator](): Generator<[string, string]> {
    for (const [name, value] of Object.entries(this.message.headers)) yield [name, String(value)];
  }
}

function responseOf(message: IncomingMessage, url: string): HttpResponse {
  const status = message.statusCode ?? 0;
  const headers = new ResponseHeaders(message);
  const body = chunksOf(message, { destroyOnReturn: true });
  return { ok: status >= 200 && status < 300, status, url, headers, body };
}

/** A `fetch` that follows no redirect and knows no forward proxy. */
export function directFetch(): Fetch {
  const openers = new Map<string, Opener>();

  function send(address: string, request: HttpRequest = {}): Promise<HttpResponse> {
    return new Promise((resolve, reject) => {
      const { method = "GET", headers = {}, body, signal } = request;
      signal?.throwIfAborted();
      const open = openers.get(address) ?? openerFor(address);
      openers.set(address, open);
      const outgoing = open(method, headers);
      let isAnswered = false;
      signal?.addEventListener("abort", () => {
        reject(signal.reason);
        outgoing.destroy();
      });
      outgoing
        .on("response", (message) => {
          isAnswered = true;
          resolve(responseOf(message, address));
        })
        .on("error", (error) => {
          if (isAnswered || signal?.aborted) return;
          if (wasUnheard(outgoing, error)) resolve(send(address, request));
          else reject(error);
        })
        .end(body);
    });
  }

  return send;
}
