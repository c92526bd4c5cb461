import { Hono, type MiddlewareHandler } from "hono";
import { routePath } from "hono/route";
import { HEADERS, PATHS } from "../shared/protocol/wire.ts";
import { ClientLeft, ProxyError, rootCause } from "./errors.ts";
import { refuseForeignPage } from "./gate.ts";
import { adminRoutes } from "./routes/admin.ts";
import { modelRoutes } from "./routes/chat.ts";
import { type App, type AppEnv, isAdmin, type RequestContext } from "./routes/context.ts";
import { installRoutes } from "./routes/installs.ts";
import { pageRoutes } from "./routes/pages.ts";
import type { Services } from "./services.ts";
import { noTotals, noteFailure, type Report } from "./telemetry/usage.ts";

/** nginx's status for a client that hung up. Only logs see it. */
const CLIENT_LEFT = 499;

/** The proxy, for any platform. Each request's `env` is its `Connection`. */
export function createApp(services: Services): App {
  const app = new Hono<AppEnv>();
  app.use(observe(services), gate(services));
  for (const addRoutes of [modelRoutes, installRoutes, adminRoutes, pageRoutes]) addRoutes(app, services);
  app.notFound((c) => refuse(new ProxyError("not_found", "There is no such route."), c, services));
  app.onError((error, c) => refuse(error, c, services));
  return app;
}

async function refuse(error: Error, c: RequestContext, { burst, health }: Services): Promise<Response> {
  const report = c.get("report");
  if (error instanceof ClientLeft) {
    noteFailure(report, error);
    return new Response(null, { status: CLIENT_LEFT });
  }
  const failure =
    error instanceof ProxyError
      ? error
      : new ProxyError("internal_error", "The proxy failed. Try again.", { reason: rootCause(error) });
  noteFailure(report, failure);
  if (failure.code === "unavailable") health.noteStoreFailure();
  await burst.penalise(c.get("address"), failure);
  const { body, status } = failure;
  if (body.error.retry_after) c.header("retry-after", String(body.error.retry_after));
  if (status === 401) c.header("www-authenticate", "Bearer");
  if (report.turnsRemaining !== undefined) c.header(HEADERS.turnsRemaining, String(report.turnsRemaining));
  return c.json(body, status);
}

function gate({ settings, nameAddress, burst }: Services): MiddlewareHandler<AppEnv> {
  return async (c, next) => {
    const { req, env } = c;
    const address = await nameAddress(env.peer, req.header("x-forwarded-for"));
    c.set("address", address);
    const refusal = await burst.refusalOf(address);
    // The operator and the load balancer may share their address with a flood.
    if (refusal && !/^\/(health|ready)z$/.test(req.path) && !(await isAdmin(c, settings))) throw refusal;
    if (req.method !== "GET") refuseForeignPage((name) => req.header(name), env.peer, settings.hosts);
    await next();
  };
}

/** Logs and counts each request once its reply is complete. */
function observe({ log, metrics, usage, conditions }: Services): MiddlewareHandler<AppEnv> {
  return async (c, next) => {
    const startedAt = Date.now();
    const report: Report = Object.assign(noTotals(), { startedAt, outcome: "ok" as const });
    c.set("report", report);
    metrics.openRequests++;
    await next();
    // The pattern and never the path, which is a client's own text.
    const route = routePath(c);
    const { method } = c.req;
    const { status } = c.res;
    const repliedAt = Date.now();

    function finish() {
      const { outcome, reason, install, model } = report;
      metrics.openRequests--;
      metrics.record(route, status, report);
      const isMetered = install && (route === PATHS.chat || route === PATHS.images);
      if (isMetered || outcome === "address_limit") usage.record(report);
      const saving = conditions.save();
      if (saving) c.env.defer(saving);
      log({
        event: "request",
        method,
        route,
        status,
        outcome,
        reason,
        install,
        model,
        input_tokens: report.inputTokens || undefined,
        output_tokens: report.outputTokens || undefined,
        first_byte_ms: report.firstTokenMs ?? repliedAt - startedAt,
        ms: Date.now() - startedAt,
      });
    }

    if (report.finished) c.env.defer(report.finished.finally(finish));
    else finish();
  };
}
