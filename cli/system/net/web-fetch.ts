import type { Fetch } from "../../../shared/models/http.ts";

const WITHOUT_BODY = new Set([204, 205, 304]);

/** For libraries that need a real `Response`. Its classes take 20 ms to load, so a plain turn does without. */
export function asWebFetch(fetch: Fetch): typeof globalThis.fetch {
  return async (input, init) => {
    const request = new Request(input, init);
    const { status, headers, body } = await fetch(request.url, {
      method: request.method,
      headers: Object.fromEntries(request.headers),
      body: request.body ? await request.text() : undefined,
      signal: init?.signal ?? undefined,
      redirect: request.redirect === "follow" ? "follow" : "manual",
    });
    // Node's Response takes any async iterable, which the DOM's types do not know.
    const content = WITHOUT_BODY.has(status) ? null : (body as BodyInit | null);
    return new Response(content, { status, headers: [...headers] });
  };
}
