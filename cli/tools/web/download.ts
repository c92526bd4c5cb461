import { lookup } from "node:dns/promises";
import { once } from "node:events";
import type * as http from "node:http";
import { isIP, isIPv6 } from "node:net";
import { pipeline, type Readable, type Transform } from "node:stream";
import { createBrotliDecompress, createUnzip } from "node:zlib";
import type { Env } from "../../config/config.ts";
import { publicAddresses } from "../../safety/addresses.ts";
import { explain, followRedirects, send } from "../../system/net/fetch.ts";
import { forwardProxyFor } from "../../system/net/forward-proxy.ts";

const MAX_REDIRECTS = 5;
const DECOMPRESSORS = new Map<string, () => Transform>([
  ["gzip", createUnzip],
  ["deflate", createUnzip],
  ["br", createBrotliDecompress],
]);

/** Follows redirects to the final response, checking the address of every hop. */
export function follow(start: URL, network: Network, signal: AbortSignal) {
  return followRedirects(start, MAX_REDIRECTS, async (url) =>
    network.get(url, await publicAddresses(url, (name) => network.resolve(name, signal)), signal),
  );
}

export function decompressed(response: http.IncomingMessage): Readable {
  const decompressor = DECOMPRESSORS.get(response.headers["content-encoding"]?.toLowerCase() ?? "");
  // A failure reaches whoever reads the stream.
  return decompressor ? pipeline(response, decompressor(), () => {}) : response;
}

/** Reads no further than `maxBytes`. `whole` says whether that was all. */
export async function readAtMost(
  body: AsyncIterable<Uint8Array>,
  maxBytes: number,
): Promise<{ bytes: Buffer; whole: boolean }> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > maxBytes) break;
  }
  return { bytes: Buffer.concat(chunks, Math.min(size, maxBytes)), whole: size <= maxBytes };
}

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

    get(url, addresses, signal) {
      const proxy = forwardProxyFor(url, env);
      const route = proxy ? viaProxy(url, addresses) : direct(addresses);
      return send(url, { ...route, headers: { ...HEADERS, host: url.host }, signal }, proxy);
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
