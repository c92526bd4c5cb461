import { lookup } from "node:dns/promises";
import { once } from "node:events";
import * as http from "node:http";
import * as https from "node:https";
import { isIP, isIPv6 } from "node:net";
import type { Env } from "../../config/config.ts";
import { explain } from "../../system/net/fetch.ts";
import { forwardProxyFor } from "../../system/net/forward-proxy.ts";

/** The two steps of a request, kept apart so that the guard can stand between them. */
export interface Network {
  resolve(name: string, signal: AbortSignal): Promise<string[]>;
  /** Connects to one of `addresses` and to nothing else. The name in `url` is only for Host and the certificate. */
  get(url: URL, addresses: string[], signal: AbortSignal): Promise<http.IncomingMessage>;
}

const HEADERS = {
  "user-agent": "Mozilla/5.0 (compatible; polycode)",
  accept: "text/markdown, text/html;q=0.9, */*;q=0.8",
  "accept-encoding": "gzip, br",
};

export function realNetwork(env: Env): Network {
  return {
    async resolve(name, signal) {
      signal.throwIfAborted();
      const found = lookup(name, { all: true }).catch((error) => {
        throw new Error(`Could not reach ${name}: ${explain(error)}`);
      });
      // A lookup cannot be cancelled, only left behind.
      await Promise.race([found, once(signal, "abort")]);
      signal.throwIfAborted();
      return (await found).map(({ address }) => address);
    },

    async get(url, addresses, signal) {
      const proxy = forwardProxyFor(url, env);
      const route = proxy
        ? { agent: await proxy.agent(signal), ...viaProxy(url, addresses) }
        : direct(addresses);
      const options = { ...route, headers: { ...HEADERS, host: url.host }, signal };
      return new Promise((resolve, reject) => {
        (url.protocol === "https:" ? https : http).get(url, options, resolve).on("error", (error) => {
          const through = proxy ? ` through ${proxy.name}` : "";
          reject(new Error(`Could not reach ${url.host}${through}: ${explain(error)}`));
        });
      });
    },
  };
}

/** With no agent, so that no connection made for another request is used again. */
function direct(addresses: string[]): http.RequestOptions & { autoSelectFamily: true } {
  const all = addresses.map((address) => ({ address, family: isIP(address) }));
  return { agent: false, autoSelectFamily: true, lookup: (_name, _options, answer) => answer(null, all) };
}

/** Gives the proxy the address, since it might resolve the name to another. */
function viaProxy(url: URL, addresses: string[]): http.RequestOptions {
  const address = addresses.find((address) => !isIPv6(address)) ?? addresses[0] ?? "";
  if (url.protocol === "https:") return { hostname: address };
  const pinned = new URL(url.origin + url.pathname + url.search);
  pinned.hostname = isIPv6(address) ? `[${address}]` : address;
  return { path: pinned.href };
}
