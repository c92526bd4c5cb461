// What the app needs from Node or Workers. Node's web streams cost more than the rest of a request
// together, so bodies cross this boundary as plain async iterables.

import { concatBytes } from "@noble/hashes/utils.js";
import type { HttpResponse } from "../shared/models/http.ts";

/** One client request, beyond what its `Request` says. */
export interface Connection {
  /** The address of whatever opened the socket. */
  peer: string | undefined;
  /** Whole, if it is all there already. */
  body(): Uint8Array | AsyncIterable<Uint8Array>;
  /** Calls back if the client hangs up before the reply is complete, or already has. */
  onLeave(listener: () => void): void;
  /** Begins a 200 reply. The handler must return its `response`. */
  stream(headers: Record<string, string>): ReplyStream;
  /** Keeps the process or isolate alive for work that outlasts the handler. */
  defer(work: Promise<unknown>): void;
}

export interface ReplyStream {
  response: Response;
  /** Returns a promise when the client is behind, which resolves once it has caught up or is gone. */
  write(bytes: Uint8Array): Promise<void> | undefined;
  end(): void;
  /** Hangs up without sending what is still queued. */
  drop(): void;
}

export type Log = (fields: Record<string, string | number | undefined>) => void;

/** In hex. Every prompt passes through it, so each platform brings its quickest. */
export type Sha256 = (text: string) => string;

/** The binding of a Worker. */
export interface WorkersAi {
  run(
    model: string,
    input: object,
    options: { signal: AbortSignal; returnRawResponse: true },
  ): Promise<HttpResponse>;
}

export const joinBytes = (parts: Uint8Array[]): Uint8Array =>
  parts.length === 1 && parts[0] ? parts[0] : concatBytes(...parts);
