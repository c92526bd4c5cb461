import { resolve } from "node:path";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import type { Config } from "../../config/config.ts";
import { type ServerSettings, serverSettings } from "../../config/mcp-servers.ts";
import { expandHome } from "../../config/paths.ts";
import { expandVariables } from "../../config/variables.ts";
import { asWebFetch, createFetch } from "../../system/net/fetch.ts";
import { commandEnv } from "../../system/process/command-env.ts";
import { ProcessTransport, type Program } from "./process-transport.ts";
import { savedLogin } from "./saved-logins.ts";
import type { ListedServer } from "./servers.ts";

const GOODBYE_MS = 1000;

export interface Remote extends Pick<ServerSettings, "oauth"> {
  url: URL;
  /** Unset, streamable HTTP is tried first. */
  protocol?: "http" | "sse";
  /** Adds the entry's headers for the server itself, and never for its authorisation server. */
  fetch: typeof fetch;
}

/** How to reach a server, with its variables filled in. Throws the reason why there is no way. */
export function addressOf({ written, folder }: ListedServer, config: Config): Program | Remote {
  const server = serverSettings(written);
  const places: Record<string, string> = { workspaceFolder: folder, userHome: config.userHome };
  const secret: Config["secret"] = (name) =>
    Object.hasOwn(places, name) ? { value: places[name] ?? "", source: name } : config.secret(name);
  function fill(text: string): string {
    const [asked] = /\$\{input:[^}]*\}/.exec(text) ?? [];
    if (asked) throw new Error(`only an editor can ask for ${asked}. Write \${NAME}, and set that variable`);
    return expandHome(expandVariables(text, { secret }), config.userHome);
  }
  const fillAll = (values: Record<string, string> = {}) =>
    Object.fromEntries(Object.entries(values).map(([name, value]) => [name, fill(value)]));

  const kind = server.transport?.toLowerCase() ?? (server.command ? "stdio" : "remote");
  if (!/^(stdio|local|remote|sse|(streamable[-_]?)?http)$/.test(kind))
    throw new Error(`its transport is ${kind}, and only stdio, streamable-http and sse are supported`);
  const isLocal = kind === "stdio" || kind === "local";
  if (isLocal && server.command)
    return {
      command: fill(server.command),
      args: (server.args ?? []).map(fill),
      cwd: resolve(folder, fill(server.cwd ?? ".")),
      env: { ...commandEnv(config.env), ...fillAll(server.env) },
    };
  if (isLocal || !server.url) throw new Error('it needs a "command" for stdio, or a "url" for HTTP');
  const address = fill(server.url);
  if (!/^https?:\/\//i.test(address) || !URL.canParse(address))
    throw new Error("its url is not an http(s) address");
  const url = new URL(address);
  const { clientId, clientSecret, callbackPort } = server.oauth ?? {};
  return {
    url,
    protocol: kind === "remote" ? undefined : kind === "sse" ? "sse" : "http",
    fetch: withHeaders(asWebFetch(createFetch(config.env)), url.origin, fillAll(server.headers)),
    oauth: {
      clientId: clientId && fill(clientId),
      clientSecret: clientSecret && fill(clientSecret),
      callbackPort,
    },
  };
}

function withHeaders(send: typeof fetch, origin: string, own: Record<string, string>): typeof fetch {
  return (input, init) => {
    if (new URL(String(input)).origin !== origin) return send(input, init);
    const headers = new Headers(init?.headers);
    for (const [name, value] of Object.entries(own)) headers.set(name, value);
    return send(input, { ...init, headers });
  };
}

export async function openTransport(address: Program | Remote, configHome: string): Promise<Transport> {
  if ("command" in address) return new ProcessTransport(address);
  const { url, fetch, protocol } = address;
  const authProvider = savedLogin(configHome, url);
  if (protocol === "sse") {
    const { SSEClientTransport } = await import("@modelcontextprotocol/sdk/client/sse.js");
    return new SSEClientTransport(url, { fetch, authProvider });
  }
  const { StreamableHTTPClientTransport } = await import(
    "@modelcontextprotocol/sdk/client/streamableHttp.js"
  );
  class PoliteTransport extends StreamableHTTPClientTransport {
    /** Lets the server free the session, but does not wait long for one that has stopped answering. */
    override async close(): Promise<void> {
      const giveUp = setTimeout(() => void super.close(), GOODBYE_MS);
      await this.terminateSession().catch(() => {});
      clearTimeout(giveUp);
      await super.close();
    }
  }
  return new PoliteTransport(url, { fetch, authProvider });
}
