import type { App } from "./context.ts";

/** What a person sees in a browser. Registered last, so that no API request passes through it. */
export function pageRoutes(app: App): void {
  app.get("/", (c) =>
    c.text(`This is a polycode proxy. To use it:\n\n  polycode login --proxy ${new URL(c.req.url).origin}\n`),
  );
}
