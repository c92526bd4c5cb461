// A sandbox has no storage or cookies, and a page that touched them would stop there.
import type { Stores } from "./messages.ts";
import { report } from "./report.ts";

/** As in browsers. */
const MAX_CHARS = 5_000_000;

function storageOver(items: Map<string, string>, onChange: () => void): Storage {
  const methods: Storage = {
    get length() {
      return items.size;
    },
    key: (index) => [...items.keys()][index] ?? null,
    getItem: (key) => items.get(String(key)) ?? null,
    setItem(key, value) {
      let chars = String(value).length;
      for (const [name, text] of items) if (name !== String(key)) chars += name.length + text.length;
      if (chars > MAX_CHARS) throw new DOMException("The storage is full.", "QuotaExceededError");
      items.set(String(key), String(value));
      onChange();
    },
    removeItem(key) {
      items.delete(String(key));
      onChange();
    },
    clear() {
      items.clear();
      onChange();
    },
  };
  // Each item is a property too.
  return new Proxy(methods, {
    get: (_, key) => Reflect.get(methods, key) ?? items.get(String(key)),
    has: (_, key) => key in methods || items.has(String(key)),
    set(_, key, value) {
      methods.setItem(String(key), value);
      return true;
    },
    deleteProperty(_, key) {
      methods.removeItem(String(key));
      return true;
    },
    ownKeys: () => [...items.keys()],
    getOwnPropertyDescriptor: (_, key) =>
      items.has(String(key))
        ? { value: items.get(String(key)), writable: true, enumerable: true, configurable: true }
        : undefined,
  });
}

export function provideStorage(stores: Stores): void {
  let isDue = false;
  /** Once for all that a script stores in one go. */
  function onChange() {
    if (isDue) return;
    isDue = true;
    queueMicrotask(() => {
      isDue = false;
      report({ type: "stored", stores });
    });
  }

  for (const name of ["localStorage", "sessionStorage"] as const)
    Object.defineProperty(window, name, { value: storageOver(stores[name], onChange) });
  const cookies = storageOver(stores.cookie, onChange);
  Object.defineProperty(document, "cookie", {
    get: () => [...stores.cookie].map((pair) => pair.join("=")).join("; "),
    set(cookie: string) {
      const [, name = "", value = ""] = /^\s*([^=;]*)=?([^;]*)/.exec(cookie) ?? [];
      const expires = Date.parse(/;\s*expires=([^;]+)/i.exec(cookie)?.[1] ?? "");
      if (expires < Date.now() || /;\s*max-age=(0|-)/i.test(cookie)) cookies.removeItem(name);
      else cookies.setItem(name, value);
    },
  });
}
