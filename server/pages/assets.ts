import { decodeBase64 } from "hono/utils/encode";
import { getMimeType } from "hono/utils/mime";
import type { RequestContext } from "../routes/context.ts";

const decoded = new Map<string, Uint8Array<ArrayBuffer>>();

/** Sends one of the built files, as it was compressed at build time. */
export async function sendAsset(c: RequestContext, name: string, policy: Record<string, string>) {
  const { ASSETS } = await import("./built.js");
  const asset = ASSETS.get(name);
  if (!asset) return c.notFound();

  const etag = `W/"${asset.version}"`;
  const headers = { ...policy, etag, vary: "accept-encoding", "content-type": getMimeType(name) ?? "" };
  if (c.req.header("if-none-match")?.includes(etag)) return new Response(null, { status: 304, headers });

  const gzip = decoded.get(name) ?? decodeBase64(asset.gzipBase64);
  decoded.set(name, gzip);
  if (!c.req.header("accept-encoding")?.includes("gzip"))
    return new Response(new Blob([gzip]).stream().pipeThrough(new DecompressionStream("gzip")), { headers });
  // Without `encodeBody`, Workers would compress it again.
  const init = { headers: { ...headers, "content-encoding": "gzip" }, encodeBody: "manual" };
  return new Response(gzip, init);
}
