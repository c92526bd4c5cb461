import { createMiddleware } from "hono/factory";
import { timingSafeEqual } from "hono/utils/buffer";
import * as z from "zod/mini";
import {
  INSTALL_VIEWS,
  type InstallList,
  type InstallRecord,
  type UsageReport,
} from "../../shared/protocol/admin.ts";
import { ProxyError } from "../errors.ts";
import { validated } from "../request-body.ts";
import type { Services } from "../services.ts";
import type { Install, ServiceUsage } from "../store/store.ts";
import { summarise, totalsOnWire } from "../telemetry/summary.ts";
import { USAGE_PERIOD } from "../telemetry/usage.ts";
import { DAY, HOUR, isoTime, MINUTE, startOf } from "../time.ts";
import { type App, type AppEnv, bearerOf, readJson } from "./context.ts";

const upTo = (most: number) => z.int().check(z.gte(1), z.lte(most));
const parameter = (most: number, usual: number) => z._default(z.pipe(z.coerce.number(), upTo(most)), usual);

const usageQuery = z.object({ hours: parameter(366 * 24, 24) });
const installsQuery = z.object({
  view: z._default(z.enum(INSTALL_VIEWS), "heaviest"),
  days: parameter(366, 1),
  limit: parameter(1000, 20),
});
const limitBody = z.object({ turn_limit: z.nullable(upTo(1e9)) });

const recordOf = ({ id, createdAt, revokedAt, turnLimit }: Install): InstallRecord => ({
  install_id: id,
  created_at: isoTime(createdAt),
  revoked_at: revokedAt === null ? null : isoTime(revokedAt),
  turn_limit: turnLimit,
});

/** Map.groupBy needs Node 21. */
function groupBy<Key>(rows: ServiceUsage[], keyOf: (row: ServiceUsage) => Key) {
  const groups = new Map<Key, ServiceUsage[]>();
  for (const row of rows) groups.get(keyOf(row))?.push(row) ?? groups.set(keyOf(row), [row]);
  return groups;
}

async function usageReport(services: Services, hours: number): Promise<UsageReport> {
  const now = Date.now();
  const step = hours <= 6 ? USAGE_PERIOD : hours <= 7 * 24 ? HOUR : DAY;
  const steps = Math.ceil((hours * HOUR) / step);
  const since = startOf(step, now) - (steps - 1) * step;
  const used = await services.limiter.tokensUsedToday();
  const rows = await services.store.serviceUsage(since, step);
  const byPeriod = groupBy(rows, (row) => row.period);
  const limit = services.settings.limits.tokensPerDay;
  return {
    step_minutes: step / MINUTE,
    series: Array.from({ length: steps }, (_, index) => since + index * step).map((period) => ({
      time: isoTime(period),
      ...summarise(byPeriod.get(period) ?? []),
    })),
    totals: summarise(rows),
    models: [...groupBy(rows, (row) => row.model)]
      .filter(([model]) => model)
      .map(([model, group]) => ({ model, ...summarise(group) })),
    budget: { limit, used, remaining: Math.max(0, limit - used), reset_at: isoTime(startOf(DAY, now) + DAY) },
  };
}

/** Adds nothing unless there is an admin token. `/admin` itself is left free for a page. */
export function adminRoutes(app: App, services: Services): void {
  const { settings, installs, store, usage } = services;
  const { adminToken } = settings;
  if (!adminToken) return;

  const asAdmin = createMiddleware<AppEnv>(async (c, next) => {
    if (!(await timingSafeEqual(bearerOf(c) ?? "", adminToken))) {
      throw new ProxyError("token_invalid", "The admin token is missing or wrong.");
    }
    c.header("cache-control", "no-store");
    await next();
  });

  /** A report may take longer than a request's deadline, so only the flush before it is held to that. */
  const upToDate = createMiddleware<AppEnv>(async (_, next) => {
    await services.storeInTime(() => Promise.all([usage.flush(), store.findInstall("")]));
    await next();
  });

  app.get("/metrics", asAdmin, async (c) => {
    const used = await services.limiter.tokensUsedToday().catch(() => undefined);
    const left = used === undefined ? undefined : Math.max(0, settings.limits.tokensPerDay - used);
    return c.body(services.metrics.render(left), 200, { "content-type": "text/plain; version=0.0.4" });
  });

  app.get("/admin/usage", asAdmin, upToDate, async (c) =>
    c.json(await usageReport(services, validated(usageQuery, c.req.query()).hours)),
  );

  app.get("/admin/installs", asAdmin, upToDate, async (c) => {
    const { view, days, limit } = validated(installsQuery, c.req.query());
    const rows = await store.listInstalls(view, startOf(DAY, Date.now()) - (days - 1) * DAY, limit);
    return c.json<InstallList>({
      installs: rows.map(({ install, totals }) => ({ ...recordOf(install), usage: totalsOnWire(totals) })),
    });
  });

  app.post("/admin/installs/:id/revoke", asAdmin, async (c) =>
    c.json(recordOf(await installs.change(c.req.param("id"), { revokedAt: Date.now() }))),
  );

  app.post("/admin/installs/:id/restore", asAdmin, async (c) =>
    c.json(recordOf(await installs.change(c.req.param("id"), { revokedAt: null }))),
  );

  app.put("/admin/installs/:id/limit", asAdmin, async (c) => {
    const { body } = await readJson(c, services, limitBody, { sender: "admin" });
    return c.json(recordOf(await installs.change(c.req.param("id"), { turnLimit: body.turn_limit })));
  });
}
