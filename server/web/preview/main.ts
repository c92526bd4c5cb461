// Runs inside the sandboxed frame. Model markup is parsed here and nowhere else.
import { bundle, pathOf } from "./bundle.ts";
import type { PreviewReport, PreviewRequest } from "./messages.ts";

/** Recharts takes 1.5 s to draw itself in. */
const CHART_ANIMATION_MS = 1700;

const report = (message: PreviewReport) => parent.postMessage(message, "*");
const complain = (text: string) => report({ type: "problem", text });

/** A sandbox has no storage, and a page that touched it would stop there. */
function memoryStorage(): Storage {
  const items = new Map<string, string>();
  return {
    get length() {
      return items.size;
    },
    key: (index) => [...items.keys()][index] ?? null,
    getItem: (key) => items.get(key) ?? null,
    setItem: (key, value) => void items.set(key, String(value)),
    removeItem: (key) => void items.delete(key),
    clear: () => items.clear(),
  };
}

function followLink(event: MouseEvent, { path, files }: PreviewRequest): void {
  const href = event.target instanceof Element && event.target.closest("a[href]")?.getAttribute("href");
  if (!href || event.defaultPrevented || /^(#|javascript:)/.test(href)) return;
  event.preventDefault();
  const target = pathOf(href, path);
  if (target === path) location.hash = href.split("#")[1] ?? "";
  else if (target && files.has(target)) report({ type: "open", path: target });
  else if (target) complain(`A link leads to ${target}, which does not exist.`);
}

function show(request: PreviewRequest): void {
  const markup = bundle(request);
  for (const name of ["localStorage", "sessionStorage"])
    Object.defineProperty(window, name, { value: memoryStorage() });
  const blockedFetch = fetch;
  window.fetch = async (address, options) => {
    const path = pathOf(String(address), request.path);
    if (!path) return blockedFetch(address, options);
    const bytes = request.files.get(path);
    return new Response(bytes?.slice(), { status: bytes ? 200 : 404 });
  };

  // This drops every listener, so they are added after it.
  document.open();
  addEventListener("click", (event) => followLink(event, request));
  addEventListener("submit", (event) => event.preventDefault());
  addEventListener("error", ({ message }) => complain(message));
  addEventListener("unhandledrejection", ({ reason }) => complain(String(reason)));
  addEventListener("securitypolicyviolation", ({ blockedURI }) => {
    complain(`${blockedURI} was not loaded: a preview has only the workspace's files.`);
  });
  if (request.print) {
    addEventListener("afterprint", () => report({ type: "printed" }));
    addEventListener("load", () => setTimeout(() => print(), request.charts ? CHART_ANIMATION_MS : 0));
  }
  document.write(markup);
  document.close();
}

addEventListener("message", ({ source, data }) => {
  if (source === parent) show(data);
});
