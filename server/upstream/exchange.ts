import type { Fetch, HttpResponse } from "../../shared/models/http.ts";
import { ClientLeft, ProxyError, rootCause } from "../errors.ts";
import { LONGEST_REQUEST } from "../limiter/ledger.ts";
import type { Connection } from "../platform.ts";
import { SECOND } from "../time.ts";
import { upstreamError } from "./failures.ts";

/** One client request's dealings with upstreams. They stop when the client leaves or the time is up. */
export class Exchange {
  private readonly controller = new AbortController();
  private readonly startedAt = Date.now();
  private heardAt = this.startedAt;
  private timer: ReturnType<typeof setTimeout> | undefined;
  readonly signal = this.controller.signal;

  constructor(
    private readonly fetch: Fetch,
    private readonly stallMs: number,
    connection: Connection,
  ) {
    connection.onLeave(() => this.abort(new ClientLeft()));
    this.checkTime();
  }

  /** Follows no redirect, which could carry the operator's key elsewhere. */
  post(url: string, key: string | undefined, body: unknown): Promise<HttpResponse> {
    this.heard();
    // Called unbound, as Workers' own fetch insists.
    const { fetch, signal } = this;
    const headers = { "content-type": "application/json", ...(key && { authorization: `Bearer ${key}` }) };
    return fetch(url, { method: "POST", headers, body: JSON.stringify(body), redirect: "manual", signal });
  }

  heard(): void {
    this.heardAt = Date.now();
  }

  abort(reason: ProxyError | ClientLeft): void {
    this.controller.abort(reason);
  }

  /** Why the exchange failed, given whatever was thrown on its way out. */
  explain(error: unknown): ProxyError | ClientLeft {
    if (this.signal.aborted) return this.signal.reason;
    return error instanceof ProxyError
      ? error
      : upstreamError("could not be reached, or broke off", rootCause(error));
  }

  end(): void {
    clearTimeout(this.timer);
  }

  private checkTime(): void {
    const untilStall = this.heardAt + this.stallMs - Date.now();
    const untilEnd = this.startedAt + LONGEST_REQUEST - Date.now();
    if (untilStall <= 0) this.abort(upstreamError(`was silent for ${this.stallMs / SECOND} s`, "stalled"));
    else if (untilEnd <= 0) this.abort(upstreamError("took too long to finish", "too long"));
    else this.timer = setTimeout(() => this.checkTime(), Math.min(untilStall, untilEnd));
  }
}
