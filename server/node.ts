import { once } from "node:events";
import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { getRequestListener } from "@hono/node-server";
import { codeOf, messageOf, UsageError } from "../shared/errors.ts";
import type { Fetch } from "../shared/models/http.ts";
import { createApp } from "./app.ts";
import { rootCause } from "./errors.ts";
import { openBackends } from "./node/backends.ts";
import { nodeConnection } from "./node/connection.ts";
import type { Log } from "./platform.ts";
import { createServices } from "./services.ts";
import { readSettings, type Variables } from "./settings.ts";
import { MINUTE, SECOND } from "./time.ts";

export interface ServerOptions {
  env: Variables;
  host: string;
  port: number;
  dataDir: string;
  fetch: Fetch;
  log: Log;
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

/** Stops accepting, and hangs up on each connection as soon as it is idle or the time is up. */
async function drain(server: Server, timeoutMs: number): Promise<void> {
  const sweep = setInterval(() => server.closeIdleConnections(), 50);
  const cutOff = setTimeout(() => server.closeAllConnections(), timeoutMs);
  await once(server.close(), "close");
  clearInterval(sweep);
  clearTimeout(cutOff);
}

/** Starts the proxy on Node. Throws a `UsageError` that names the setting if it cannot. */
export async function startServer({ env, host, port, dataDir, fetch, log }: ServerOptions) {
  const settings = readSettings(env);
  const backends = await openBackends(settings, dataDir, log);
  const services = await createServices({ ...backends, settings, fetch, log });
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
    getRequestListener((request, { incoming, outgoing }) =>
      app.fetch(request, nodeConnection(incoming as IncomingMessage, outgoing as ServerResponse, defer)),
    ),
  );
  const url = await listen(server, host, port).catch(async (error) => {
    await backends.close();
    throw error;
  });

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
    settings,

    /** Lets open streams finish, for up to POLYCODE_DRAIN_TIMEOUT. */
    async close(): Promise<void> {
      await drain(server, settings.drainMs);
      chores.abort();
      const patience = new AbortController();
      await Promise.race([saveLastRecords(), sleep(3 * SECOND, undefined, patience)]);
      patience.abort();
      await backends.close();
    },
  };
}
