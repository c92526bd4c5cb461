// A preview may load nothing, so each reference to a workspace file is replaced by the file itself.
import { getMimeType } from "hono/utils/mime";
import { pictureFormat } from "../../../shared/files/picture.ts";
import { CHART_LIBRARY, pathOf } from "./addresses.ts";
import type { Showing } from "./messages.ts";

const MODULE_ROOT = "https://workspace.invalid/";
const CSS_REFERENCE = /url\(\s*(?:"([^"]+)"|'([^']+)'|([^"'()\s]+))\s*\)|(?<=@import\s*)["']([^"']+)["']/g;
const MODULE_REFERENCE = /(?<=\b(?:from|import)\s*\(?\s*)(["'])(\.{0,2}\/[^"'\n]+)\1/g;
const SOURCE_IN_SET = /(?<=^\s*|,\s*)[^\s,]+/g;

export const LINKED_ATTRIBUTES = ["src", "srcset", "poster", "href", "style"];

const textOf = (bytes?: Uint8Array) => new TextDecoder().decode(bytes);
const isScript = (path: string) => /\.m?js$/.test(path);

const scriptOf = (fields: Partial<HTMLScriptElement>) =>
  Object.assign(document.createElement("script"), fields);

function dataUrl(path: string, content: Uint8Array | string): string {
  const bytes = typeof content === "string" ? new TextEncoder().encode(content) : content;
  const base64 = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
  const type = pictureFormat(bytes)?.mediaType ?? getMimeType(path)?.replace(" ", "");
  return `data:${type ?? ""};base64,${base64}`;
}

export class Linker {
  readonly #urls = new Map<string, string>();

  constructor(private readonly showing: Showing) {}

  /** The page as one self-contained document. */
  markup(): string {
    const { path: page, files, charts } = this.showing;
    if (!/\.html?$/i.test(page)) {
      const bytes = files.get(page) ?? new Uint8Array();
      const style = "position:fixed;inset:0;margin:auto;max-width:95%;max-height:95%";
      return /\.svg$/i.test(page) || pictureFormat(bytes)
        ? `<!doctype html><img alt="" style="${style}" src="${dataUrl(page, bytes)}">`
        : `<!doctype html><plaintext style="white-space:pre-wrap">${textOf(bytes)}`;
    }
    const parsed = new DOMParser().parseFromString(textOf(files.get(page)), "text/html");
    const [library, ...rest] = [...parsed.scripts].filter(({ src }) => charts && CHART_LIBRARY.test(src));
    for (const script of rest) script.remove();
    library?.replaceWith(scriptOf({ src: dataUrl("charts.js", charts ?? "") }));
    for (const element of parsed.querySelectorAll("*")) this.link(element);
    for (const script of parsed.scripts) script.textContent = this.#linkModules(script.textContent, page);

    const imports = [...files.keys()].filter(isScript).map((path) => [MODULE_ROOT + path, this.#urlOf(path)]);
    const importMap = JSON.stringify({ imports: Object.fromEntries(imports) });
    if (imports.length) parsed.head.prepend(scriptOf({ type: "importmap", textContent: importMap }));
    return `<!doctype html>${parsed.documentElement.outerHTML}`;
  }

  link(element: Element): void {
    for (const name of LINKED_ATTRIBUTES) {
      const value = element.getAttribute(name) ?? "";
      const linked = this.attribute(element, name, value);
      if (linked !== value) element.setAttribute(name, linked);
    }
    if (element.localName !== "style") return;
    const css = this.#linkStyles(element.textContent, this.showing.path);
    if (css !== element.textContent) element.textContent = css;
  }

  /** What an attribute is to hold in place of `value`. */
  attribute({ localName }: Element, name: string, value: string): string {
    if (name === "style") return this.#linkStyles(value, this.showing.path);
    if (name === "srcset") return value.replace(SOURCE_IN_SET, (source) => this.inline(source) ?? source);
    const isLoaded = name === "href" ? /^(link|image)$/.test(localName) : LINKED_ATTRIBUTES.includes(name);
    return (isLoaded && localName !== "iframe" && this.inline(value)) || value;
  }

  /** Undefined when the reference is to no file of the workspace. */
  inline(reference: string, from = this.showing.path, above: string[] = []): string | undefined {
    const path = reference.startsWith("data:") ? undefined : pathOf(reference, from);
    return path === undefined || above.includes(path) ? undefined : this.#urlOf(path, above);
  }

  #urlOf(path: string, above: string[] = []): string | undefined {
    const bytes = this.showing.files.get(path);
    if (!bytes || this.#urls.has(path)) return this.#urls.get(path);
    let content: Uint8Array | string = bytes;
    if (path.endsWith(".css")) content = this.#linkStyles(textOf(bytes), path, [...above, path]);
    if (isScript(path)) content = this.#linkModules(textOf(bytes), path);
    return this.#urls.set(path, dataUrl(path, content)).get(path);
  }

  #linkStyles(css: string, from: string, above?: string[]): string {
    return css.replace(CSS_REFERENCE, (whole, double, single, bare, imported) => {
      const url = this.inline(double ?? single ?? bare ?? imported, from, above);
      return url ? `url(${url})` : whole;
    });
  }

  /** Modules may import each other in a circle, so they go by name through an import map. */
  #linkModules(script: string, from: string): string {
    return script.replace(MODULE_REFERENCE, (whole, _quote, reference) => {
      const path = pathOf(reference, from);
      return path && this.showing.files.has(path) ? JSON.stringify(MODULE_ROOT + path) : whole;
    });
  }
}
