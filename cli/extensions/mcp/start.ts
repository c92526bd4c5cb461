import type { CallToolResult, ContentBlock, Tool as RemoteTool } from "@modelcontextprotocol/sdk/types.js";
import type { Tool } from "../../../shared/agent/tool.ts";
import { messageOf } from "../../../shared/errors.ts";
import type { JsonObject } from "../../../shared/json.ts";
import type { LoadOptions } from "../extensions.ts";
import type { Part } from "../offer.ts";
import { Connection } from "./connection.ts";
import { mcpToolName } from "./names.ts";
import { mcpPart, type ServerTools } from "./on-demand.ts";
import type { ServerSettings } from "./servers.ts";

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

/** A server's tool as one of ours. That it only reads is the server's own claim, so it is asked about all the same. */
export function remoteTool(
  connection: Connection,
  { name, description, title, inputSchema }: RemoteTool,
): Tool {
  const { $schema, ...parameters } = inputSchema;
  return {
    name: mcpToolName(connection.name, name),
    description: description ?? title ?? name,
    parameters: { properties: {}, ...parameters } as JsonObject,
    prepare(input) {
      // The server checks the rest against its own schema.
      const missing = inputSchema.required?.filter((key) => input[key] === undefined) ?? [];
      if (missing.length > 0) throw new Error(`Missing or invalid: ${missing.join(", ")}.`);
      return {
        subject: JSON.stringify(input),
        effects: [{ type: "unknown" }],
        async run({ signal }) {
          const result = await connection.callTool(name, input, signal);
          return { text: textOf(result), isError: result.isError };
        },
      };
    },
  };
}

function textOf({ content, structuredContent }: CallToolResult): string {
  return (
    content.map(blockText).join("\n") ||
    (structuredContent ? JSON.stringify(structuredContent) : "(no output)")
  );
}

function blockText(block: ContentBlock): string {
  switch (block.type) {
    case "text":
      return block.text;
    case "resource_link":
      return `[${block.name}: ${block.uri}]`;
    case "resource":
      return "text" in block.resource
        ? block.resource.text
        : `[Binary data at ${block.resource.uri}, not shown]`;
    default:
      return `[${block.mimeType}, not shown]`;
  }
}
