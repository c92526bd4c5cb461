import { createMiddleware } from "hono/factory";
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
import { summarise, totalsOnWire, USAGE_PERIOD } from "../telemetry/usage.ts";
import { DAY, HOUR, isoTime, MINUTE, startOf } from "../time.ts";
import { type App, type AppEnv, isAdmin, readJson } from "./context.ts";

const upTo = (most: number) => z.int().check(z.gte(1), z.lte(most));
const parameter = (most: number, usual: number) => z._default(z.pipe(z.coerce.number(), upTo(most)), usual);

const usageQuery = z.object({ hours: parameter(366 * 24, 24) });
const installsQuery = z.object({
  view: z._default(z.enum(INSTALL_VIEWS), "heaviest"),
  days: parameter(366, 1),
  hours: z.optional(z.pipe(z.coerce.number(), upTo(366 * 24))),
  limit: parameter(1000, 20),
  offset: z._default(z.pipe(z.coerce.number(), z.int().check(z.gte(0), z.lte(1e9))), 0),
  search: z._default(z.string().check(z.trim(), z.toLowerCase(), z.maxLength(200)), ""),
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
  await services.conditions.read();
  const { used, left: remaining } = await services.limiter.today();
  const rows = await services.store.serviceUsage(since, step);
  const byPeriod = groupBy(rows, (row) => row.period);
  const limit = services.limiter.budget();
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
    budget: { limit, used, remaining, reset_at: isoTime(startOf(DAY, now) + DAY) },
  };
}

/** Adds nothing unless there is an admin token. `/admin` itself is left free for a page. */
export function adminRoutes(app: App, services: Services): void {
  const { settings, installs, store, usage } = services;
  if (!settings.adminToken) return;

  const asAdmin = createMiddleware<AppEnv>(async (c, next) => {
    if (!(await isAdmin(c, settings))) {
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

  app.get("/metrics", asAdmin, async (c) =>
    c.body(services.metrics.render(await services.health.adminStatus()), 200, {
      "content-type": "text/plain; version=0.0.4",
    }),
  );

  app.get("/admin/status", asAdmin, async (c) => {
    await services.storeInTime(usage.flush).catch(() => {});
    return c.json(await services.health.adminStatus());
  });

  app.get("/admin/usage", asAdmin, upToDate, async (c) =>
    c.json(await usageReport(services, validated(usageQuery, c.req.query()).hours)),
  );

  app.get("/admin/installs", asAdmin, upToDate, async (c) => {
    const { days, hours, ...query } = validated(installsQuery, c.req.query());
    const since = startOf(DAY, Date.now() - (hours ? hours * HOUR : (days - 1) * DAY));
    const { rows, total } = await store.listInstalls({ ...query, since });
    return c.json<InstallList>({
      total,
      since: isoTime(since),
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
