// Which addresses belong to the public web.
import ipaddr from "ipaddr.js";

const GLOBAL_IPV6 = ipaddr.IPv6.parseCIDR("2000::/3");

/** An allow-list, so that mapped, translated and tunnelled forms of a private address fail as well. */
function isPublic(address: string): boolean {
  if (!ipaddr.isValid(address)) return false;
  const parsed = ipaddr.parse(address);
  return parsed.range() === "unicast" && (parsed instanceof ipaddr.IPv4 || parsed.match(GLOBAL_IPV6));
}

/** The URL parser has already turned decimal, octal and hexadecimal spellings into the usual one. */
const hostOf = (url: URL) => url.hostname.replace(/^\[|\]$/g, "");
const notPublic = (url: URL) =>
  `${url.hostname} is a local or private address. fetch_url reads only the public web.`;

/** Why a URL cannot be fetched, as far as that shows without a lookup, which would itself send the name out. */
export function refusalOf(url: URL): string | undefined {
  if (url.protocol !== "http:" && url.protocol !== "https:")
    return `Only http and https addresses can be fetched, not ${url.protocol}`;
  if (url.username || url.password) return "An address with a user name or password cannot be fetched.";
  const host = hostOf(url);
  const isLocal = ipaddr.isValid(host) ? !isPublic(host) : /(^|\.)localhost\.?$/.test(host);
  return isLocal ? notPublic(url) : undefined;
}

/**
 * The addresses that a request for `url` may connect to. The name is looked up here and never again, so that a
 * second answer cannot differ from the one that was checked.
 */
export async function publicAddresses(
  url: URL,
  resolve: (name: string) => Promise<string[]>,
): Promise<string[]> {
  const refusal = refusalOf(url);
  if (refusal) throw new Error(`Refused: ${refusal}`);
  const addresses = ipaddr.isValid(hostOf(url)) ? [hostOf(url)] : await resolve(hostOf(url));
  if (addresses.length === 0 || !addresses.every(isPublic)) throw new Error(`Refused: ${notPublic(url)}`);
  return addresses;
}
