// Makes one self-contained document from a page and the files that it refers to.
import { getMimeType } from "hono/utils/mime";
import { CHART_LIBRARY, type PreviewRequest } from "./messages.ts";

const ROOT = "https://workspace.invalid/";
const CSS_REFERENCE = /url\(\s*(["']?)([^"'()]+)\1\s*\)|(?<=@import\s*)(["'])([^"']+)\3/g;
const MODULE_REFERENCE = /(?<=\b(?:from|import)\s*\(?\s*)(["'])(\.{0,2}\/[^"'\n]+)\1/g;

const textOf = (bytes?: Uint8Array) => new TextDecoder().decode(bytes);

/** The workspace path that a reference in the file `from` means. Undefined when it points elsewhere. */
export function pathOf(reference: string, from: string): string | undefined {
  try {
    const url = new URL(reference, ROOT + from.split("/").map(encodeURIComponent).join("/"));
    if (!url.href.startsWith(ROOT) || /^(#|$)/.test(reference)) return undefined;
    return decodeURIComponent(url.pathname).replace(/\/$/, "/index.html").slice(1);
  } catch {
    return undefined;
  }
}

function dataUrl(path: string, content: Uint8Array | string): string {
  const bytes = typeof content === "string" ? new TextEncoder().encode(content) : content;
  const base64 = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
  return `data:${getMimeType(path)?.replace(" ", "") ?? ""};base64,${base64}`;
}

export function bundle({ path: page, files, charts }: PreviewRequest): string {
  if (/\.svg$/i.test(page)) {
    const style = "position:fixed;inset:0;margin:auto;max-width:95%;max-height:95%";
    return `<!doctype html><img alt="" style="${style}" src="${dataUrl(page, files.get(page) ?? "")}">`;
  }

  function inline(reference: string, from: string, above: string[] = []): string | undefined {
    const path = pathOf(reference, from);
    const bytes = path === undefined ? undefined : files.get(path);
    if (!path || !bytes || above.includes(path)) return undefined;
    if (path.endsWith(".css")) return dataUrl(path, linkStyles(textOf(bytes), path, [...above, path]));
    return dataUrl(path, /\.m?js$/.test(path) ? linkModules(textOf(bytes), path) : bytes);
  }

  function linkStyles(css: string, from: string, above?: string[]): string {
    return css.replace(CSS_REFERENCE, (whole, _quote, address, _importQuote, imported) => {
      const url = inline(address ?? imported, from, above);
      return url ? `url(${url})` : whole;
    });
  }

  /** Modules may import each other in a circle, so they go by name through an import map. */
  function linkModules(script: string, from: string): string {
    return script.replace(MODULE_REFERENCE, (whole, _quote, reference) => {
      const path = pathOf(reference, from);
      return path && files.has(path) ? JSON.stringify(ROOT + path) : whole;
    });
  }

  const parsed = new DOMParser().parseFromString(textOf(files.get(page)), "text/html");
  const [library, ...rest] = [...parsed.scripts].filter(({ src }) => charts && CHART_LIBRARY.test(src));
  for (const script of rest) script.remove();
  if (library) library.replaceWith(scriptOf({ src: dataUrl("charts.js", charts ?? "") }));

  for (const [selector, attribute] of [
    ["[src]", "src"],
    ["link[href], image[href]", "href"],
  ] as const) {
    for (const element of parsed.querySelectorAll(selector)) {
      const url = inline(element.getAttribute(attribute) ?? "", page);
      if (url) element.setAttribute(attribute, url);
    }
  }
  for (const style of parsed.querySelectorAll("style"))
    style.textContent = linkStyles(style.textContent, page);
  for (const element of parsed.querySelectorAll("[style]"))
    element.setAttribute("style", linkStyles(element.getAttribute("style") ?? "", page));
  for (const script of parsed.scripts) script.textContent = linkModules(script.textContent, page);

  const modules = [...files].filter(([path]) => /\.m?js$/.test(path));
  const imports = modules.map(([path, bytes]) => [
    ROOT + path,
    dataUrl(path, linkModules(textOf(bytes), path)),
  ]);
  const importMap = JSON.stringify({ imports: Object.fromEntries(imports) });
  if (imports.length) parsed.head.prepend(scriptOf({ type: "importmap", textContent: importMap }));
  return `<!doctype html>${parsed.documentElement.outerHTML}`;
}

const scriptOf = (fields: Partial<HTMLScriptElement>) =>
  Object.assign(document.createElement("script"), fields);
