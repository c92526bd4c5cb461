// Links and forms. The frame goes to the workspace's other pages, and the playground offers the user the rest.
import { addressOf, pathOf, servedFor } from "./addresses.ts";
import type { Linker } from "./linker.ts";
import type { Showing } from "./messages.ts";
import { complain, report } from "./report.ts";

export function handleLeaving(linker: Linker, { path: page, files }: Showing): void {
  function go(reference: string): void {
    const path = pathOf(reference, page);
    const served = path && servedFor(path, files);
    const { href, search, hash } = new URL(reference, location.href);
    if (reference.startsWith("#")) location.href = reference;
    else if (served) location.href = addressOf(served) + search + hash;
    else if (path) complain(`A link leads to ${path}, which does not exist.`);
    else if (/^(https?|mailto|tel):/.test(href)) report({ type: "link", url: href });
    else complain(`A preview cannot open ${href}.`);
  }

  async function offer(href: string, name: string): Promise<void> {
    const blob = await (await fetch(linker.inline(href) ?? href)).blob();
    report({ type: "download", name: name || (pathOf(href, page) ?? "download"), blob });
  }

  function follow(event: Event): void {
    const link = event
      .composedPath()
      .find((node) => node instanceof Element && node.matches(":is(a, area)[href]"));
    const href = link instanceof Element && link.getAttribute("href")?.trim();
    if (!href || event.defaultPrevented || /^javascript:/i.test(href)) return;
    event.preventDefault();
    const name = link.getAttribute("download");
    if (name === null || /^https?:/i.test(href)) go(href);
    else void offer(href, name);
  }

  addEventListener("click", follow);
  // Scripts offer a download by clicking a link that is in no document, from which no event reaches the window.
  HTMLAnchorElement.prototype.click = function () {
    if (!this.isConnected) this.addEventListener("click", follow, { once: true });
    HTMLElement.prototype.click.call(this);
  };
  window.open = (address = "about:blank") => {
    go(String(address));
    return null;
  };

  addEventListener("submit", (event) => {
    const form = event.target;
    if (event.defaultPrevented || !(form instanceof HTMLFormElement)) return;
    const method = (
      event.submitter?.getAttribute("formmethod") ?? form.getAttribute("method")
    )?.toLowerCase();
    if (method === "dialog") return;
    event.preventDefault();
    const action = form.getAttribute("action") ?? "";
    const path = pathOf(action, page);
    const fields = [...new FormData(form, event.submitter)].map(([name, value]) => [name, String(value)]);
    if (!path || !servedFor(path, files))
      complain("The form was not sent: a preview has no server behind it.");
    else go(method === "post" ? action : `${action.replace(/[?#].*/, "")}?${new URLSearchParams(fields)}`);
  });
  addEventListener("beforeunload", () =>
    report({ type: "leaving", byUser: navigator.userActivation.isActive }),
  );
}
