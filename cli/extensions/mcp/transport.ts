import { resolve } from "node:path";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import type { Config } from "../../config/config.ts";
import { expandHome } from "../../config/paths.ts";
import { expandVariables } from "../../config/variables.ts";
import { commandEnv } from "../../system/process/command-env.ts";
import { ProcessTransport } from "./process-transport.ts";
import type { ServerSettings } from "./servers.ts";

const GOODBYE_MS = 1000;

export async function openTransport(server: ServerSettings, config: Config): Promise<Transport> {
  const fill = (text: string) => expandHome(expandVariables(text, config), config.userHome);
  const fillAll = (values: Record<string, string> = {}) =>
    Object.fromEntries(Object.entries(values).map(([name, value]) => [name, fill(value)]));
  const kind = server.transport ?? server.type ?? (server.command ? "stdio" : "http");
  if (!/^(stdio|(streamable[-_]?)?http)$/i.test(kind))
    throw new Error(`its transport is ${kind}, and only stdio and streamable-http are supported`);
  const local = /stdio/i.test(kind);
  if (local && server.command)
    return new ProcessTransport({
      command: fill(server.command),
      args: (server.args ?? []).map(fill),
      cwd: resolve(config.cwd, fill(server.cwd ?? ".")),
      env: { ...commandEnv(config.env), ...fillAll(server.env) },
    });
  if (!local && server.url) return httpTransport(fill(server.url), fillAll(server.headers), config);
  throw new Error('it needs a "command" for stdio, or a "url" for streamable-http');
}

async function httpTransport(
  url: string,
  headers: Record<string, string>,
  { env }: Config,
): Promise<Transport> {
  if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) throw new Error("its url is not an http(s) address");
  const [{ StreamableHTTPClientTransport }, { createFetch }, { asWebFetch }] = await Promise.all([
    import("@modelcontextprotocol/sdk/client/streamableHttp.js"),
    import("../../system/net/fetch.ts"),
    import("../../system/net/web-fetch.ts"),
  ]);
  class PoliteTransport extends StreamableHTTPClientTransport {
    /** Lets the server free the session, but does not wait long for one that has stopped answering. */
    override async close(): Promise<void> {
      const giveUp = setTimeout(() => void super.close(), GOODBYE_MS);
      await this.terminateSession().catch(() => {});
      clearTimeout(giveUp);
      await super.close();
    }
  }
  return new PoliteTransport(new URL(url), { requestInit: { headers }, fetch: asWebFetch(createFetch(env)) });
}
