import ipaddr from "ipaddr.js";
import { base64url } from "jose";
import QuickLRU from "quick-lru";

type Address = ipaddr.IPv4 | ipaddr.IPv6;
export type AddressRange = [Address, number];

/** Providers commonly give one home a /56, which is 256 networks of the smallest size. */
const IPV6_PREFIX_BYTES = 56 / 8;
const NEARBY = ["loopback", "private", "uniqueLocal"];

function parse(text = ""): Address | undefined {
  // Some load balancers add the port: 192.0.2.1:4711, [2001:db8::1]:4711.
  const bare = text.trim().replace(/^\[(.*)\](?::\d+)?$|^([\d.]+):\d+$/, "$1$2");
  return ipaddr.isValid(bare) ? ipaddr.process(bare) : undefined;
}

export const isLoopback = (host = ""): boolean =>
  /(^|\.)localhost$/.test(host) || parse(host)?.range() === "loopback";

/**
 * The client of a request. Each trusted proxy vouches for the hop before it, so the header is read from
 * its end, and whatever a client wrote at its start is never reached.
 */
function clientOf(peer: string | undefined, forwardedFor: string, trusted: AddressRange[]) {
  const isTrusted = (address: Address) =>
    trusted.some((range) => range[0].kind() === address.kind() && address.match(range));
  const hops = forwardedFor.split(",");
  let address = parse(peer);
  let before = parse(hops.pop());
  while (address && before && isTrusted(address)) [address, before] = [before, parse(hops.pop())];
  return {
    network: address?.toByteArray().slice(0, IPV6_PREFIX_BYTES).join(".") ?? "unknown",
    // A stranger can send the header too, but not from the operator's own network.
    isUntrustedFront: before !== undefined && NEARBY.includes(address?.range() ?? ""),
  };
}

/** Names a client's network by a keyed hash. A plain hash of an IPv4 address could be reversed by trying them all. */
export async function addressNamer(secret: string, trusted: AddressRange[], onUntrustedFront = () => {}) {
  const encoder = new TextEncoder();
  const algorithm = { name: "HMAC", hash: "SHA-256" };
  const key = await crypto.subtle.importKey("raw", encoder.encode(`address:${secret}`), algorithm, false, [
    "sign",
  ]);
  const clients = new QuickLRU<string, { name: string; isUntrustedFront: boolean }>({ maxSize: 10_000 });

  return async (peer: string | undefined, forwardedFor = ""): Promise<string> => {
    const hops = forwardedFor.slice(-256);
    const seen = `${peer} ${hops}`;
    let client = clients.get(seen);
    if (!client) {
      const { network, isUntrustedFront } = clientOf(peer, hops, trusted);
      const digest = await crypto.subtle.sign("HMAC", key, encoder.encode(network));
      client = { name: base64url.encode(new Uint8Array(digest, 0, 12)), isUntrustedFront };
      clients.set(seen, client);
    }
    if (client.isUntrustedFront) onUntrustedFront();
    return client.name;
  };
}
