// Node's client for upstreams, which are a few fixed addresses that are asked again and again. It takes
// undici's callbacks, since the streams of node:http or of `fetch` cost more than the rest of the relay.
import { urlToHttpOptions } from "node:url";
import { buildConnector, Client, type Dispatcher } from "undici";
import { type Fetch, type HttpRequest, type HttpResponse, wasClosed } from "../../shared/models/http.ts";
import { joinBytes } from "../platform.ts";
import { MINUTE } from "../time.ts";

/** Past this, an upstream is held back until the reader has caught up. */
const MAX_UNREAD_BYTES = 16_000;

type Controller = Dispatcher.DispatchController;
type Fields = Record<string, string | string[] | undefined>;

class ResponseHeaders {
  constructor(private readonly fields: Fields) {}

  get(name: string): string | undefined {
    return this.fields[name]?.toString();
  }

  *[Symbol.iterator](): Generator<[string, string]> {
    for (const [name, value] of Object.entries(this.fields)) yield [name, String(value)];
  }
}

/** One request, from its sending to the end of its reply, whose body it then is. */
class Call implements Dispatcher.DispatchHandler, AsyncIterableIterator<Uint8Array> {
  isAnswered = false;
  private controller: Controller | undefined;
  private unread: Uint8Array[] = [];
  private unreadBytes = 0;
  private isComplete = false;
  private failure: Error | undefined;
  private wake: (() => void) | undefined;

  constructor(
    private readonly url: string,
    private readonly answer: (response: HttpResponse) => void,
    private readonly fail: (error: Error) => void,
    private readonly keepConnection: () => void,
  ) {}

  abort(reason: Error): void {
    if (this.isComplete) return;
    this.failure ??= reason;
    if (this.controller) this.controller.abort(reason);
    else this.fail(reason);
  }

  onRequestStart(controller: Controller): void {
    this.controller = controller;
    if (this.failure) controller.abort(this.failure);
  }

  onResponseStart(_: Controller, status: number, fields: Fields): void {
    if (status < 200) return;
    this.isAnswered = true;
    this.answer({
      ok: status < 300,
      status,
      url: this.url,
      headers: new ResponseHeaders(fields),
      body: this,
    });
  }

  onResponseData(controller: Controller, chunk: Uint8Array): void {
    this.unread.push(chunk);
    this.unreadBytes += chunk.length;
    if (this.unreadBytes > MAX_UNREAD_BYTES) controller.pause();
    this.wake?.();
  }

  onResponseEnd(): void {
    this.isComplete = true;
    this.keepConnection();
    this.wake?.();
  }

  onResponseError(_: Controller, error: Error): void {
    this.failure ??= error;
    this.fail(error);
    this.wake?.();
  }

  /** All that has arrived since the last call, as one chunk. */
  async next(): Promise<IteratorResult<Uint8Array, undefined>> {
    while (this.unread.length === 0) {
      if (this.failure) throw this.failure;
      if (this.isComplete) return { done: true, value: undefined };
      await new Promise<void>((resolve) => {
        this.wake = resolve;
        this.controller?.resume();
      });
    }
    const value = joinBytes(this.unread);
    this.unread = [];
    this.unreadBytes = 0;
    return { done: false, value };
  }

  async return(): Promise<IteratorResult<Uint8Array, undefined>> {
    this.abort(new Error("The reply was left unread."));
    return { done: true, value: undefined };
  }

  [Symbol.asyncIterator](): this {
    return this;
  }
}

/** Keeps the connections to one address. undici's own pool would not tell which of them had been used before. */
function senderTo(address: string) {
  const url = new URL(address);
  const { auth } = urlToHttpOptions(url);
  const path = url.pathname + url.search;
  const standing: Record<string, string> = { "user-agent": "polycode" };
  if (auth) standing.authorization = `Basic ${Buffer.from(auth).toString("base64")}`;
  // An exchange keeps its own time.
  const options = {
    connect: buildConnector({}),
    headersTimeout: 0,
    bodyTimeout: 0,
    keepAliveTimeout: MINUTE,
  };
  const idle: Client[] = [];

  /** A second try is on a new connection, and so is the last. */
  return function send(request: HttpRequest, isSecondTry = false): Promise<HttpResponse> {
    return new Promise((resolve, reject) => {
      const { method = "GET", headers, body, signal } = request;
      signal?.throwIfAborted();
      const client = (isSecondTry ? undefined : idle.pop()) ?? new Client(url.origin, options);
      const isReused = client.stats.connected;
      function fail(error: Error) {
        if (isReused && !call.isAnswered && wasClosed(error)) resolve(send(request, true));
        else reject(error);
        // A client that has failed is not kept: after a wrong certificate, it would never send again.
        void client.destroy();
      }
      const call = new Call(address, resolve, fail, () => idle.push(client));
      signal?.addEventListener("abort", () => call.abort(signal.reason));
      client.dispatch({ path, method, body, headers: Object.assign({}, standing, headers) }, call);
    });
  };
}

/** A `fetch` that follows no redirect and knows no forward proxy. */
export function directFetch(): Fetch {
  const senders = new Map<string, ReturnType<typeof senderTo>>();
  return (address, request = {}) => {
    const send = senders.get(address) ?? senderTo(address);
    senders.set(address, send);
    return send(request);
  };
}
