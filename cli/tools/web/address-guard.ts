import ipaddr from "ipaddr.js";

const GLOBAL_IPV6 = ipaddr.IPv6.parseCIDR("2000::/3");

/** An allow-list, so that mapped, translated and tunnelled forms of a private address fail as well. */
function isPublic(address: string): boolean {
  if (!ipaddr.isValid(address)) return false;
  const parsed = ipaddr.parse(address);
  return parsed.range() === "unicast" && (parsed instanceof ipaddr.IPv4 || parsed.match(GLOBAL_IPV6));
}

/**
 * The addresses that a request for `url` may connect to. The name is looked up here and never again, so that a
 * second answer cannot differ from the one that was checked.
 */
export async function publicAddresses(
  url: URL,
  resolve: (name: string) => Promise<string[]>,
): Promise<string[]> {
  if (url.protocol !== "http:" && url.protocol !== "https:")
    throw new Error(`Only http and https addresses can be fetched, not ${url.protocol}`);
  if (url.username || url.password)
    throw new Error("An address with a user name or password cannot be fetched.");
  // The URL parser has already turned decimal, octal and hexadecimal spellings into the usual one.
  const host = url.hostname.replace(/^\[|\]$/g, "");
  const isLocalName = /(^|\.)localhost\.?$/.test(host);
  const addresses = isLocalName ? [] : ipaddr.isValid(host) ? [host] : await resolve(host);
  if (addresses.length === 0 || !addresses.every(isPublic))
    throw new Error(
      `Refused: ${url.hostname} is a local or private address. fetch_url reads only the public web.`,
    );
  return addresses;
}
