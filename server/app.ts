import { Hono, type MiddlewareHandler } from "hono";
import { routePath } from "hono/route";
import { HEADERS, PATHS } from "../shared/protocol/wire.ts";
import { ClientLeft, ProxyError, rootCause } from "./errors.ts";
import { adminRoutes } from "./routes/admin.ts";
import { chatRoutes } from "./routes/chat.ts";
import type { App, AppEnv, RequestContext } from "./routes/context.ts";
import { healthRoutes } from "./routes/health.ts";
import { imageRoutes } from "./routes/images.ts";
import { installRoutes } from "./routes/installs.ts";
import { pageRoutes } from "./routes/pages.ts";
import type { Services } from "./services.ts";
import { noteFailure, type Report } from "./telemetry/report.ts";

/** nginx's status for a client that hung up. Only logs see it. */
const CLIENT_LEFT = 499;

/** The proxy, for any platform. Each request's `env` is its `Connection`. */
export function createApp(services: Services): App {
  const app = new Hono<AppEnv>();
  app.use(observe(services));
  for (const addRoutes of [chatRoutes, imageRoutes, installRoutes, healthRoutes, adminRoutes, pageRoutes]) {
    addRoutes(app, services);
  }
  app.notFound((c) => refuse(new ProxyError("not_found", "There is no such route."), c));
  app.onError(refuse);
  return app;
}

function refuse(error: Error, c: RequestContext): Response {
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
  const { body, status } = failure;
  if (body.error.retry_after) c.header("retry-after", String(body.error.retry_after));
  if (status === 401) c.header("www-authenticate", "Bearer");
  if (report.turnsRemaining !== undefined) c.header(HEADERS.turnsRemaining, String(report.turnsRemaining));
  return c.json(body, status);
}

/** Logs and counts each request once its reply is complete. */
function observe({ log, metrics, usage }: Services): MiddlewareHandler<AppEnv> {
  return async (c, next) => {
    const startedAt = Date.now();
    const report: Report = {
      startedAt,
      outcome: "ok",
      latencyMs: 0,
      turns: 0,
      inputTokens: 0,
      outputTokens: 0,
      costUsd: 0,
    };
    c.set("report", report);
    metrics.openRequests++;
    await next();
    report.latencyMs = Date.now() - startedAt;
    // The pattern and never the path, which is a client's own text.
    const route = routePath(c, -1);
    const { method } = c.req;
    const { status } = c.res;

    function finish() {
      const { outcome, reason, install, model } = report;
      metrics.openRequests--;
      metrics.record(route, status, report);
      if (install && (route === PATHS.chat || route === PATHS.images)) usage.record(install, report);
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
        first_byte_ms: report.latencyMs,
        ms: Date.now() - startedAt,
      });
    }

    if (report.finished) c.env.defer(report.finished.finally(finish));
    else finish();
  };
}
