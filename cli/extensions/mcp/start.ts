import { messageOf } from "../../../shared/errors.ts";
import type { LoadOptions } from "../load.ts";
import type { Part } from "../offer.ts";
import { Connection } from "./connection.ts";
import { mcpPart, type ServerTools } from "./on-demand.ts";
import type { ServerSettings } from "./servers.ts";
import { remoteTool } from "./tools.ts";

const MAX_SERVERS = 50;

/** Starts the servers side by side. One that fails is reported, and the session goes on without it. */
export async function startServers(
  servers: ReadonlyMap<string, ServerSettings>,
  { config, notify }: LoadOptions,
): Promise<{ part: Part; close(): Promise<void> }> {
  if (servers.size > MAX_SERVERS)
    notify("warning", `Only the first ${MAX_SERVERS} of ${servers.size} MCP servers were started.`);
  const connections = [...servers]
    .slice(0, MAX_SERVERS)
    .map(([name, settings]) => new Connection(name, settings, config));

  async function toolsOf(connection: Connection): Promise<ServerTools> {
    try {
      const byName = new Map((await connection.listTools()).map((tool) => [tool.name, tool]));
      return {
        name: connection.name,
        tools: [...byName.values()].map((tool) => remoteTool(connection, tool)),
      };
    } catch (error) {
      await connection.close();
      notify("warning", `${messageOf(error).replace(/\.$/, "")}. Going on without it.`);
      return { name: connection.name, tools: [] };
    }
  }

  return {
    part: mcpPart(await Promise.all(connections.map(toolsOf))),
    async close() {
      await Promise.all(connections.map((connection) => connection.close()));
    },
  };
}
