import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex, utf8ToBytes } from "@noble/hashes/utils.js";
import { type AnyD1Database, drizzle } from "drizzle-orm/d1";
import { UsageError } from "../shared/errors.ts";
import type { Fetch } from "../shared/models/http.ts";
import { createApp } from "./app.ts";
import { ProxyError, rootCause } from "./errors.ts";
import { upstashLedger } from "./limiter/redis-ledger.ts";
import { type D1, d1Runner, sqlLedger } from "./limiter/sql-ledger.ts";
import type { Connection, Log, ReplyStream, WorkersAi } from "./platform.ts";
import { createServices } from "./services.ts";
import { readSettings, type Variables } from "./settings.ts";
import * as schema from "./store/sqlite-schema.ts";
import { createStore } from "./store/store.ts";
import { isoTime } from "./time.ts";

// The little that is used of Workers' own types, whose globals would clash with Node's.
interface Bindings extends Variables {
  DB?: D1;
  AI?: WorkersAi;
}
interface ExecutionContext {
  waitUntil(work: Promise<unknown>): void;
}
declare const IdentityTransformStream: new () => TransformStream<Uint8Array, Uint8Array>;

type WorkersReader = ReadableStreamBYOBReader & {
  readAtLeast(bytes: number, into: Uint8Array): Promise<unknown>;
};

const BATCH_BYTES = 64_000;
const BATCH_PAUSE_MS = 100;
/** A reply's first words wait for nothing. */
const UNPAUSED_BATCHES = 3;

// biome-ignore lint/suspicious/noConsole: the console is a Worker's only log
const log: Log = (fields) => console.log(JSON.stringify({ time: isoTime(Date.now()), ...fields }));

async function start(bindings: Bindings) {
  const { DB, AI } = bindings;
  const settings = readSettings(bindings);
  const { secret, backends } = settings;
  if (!secret) throw new UsageError("Set POLYCODE_JWT_SECRET: wrangler secret put POLYCODE_JWT_SECRET");
  if (!DB) throw new UsageError("Bind a D1 database as DB in wrangler.toml.");
  if (backends.redisUrl || backends.databaseUrl) {
    throw new UsageError(
      "REDIS_URL and DATABASE_URL are for Node. Workers use D1, and Upstash if it is set.",
    );
  }
  const services = await createServices({
    settings,
    secret,
    store: createStore(drizzle(DB as AnyD1Database), schema),
    ledger: backends.upstash ? upstashLedger(backends.upstash) : sqlLedger(d1Runner(DB)),
    ai: AI,
    fetch: batchingFetch,
    sha256: (text) => bytesToHex(sha256(utf8ToBytes(text))),
    log,
  });
  return { services, app: createApp(services) };
}

/**
 * Entering JavaScript costs far more than relaying an event does. So one branch of a tee is read natively,
 * which fills the other, and that one is emptied after each short pause.
 */
async function* inBatches(body: ReadableStream<Uint8Array>): AsyncGenerator<Uint8Array> {
  const [pump, tap] = body.tee().map((branch) => branch.getReader({ mode: "byob" })) as [
    WorkersReader,
    WorkersReader,
  ];
  let isPumping = false;
  let wake = () => {};
  const stopPumping = () => {
    isPumping = false;
    wake();
  };
  try {
    for (let batches = 1; ; batches++) {
      const { done, value } = await tap.read(new Uint8Array(BATCH_BYTES));
      if (done) return;
      yield value;
      if (batches < UNPAUSED_BATCHES) continue;
      // It ends early at the reply's end. While the client is behind it is not renewed, which holds the upstream back.
      if (!isPumping)
        pump.readAtLeast(BATCH_BYTES, new Uint8Array(BATCH_BYTES)).then(stopPumping, stopPumping);
      isPumping = true;
      await new Promise<void>((resolve) => {
        wake = resolve;
        setTimeout(resolve, BATCH_PAUSE_MS);
      });
    }
  } finally {
    for (const reader of [pump, tap]) reader.cancel().catch(() => {});
  }
}

const batchingFetch: Fetch = async (address, request) => {
  const { ok, status, url, headers, body } = await fetch(address, request);
  return { ok, status, url, headers, body: body && inBatches(body) };
};

/** Workers' own pipe: unlike a stream made in JavaScript, it reports a client that left during a write. */
function replyStream(headers: Record<string, string>, leave: () => void): ReplyStream {
  const { readable, writable } = new IdentityTransformStream();
  const writer = writable.getWriter();
  return {
    response: new Response(readable, { headers }),
    write: (bytes) => writer.write(bytes).catch(leave),
    end: () => void writer.close().catch(() => {}),
    drop: () => void writer.abort(new Error("The client reads too slowly.")).catch(() => {}),
  };
}

function workerConnection(request: Request, defer: Connection["defer"]): Connection {
  const cancelled = new AbortController();
  const left = AbortSignal.any([request.signal, cancelled.signal]);
  return {
    // Cloudflare sets this itself, whatever the client sent.
    peer: request.headers.get("cf-connecting-ip") ?? undefined,
    body: () => request.body ?? new Blob().stream(),
    onLeave: (listener) => (left.aborted ? listener() : left.addEventListener("abort", listener)),
    stream: (headers) => replyStream(headers, () => cancelled.abort()),
    defer,
  };
}

/** Kept only once it is ready: a request may not wait on a promise that another request made. */
let running: Awaited<ReturnType<typeof start>> | undefined;

export default {
  async fetch(request: Request, bindings: Bindings, context: ExecutionContext): Promise<Response> {
    try {
      running ??= await start(bindings);
    } catch (error) {
      // A Worker has no start-up to stop, so every request names the setting instead.
      log({ event: "bad_configuration", reason: rootCause(error) });
      const { body, status } = new ProxyError("unavailable", `This proxy is not set up. ${rootCause(error)}`);
      return Response.json(body, { status });
    }
    const { app, services } = running;

    // An isolate can vanish at any time, so usage is saved after each piece of work and not on a timer.
    const defer = (work: Promise<unknown>) => context.waitUntil(work.finally(services.usage.flush));
    const response = Promise.resolve(app.fetch(request, workerConnection(request, defer)));
    // This also keeps the handler running, to settle its turn, when the client leaves first.
    defer(response);
    return response;
  },

  async scheduled(_event: unknown, bindings: Bindings): Promise<void> {
    running ??= await start(bindings);
    await running.services.prune();
  },
};
