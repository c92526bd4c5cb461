import { timingSafeEqual } from "hono/utils/buffer";
import { installRequestSchema } from "../../shared/protocol/requests.ts";
import { PATHS } from "../../shared/protocol/wire.ts";
import { ProxyError } from "../errors.ts";
import type { Services } from "../services.ts";
import { type App, addressOf, authenticate, bearerOf, type RequestContext, readJson } from "./context.ts";

export function installRoutes(app: App, services: Services): void {
  const { installs, limiter, settings } = services;

  async function register(c: RequestContext) {
    const address = await addressOf(c, services);
    const { body } = await readJson(c, services, installRequestSchema, { sender: address });
    const invite = body.invite?.trim();
    const { inviteCode } = settings;
    // A wrong code counts as an install, which puts a limit on guessing. Asking with none does not.
    if (!inviteCode || invite) await limiter.register(address, settings.installsPerAddress);
    if (inviteCode && !(invite && (await timingSafeEqual(invite, inviteCode)))) {
      throw new ProxyError(
        "invite_required",
        `${invite ? "That invite code is wrong" : "This proxy needs an invite code"}. Ask its operator, then run \`polycode login --proxy <address> --invite <code>\`.`,
      );
    }
    return installs.register();
  }

  app.post(PATHS.installs, async (c) => {
    const registration = (await installs.renew(bearerOf(c))) ?? (await register(c));
    c.get("report").install = registration.install_id;
    return c.json(registration, 201, { "cache-control": "no-store" });
  });

  app.get(PATHS.quota, async (c) => {
    const { id, turnLimit } = await authenticate(c, services);
    const quota = await limiter.quota(id, turnLimit ?? settings.limits.turnsPerInstall);
    return c.json(quota, 200, { "cache-control": "no-store" });
  });
}
