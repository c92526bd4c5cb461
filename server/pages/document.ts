import { html } from "hono/html";

export type Markup = ReturnType<typeof html>;

const PAGES = {
  landing: { path: "/", label: "Connect", title: "polycode proxy" },
  play: { path: "/play", label: "Playground", title: "Playground · polycode" },
  admin: { path: "/admin", label: "Admin", title: "Admin · polycode" },
};
export type PageName = keyof typeof PAGES;

const DRAWN_BY_SCRIPT = html`<noscript><p class="callout">This page needs JavaScript.</p></noscript>`;

/** The frame that the three pages share. Each has a script and a style sheet of its name. */
export function pageDocument(page: PageName, hasAdmin: boolean, content: Markup = DRAWN_BY_SCRIPT): Markup {
  const links = Object.entries(PAGES)
    .filter(([name]) => hasAdmin || name !== "admin")
    .map(
      ([name, { path, label }]) =>
        html`<a href="${path}" aria-current="${name === page ? "page" : "false"}">${label}</a>`,
    );
  return html`<!doctype html>
<html lang="en">
  <head>
    <meta charset="utf-8">
    <meta name="viewport" content="width=device-width, initial-scale=1, interactive-widget=resizes-content">
    <meta name="color-scheme" content="light dark">
    <title>${PAGES[page].title}</title>
    <link rel="icon" href="/assets/icon.svg">
    <link rel="stylesheet" href="/assets/${page}.css">
    <script src="/assets/${page}.js" defer></script>
  </head>
  <body>
    <header class="masthead">
      <a class="brand" href="/"><img src="/assets/icon.svg" alt="" width="24" height="24">polycode</a>
      <nav aria-label="Pages">${links}</nav>
    </header>
    <main id="main">${content}</main>
  </body>
</html>`;
}
