import type { Agent } from "node:http";
import { BlockList, isIP } from "node:net";
import { UsageError } from "../../../shared/errors.ts";
import type { Env } from "../../config/config.ts";

/** A network's own HTTP proxy, as named by HTTPS_PROXY or HTTP_PROXY. */
export interface ForwardProxy {
  /** The variable and the host, without any password. */
  name: string;
  agent(signal?: AbortSignal): Promise<Agent>;
}

const LOOPBACK = /^(localhost|.+\.localhost|127(\.\d+){3}|\[::1\])$/;

export function namesForwardProxy(env: Env): boolean {
  return Object.keys(env).some((name) => /^https?_proxy$/i.test(name) && env[name]);
}

/** Undefined when `url` is to be reached directly, as this machine always is. */
export function forwardProxyFor(url: URL, env: Env): ForwardProxy | undefined {
  const secure = url.protocol === "https:";
  const name = secure ? "https_proxy" : "http_proxy";
  const variable = [name, name.toUpperCase()].find((spelling) => env[spelling]?.trim());
  if (!variable || LOOPBACK.test(url.hostname)) return undefined;
  const exemptions = (env.no_proxy || env.NO_PROXY || "").toLowerCase().split(/[\s,]+/);
  if (exemptions.some((entry) => entry && exempts(entry, url))) return undefined;

  const value = env[variable]?.trim() ?? "";
  const address = value.includes("://") ? value : `http://${value}`;
  if (!/^https?:/i.test(address) || !URL.canParse(address))
    throw new UsageError(`${variable} must be an address such as http://proxy.example:3128.`);
  return {
    name: `${variable} (${new URL(address).host})`,
    async agent(signal) {
      const { HttpProxyAgent, HttpsProxyAgent } = await import("./proxy-agents.ts");
      return secure ? new HttpsProxyAgent(address, { signal }) : new HttpProxyAgent(address, { signal });
    },
  };
}

/** An entry is `*`, a domain with all below it, an address or a CIDR range. All but a range may have a port. */
function exempts(entry: string, url: URL): boolean {
  if (entry === "*") return true;
  const host = url.hostname.replace(/^\[|\]$/g, "");
  if (entry.includes("/")) return inRange(host, entry);
  if (isIP(entry)) return entry === host;
  const [, name, port] = /^\*?\.?\[?(.*?)\]?(?::(\d+))?$/.exec(entry) ?? [];
  if (port && port !== (url.port || (url.protocol === "https:" ? "443" : "80"))) return false;
  return host === name || host.endsWith(`.${name}`);
}

function inRange(host: string, range: string): boolean {
  const [network = "", bits = ""] = range.split("/");
  const family = isIP(network) === 4 ? "ipv4" : "ipv6";
  if (!isIP(network) || !/^\d+$/.test(bits) || Number(bits) > (family === "ipv4" ? 32 : 128)) return false;
  const list = new BlockList();
  list.addSubnet(network, Number(bits), family);
  return list.check(host, family);
}
