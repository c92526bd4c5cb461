import type { Context, Hono } from "hono";
import { timingSafeEqual } from "hono/utils/buffer";
import type * as z from "zod/mini";
import type { Connection } from "../platform.ts";
import type { Services } from "../services.ts";
import type { Settings } from "../settings.ts";
import type { Install } from "../store/store.ts";
import type { Report } from "../telemetry/usage.ts";

export interface AppEnv {
  Bindings: Connection;
  Variables: { report: Report /** A keyed hash of the client's network. */; address: string };
}
export type App = Hono<AppEnv>;
export type RequestContext = Context<AppEnv>;

/** Room for any body but a chat's. */
const SMALL_BODY_BYTES = 32_000;

export const bearerOf = (c: RequestContext): string | undefined =>
  /^Bearer +(\S+)$/i.exec(c.req.header("authorization") ?? "")?.[1];

export const isAdmin = async (c: RequestContext, { adminToken }: Settings): Promise<boolean> =>
  adminToken !== undefined && timingSafeEqual(bearerOf(c) ?? "", adminToken);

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
