import type { Services } from "../services.ts";
import type { App } from "./context.ts";

export function healthRoutes(app: App, { limiter, pingStore }: Services): void {
  app.get("/healthz", (c) => c.json({ status: "ok" }));

  // The upstream is left out: every replica shares it, so taking one out of service would not help.
  app.get("/readyz", async (c) => {
    await Promise.all([limiter.tokensUsedToday(), pingStore()]);
    return c.json({ status: "ready" });
  });
}
