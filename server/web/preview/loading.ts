// Gives a running page the workspace's files, however its scripts ask for them, and reports what it cannot have.
import { pathOf } from "./addresses.ts";
import { LINKED_ATTRIBUTES, type Linker } from "./linker.ts";
import type { Showing } from "./messages.ts";
import { complain } from "./report.ts";

const complainOfMissing = (path: string) => complain(`${path} was not loaded: there is no such file.`);

function linkProperty({ prototype }: { prototype: Element }, name: string, linker: Linker): void {
  const { set, ...rest } = Object.getOwnPropertyDescriptor(prototype, name) ?? {};
  Object.defineProperty(prototype, name, {
    ...rest,
    set(this: Element, value: unknown) {
      set?.call(this, linker.attribute(this, name, String(value)));
    },
  });
}

/** An element starts to load as its address is set, even outside the document. */
function linkSetters(linker: Linker): void {
  for (const type of [HTMLImageElement, HTMLScriptElement, HTMLMediaElement, HTMLSourceElement])
    linkProperty(type, "src", linker);
  linkProperty(HTMLLinkElement, "href", linker);
  const { setAttribute } = Element.prototype;
  Element.prototype.setAttribute = function (name, value) {
    setAttribute.call(this, name, linker.attribute(this, name, String(value)));
  };
  window.Audio = new Proxy(Audio, {
    construct: (Real, [source]) => new Real(source && (linker.inline(String(source)) ?? source)),
  });
}

function linkRequests(linker: Linker, { path: page, files }: Showing): void {
  const realFetch = fetch;
  window.fetch = async (request, options) => {
    const address = request instanceof Request ? request.url : String(request);
    const path = pathOf(address, page);
    if (path === undefined || files.has(path)) return realFetch(linker.inline(address) ?? request, options);
    complainOfMissing(path);
    return new Response(null, { status: 404 });
  };
  XMLHttpRequest.prototype.open = new Proxy(XMLHttpRequest.prototype.open, {
    apply: (open, request, [method, address, ...rest]) =>
      Reflect.apply(open, request, [method, linker.inline(String(address)) ?? address, ...rest]),
  });
}

/** For `innerHTML`, `style` and the like. */
function linkMutations(linker: Linker): void {
  new MutationObserver((mutations) => {
    for (const { target, addedNodes } of mutations) {
      if (target instanceof Element) linker.link(target);
      for (const node of addedNodes)
        if (node instanceof Element)
          for (const element of [node, ...node.querySelectorAll("*")]) linker.link(element);
    }
  }).observe(document, { subtree: true, childList: true, attributeFilter: LINKED_ATTRIBUTES });
}

export function serveFiles(linker: Linker, showing: Showing): void {
  linkSetters(linker);
  linkRequests(linker, showing);
  linkMutations(linker);
  addEventListener("securitypolicyviolation", ({ blockedURI, effectiveDirective }) => {
    const path = /^https?:/.test(blockedURI) ? pathOf(blockedURI) : undefined;
    if (/^(frame|worker|object)-src$/.test(effectiveDirective))
      complain("An embedded frame or a worker was not loaded: a preview cannot have one.");
    else if (path === undefined)
      complain(`${blockedURI} was not loaded: a preview has only the workspace’s files.`);
    else if (!showing.files.has(path)) complainOfMissing(path);
  });
}
