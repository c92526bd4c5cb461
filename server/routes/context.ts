import type { Context, Hono } from "hono";
import type * as z from "zod/mini";
import type { Connection } from "../platform.ts";
import type { Services } from "../services.ts";
import type { Install } from "../store/store.ts";
import type { Report } from "../telemetry/report.ts";

export interface AppEnv {
  Bindings: Connection;
  Variables: { report: Report };
}
export type App = Hono<AppEnv>;
export type RequestContext = Context<AppEnv>;

/** Room for any body but a chat's. */
const SMALL_BODY_BYTES = 32_000;

export const bearerOf = (c: RequestContext): string | undefined =>
  /^Bearer +(\S+)$/i.exec(c.req.header("authorization") ?? "")?.[1];

export const addressOf = (c: RequestContext, services: Services): Promise<string> =>
  services.nameAddress(c.env.peer, c.req.header("x-forwarded-for"));

export async function authenticate(c: RequestContext, services: Services): Promise<Install> {
  const install = await services.installs.authenticate(bearerOf(c));
  c.get("report").install = install.id;
  return install;
}

export function readJson<T>(
  c: RequestContext,
  services: Services,
  schema: z.ZodMiniType<T>,
  { sender, maxBytes = SMALL_BODY_BYTES }: { sender: string; maxBytes?: number },
) {
  const contentLength = c.req.header("content-length");
  return services.readBody({ connection: c.env, sender, maxBytes, contentLength }, schema);
}
