import { sendAsset } from "../pages/assets.ts";
import { pageDocument } from "../pages/document.ts";
import { landingPage, landingText } from "../pages/landing.ts";
import { PAGE_POLICY, PREVIEW_POLICY } from "../pages/policy.ts";
import type { Services } from "../services.ts";
import type { App, RequestContext } from "./context.ts";

/** The header is believed from anyone, since it changes only what its sender is shown. */
function originOf(c: RequestContext): string {
  const url = new URL(c.req.url);
  if (c.req.header("x-forwarded-proto")?.startsWith("https")) url.protocol = "https:";
  return url.origin;
}

/** What a person sees in a browser. Registered last, so that no API request passes through it. */
export function pageRoutes(app: App, services: Services): void {
  const { settings } = services;
  const hasAdmin = settings.adminToken !== undefined;

  // A previewed page can send its frame to any path, and the script there shows the workspace's file of that name.
  const sendPreview = (c: RequestContext) => sendAsset(c, "preview.html", PREVIEW_POLICY);
  app.get("/play/preview/*", sendPreview);
  app.use((c, next) => (c.req.header("sec-fetch-dest") === "iframe" ? sendPreview(c) : next()));

  app.get("/", async (c) => {
    const headers = { ...PAGE_POLICY, vary: "accept" };
    if (!c.req.header("accept")?.includes("text/html"))
      return c.text(await landingText(services, originOf(c)), 200, headers);
    return c.html(pageDocument("landing", hasAdmin, await landingPage(services, originOf(c))), 200, headers);
  });

  for (const page of hasAdmin ? (["play", "admin"] as const) : (["play"] as const)) {
    app.get(`/${page}`, (c) => c.html(pageDocument(page, hasAdmin), 200, PAGE_POLICY));
    app.get(`/${page}/`, (c) => c.redirect(`/${page}`));
  }

  app.get("/assets/:name", (c) => sendAsset(c, c.req.param("name"), PAGE_POLICY));
}
