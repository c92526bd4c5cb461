import type { IncomingMessage } from "node:http";
import { pipeline, type Readable, type Transform } from "node:stream";
import { createBrotliDecompress, createUnzip } from "node:zlib";
import { publicAddresses } from "./address-guard.ts";
import type { Network } from "./network.ts";

const MAX_REDIRECTS = 5;
const REDIRECTS = new Set([301, 302, 303, 307, 308]);
const DECOMPRESSORS = new Map<string, () => Transform>([
  ["gzip", createUnzip],
  ["deflate", createUnzip],
  ["br", createBrotliDecompress],
]);

/** Follows redirects to the final response, checking the address of every hop. */
export async function follow(
  start: URL,
  network: Network,
  signal: AbortSignal,
): Promise<{ url: URL; response: IncomingMessage }> {
  let url = start;
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const addresses = await publicAddresses(url, (name) => network.resolve(name, signal));
    const response = await network.get(url, addresses, signal);
    const { location } = response.headers;
    if (!location || !REDIRECTS.has(response.statusCode ?? 0)) return { url, response };
    response.destroy();
    url = new URL(location, url);
  }
  throw new Error(`The address redirects more than ${MAX_REDIRECTS} times.`);
}

export function decompressed(response: IncomingMessage): Readable {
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
