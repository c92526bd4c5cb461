import ipaddr from "ipaddr.js";
import { base64url } from "jose";
import QuickLRU from "quick-lru";

type Address = ipaddr.IPv4 | ipaddr.IPv6;
export type AddressRange = [Address, number];

/** Providers commonly give one home a /56, which is 256 networks of the smallest size. */
const IPV6_PREFIX_BYTES = 56 / 8;

function parse(text = ""): Address | undefined {
  // Some load balancers add the port: 192.0.2.1:4711, [2001:db8::1]:4711.
  const bare = text.trim().replace(/^\[(.*)\](?::\d+)?$|^([\d.]+):\d+$/, "$1$2");
  return ipaddr.isValid(bare) ? ipaddr.process(bare) : undefined;
}

/**
 * The network that a request came from. Each trusted proxy vouches for the hop before it, so the
 * header is read from its end, and whatever a client wrote at its start is never reached.
 */
function clientNetwork(peer: string | undefined, forwardedFor: string, trusted: AddressRange[]): string {
  const isTrusted = (address: Address) =>
    trusted.some((range) => range[0].kind() === address.kind() && address.match(range));
  const hops = forwardedFor.split(",");
  let address = parse(peer);
  while (address && isTrusted(address)) {
    const before = parse(hops.pop());
    if (!before) break;
    address = before;
  }
  return address?.toByteArray().slice(0, IPV6_PREFIX_BYTES).join(".") ?? "unknown";
}

/** Names a client's network by a keyed hash. A plain hash of an IPv4 address could be reversed by trying them all. */
export async function addressNamer(secret: string, trusted: AddressRange[]) {
  const encoder = new TextEncoder();
  const algorithm = { name: "HMAC", hash: "SHA-256" };
  const key = await crypto.subtle.importKey("raw", encoder.encode(`address:${secret}`), algorithm, false, [
    "sign",
  ]);
  const names = new QuickLRU<string, string>({ maxSize: 10_000 });

  return async (peer: string | undefined, forwardedFor = ""): Promise<string> => {
    const hops = trusted.length > 0 ? forwardedFor.slice(-256) : "";
    const seen = `${peer} ${hops}`;
    const known = names.get(seen);
    if (known) return known;
    const digest = await crypto.subtle.sign("HMAC", key, encoder.encode(clientNetwork(peer, hops, trusted)));
    const name = base64url.encode(new Uint8Array(digest, 0, 12));
    names.set(seen, name);
    return name;
  };
}
