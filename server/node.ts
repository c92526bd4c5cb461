import { hash } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import type { AddressInfo, Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { getRequestListener } from "@hono/node-server";
import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import { codeOf, messageOf, UsageError } from "../shared/errors.ts";
import type { Fetch } from "../shared/models/http.ts";
import { createApp } from "./app.ts";
import { rootCause } from "./errors.ts";
import { openBackends } from "./node/backends.ts";
import { cohort } from "./node/cohort.ts";
import { directFetch } from "./node/direct-fetch.ts";
import { tuneHeap } from "./node/heap.ts";
import type { Connection, Log, ReplyStream } from "./platform.ts";
import { createServices, type Services } from "./services.ts";
import { readSettings, type Variables } from "./settings.ts";
import { MINUTE, SECOND } from "./time.ts";

export interface ServerOptions {
  env: Variables;
  host: string;
  port: number;
  dataDir: string;
  /** For a network on which upstreams cannot be reached directly. */
  fetch?: Fetch;
  log: Log;
}

function replyStream(outgoing: ServerResponse, headers: Record<string, string>): ReplyStream {
  outgoing.writeHead(200, headers);
  // What came with the upstream's headers, which may be the whole reply, leaves in one packet with ours.
  cohort().then(() => outgoing.writableEnded || outgoing.flushHeaders());
  return {
    response: RESPONSE_ALREADY_SENT,
    write(bytes) {
      if (outgoing.write(bytes) || outgoing.destroyed) return undefined;
      return new Promise((resolve) => {
        const done = () => {
          outgoing.off("drain", done).off("close", done);
          resolve();
        };
        outgoing.on("drain", done).on("close", done);
      });
    },
    end: () => outgoing.end(),
    drop: () => outgoing.destroy(),
  };
}

function bodyOf(incoming: IncomingMessage): ReturnType<Connection["body"]> {
  const { readableLength: length } = incoming;
  // One that is refused half way must leave the socket open for the refusal.
  if (length === 0 || length !== Number(incoming.headers["content-length"]))
    return incoming.iterator({ destroyOnReturn: false });
  // A small body has come whole by now, although Node may not yet call the message complete.
  const whole = incoming.read();
  incoming.resume();
  return whole;
}

function nodeConnection(
  incoming: IncomingMessage,
  outgoing: ServerResponse,
  defer: Connection["defer"],
): Connection {
  return {
    peer: incoming.socket.remoteAddress,
    body: () => bodyOf(incoming),
    onLeave(listener) {
      if (outgoing.destroyed) listener();
      else outgoing.on("close", () => outgoing.writableEnded || listener());
    },
    stream: (headers) => replyStream(outgoing, headers),
    defer,
  };
}

/** Runs `job` now and after each pause, until the signal aborts. */
async function repeat(pauseMs: number, signal: AbortSignal, job: () => Promise<void>): Promise<void> {
  while (!signal.aborted) {
    await job();
    await sleep(pauseMs, undefined, { signal }).catch(() => {});
  }
}

async function listen(server: Server, host: string, port: number): Promise<string> {
  try {
    await once(server.listen({ host, port, backlog: 4096 }), "listening");
  } catch (error) {
    const why = codeOf(error) === "EADDRINUSE" ? "it is in use" : messageOf(error);
    throw new UsageError(
      `Could not listen on ${host} port ${port}: ${why}. Choose another --host or --port.`,
    );
  }
  return `http://${host.includes(":") ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`;
}

/** Returns a function that stops accepting, and hangs up on each connection once it is idle or the time is up. */
function drainer(server: Server) {
  const sockets = new Set<Socket>();
  server.on("connection", (socket) => sockets.add(socket.once("close", () => sockets.delete(socket))));
  const answering = new WeakMap<Socket, ServerResponse>();
  server.on("request", ({ socket }, response) => answering.set(socket, response));

  return async (timeoutMs: number): Promise<void> => {
    // Node's own closeIdleConnections spares a connection that has sent nothing, or half a request.
    const sweep = setInterval(() => {
      for (const socket of sockets) if (answering.get(socket)?.writableFinished ?? true) socket.destroy();
    }, 50);
    const cutOff = setTimeout(() => server.closeAllConnections(), timeoutMs);
    await once(server.close(), "close");
    clearInterval(sweep);
    clearTimeout(cutOff);
  };
}

/** What the operator should read at start-up. */
async function introduction({ settings, health }: Services): Promise<string[]> {
  const { limits, problems } = await health.adminStatus();
  const source =
    limits.set_by === "allowance" ? ", which is the upstreams' own allowance as far as it is known" : "";
  return [
    ...settings.upstreams.map(({ name, models }) => `Serving ${models.join(", ")} from ${name}.`),
    `Limits: ${limits.turns_per_hour} turns an hour for each install, and ${limits.tokens_per_day.toLocaleString("en")} tokens a day in all${source}.`,
    ...problems.map(({ what, remedy }) => `Warning: ${what} ${remedy}`),
  ];
}

/** Starts the proxy on Node. Throws a `UsageError` that names the setting if it cannot. */
export async function startServer({ env, host, port, dataDir, fetch, log }: ServerOptions) {
  const settings = readSettings(env);
  tuneHeap();
  const backends = await openBackends(settings, dataDir);
  for (const { what, remedy } of backends.problems ?? [])
    log({ event: "warning", message: `${what} ${remedy}` });
  async function closeAndThrow(error: unknown): Promise<never> {
    await backends.close();
    throw error;
  }
  const send = fetch ?? directFetch();
  const services: Services = await createServices({
    ...backends,
    settings,
    async fetch(address, request) {
      const response = await send(address, request);
      if (services.metrics.openRequests > 1) await cohort();
      return response;
    },
    sha256: (text) => hash("sha256", text),
    log,
  }).catch(closeAndThrow);
  const app = createApp(services);

  const deferred = new Set<Promise<unknown>>();
  function defer(work: Promise<unknown>) {
    const forget = () => deferred.delete(work);
    deferred.add(work);
    work.then(forget, (error) => {
      forget();
      log({ event: "error", reason: rootCause(error) });
    });
  }

  const server = createServer(
    {
      headersTimeout: settings.clientTimeoutMs,
      // Later than the app's own deadline, which can say why.
      requestTimeout: settings.clientTimeoutMs + 5 * SECOND,
      connectionsCheckingInterval: SECOND,
      // Longer than load balancers keep an idle connection, so that none reuses one that is closing.
      keepAliveTimeout: 65 * SECOND,
    },
    getRequestListener((request, { incoming, outgoing }) => {
      const connection = nodeConnection(incoming as IncomingMessage, outgoing as ServerResponse, defer);
      const answer = () => app.fetch(request, connection);
      return services.metrics.openRequests > 0 ? cohort().then(answer) : answer();
    }),
  );
  const drain = drainer(server);
  const url = await listen(server, host, port).catch(closeAndThrow);

  const chores = new AbortController();
  const prune = () =>
    services.prune().catch((error) => log({ event: "prune_failed", reason: rootCause(error) }));
  defer(repeat(SECOND, chores.signal, services.usage.flush));
  defer(repeat(MINUTE, chores.signal, prune));

  async function saveLastRecords() {
    while (services.metrics.openRequests > 0) await sleep(10, undefined, { ref: false });
    await Promise.allSettled([...deferred, services.usage.flush()]);
  }

  return {
    url,
    introduction: () => introduction(services),

    /** Lets open streams finish, for up to POLYCODE_DRAIN_TIMEOUT. */
    async close(): Promise<void> {
      await drain(settings.drainMs);
      chores.abort();
      const patience = new AbortController();
      await Promise.race([saveLastRecords(), sleep(3 * SECOND, undefined, patience)]);
      patience.abort();
      await backends.close();
    },
  };
}
