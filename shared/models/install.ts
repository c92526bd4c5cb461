// An install's life with a proxy: register on first use, renew when the token expires, register once more if it is unknown.

import { tryParseObject, valueAt } from "../json.ts";
import { PATHS, type Registration } from "../protocol/wire.ts";
import { failureOf } from "./failures.ts";
import { type Fetch, type HttpRequest, textOf } from "./http.ts";
import { ModelError } from "./model.ts";

/** Keeps one proxy's token: in a file for the CLI, in local storage for a browser. */
export interface InstallStore {
  token(): string | undefined;
  /** Keeps what `obtain` gives and resolves to its token, unless somebody else has replaced `stale` meanwhile. */
  replace(
    stale: string | undefined,
    obtain: () => Promise<Registration>,
    signal?: AbortSignal,
  ): Promise<string>;
}

export interface InstallOptions {
  /** With no slash at its end. */
  proxyUrl: string;
  fetch: Fetch;
  store: InstallStore;
  invite?: string;
  /** Names a token that the user supplied. It is renewed, but never swapped for a new install. */
  tokenSource?: string;
}

/** A `fetch` for the proxy that sends this install's token, getting one first if need be. */
export function installFetch({ proxyUrl, fetch, store, invite, tokenSource }: InstallOptions): Fetch {
  const withToken = (request: HttpRequest, token?: string): HttpRequest =>
    token ? { ...request, headers: { ...request.headers, authorization: `Bearer ${token}` } } : request;

  async function register(signal?: AbortSignal, expired?: string): Promise<Registration> {
    if (tokenSource && !expired)
      throw new ModelError("auth", `the token in ${tokenSource} is not valid here.`);
    const headers = { "content-type": "application/json" };
    const request = { method: "POST", headers, body: JSON.stringify({ invite }), signal };
    const response = await fetch(proxyUrl + PATHS.installs, withToken(request, expired));
    if (!response.ok && response.status !== 404 && response.status !== 405) throw await failureOf(response);
    const { install_id, token } = tryParseObject(await textOf(response)) ?? {};
    if (typeof install_id === "string" && typeof token === "string") return { install_id, token };
    throw new ModelError("bad_request", "it does not answer as a polycode proxy. Check the address.");
  }

  return async (url, request = {}) => {
    const { signal } = request;
    const stored = store.token();
    const token = stored ?? (await store.replace(undefined, () => register(signal), signal));
    const response = await fetch(url, withToken(request, token));
    if (response.status !== 401 || !stored) return response;
    const code = valueAt(tryParseObject(await textOf(response)), "error", "code");
    const expired = code === "token_expired" ? token : undefined;
    return fetch(
      url,
      withToken(request, await store.replace(token, () => register(signal, expired), signal)),
    );
  };
}
