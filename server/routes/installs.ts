// What an install, or anyone, may ask of the proxy itself.
import { timingSafeEqual } from "hono/utils/buffer";
import { OWN_KEY_ADVICE } from "../../shared/protocol/errors.ts";
import { installRequestSchema } from "../../shared/protocol/requests.ts";
import { PATHS, type Quota } from "../../shared/protocol/wire.ts";
import { ProxyError } from "../errors.ts";
import type { Services } from "../services.ts";
import { inSeconds, inWords, isoTime } from "../time.ts";
import { type App, authenticate, bearerOf, type RequestContext, readJson } from "./context.ts";

const NO_STORE = { "cache-control": "no-store" };
/** How many invite codes an address may try in a day, beyond one for each install that it may have. */
const WRONG_CODES = 20;
/** About the least that a turn of the agent costs. */
const SMALL_TURN_TOKENS = 2000;

export function installRoutes(app: App, services: Services): void {
  const { installs, limiter, settings, witness } = services;
  const { inviteCode, installsPerAddress: limit } = settings;

  async function checkInvite(address: string, invite: string | undefined, code: string) {
    const waitMs = invite ? await limiter.countDaily(`${address} invites`, limit + WRONG_CODES) : undefined;
    if (waitMs !== undefined) {
      const message = `Your network has tried too many invite codes. Try again in ${inWords(waitMs)}.`;
      throw new ProxyError("burst_limit", message, { scope: "day", retryAfterMs: waitMs });
    }
    if (invite && (await timingSafeEqual(invite, code))) return;
    throw new ProxyError(
      "invite_required",
      `${invite ? "That invite code is wrong" : "This proxy needs an invite code"}. Ask its operator, then run \`polycode login --proxy <address> --invite <code>\`.`,
    );
  }

  async function register(c: RequestContext) {
    const address = c.get("address");
    const { body } = await readJson(c, services, installRequestSchema, { sender: address });
    if (inviteCode) await checkInvite(address, body.invite?.trim(), inviteCode);
    const waitMs = await limiter.countDaily(address, limit);
    if (waitMs === undefined) return installs.register();
    throw new ProxyError(
      "address_limit",
      `Your network has registered ${limit} installs in a day, which is all that this proxy allows. Try again in ${inWords(waitMs)}. ${OWN_KEY_ADVICE}`,
      { limit, retryAfterMs: waitMs },
    );
  }

  app.post(PATHS.installs, async (c) => {
    const registration = (await installs.renew(bearerOf(c))) ?? (await register(c));
    c.get("report").install = registration.install_id;
    return c.json(registration, 201, NO_STORE);
  });

  app.get(PATHS.quota, async (c) => {
    const { id, turnLimit } = await authenticate(c, services);
    const { state, retry_after } = await services.status();
    const { limit, remaining, freesAt, tighter } = await limiter.quota(
      id,
      c.get("address"),
      turnLimit,
      SMALL_TURN_TOKENS,
    );
    const quota: Quota = {
      limit,
      remaining,
      reset_at: freesAt === null ? null : isoTime(freesAt),
      reset_after: freesAt === null ? null : inSeconds(freesAt - Date.now()),
      install_id: id,
      state,
      tighter_limit:
        state === "budget_spent" ? { unit: "tokens", remaining: 0, retry_after: retry_after ?? 1 } : tighter,
    };
    return c.json(quota, 200, NO_STORE);
  });

  app.get(PATHS.receipt, async (c) => {
    const { id } = await authenticate(c, services);
    return c.json({ receipt: (await witness.latest(id)) ?? null }, 200, NO_STORE);
  });

  app.get(PATHS.keys, async (c) => c.json(await witness.keys()));
  app.get(PATHS.status, async (c) => c.json(await services.status(), 200, NO_STORE));
  app.get("/healthz", (c) => c.json({ status: "ok" }));

  // The upstreams are left out: every replica shares them, so taking one out of service would not help.
  app.get("/readyz", async (c) => {
    await services.health.requireReady();
    return c.json({ status: "ready" });
  });
}
