import type { CallToolResult, ContentBlock, Tool as RemoteTool } from "@modelcontextprotocol/sdk/types.js";
import type { Tool } from "../../../shared/agent/tool.ts";
import type { JsonObject } from "../../../shared/json.ts";
import type { Connection } from "./connection.ts";
import { mcpToolName } from "./names.ts";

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
    access: "execute",
    prepare(input) {
      // The server checks the rest against its own schema.
      const missing = inputSchema.required?.filter((key) => input[key] === undefined) ?? [];
      if (missing.length > 0) throw new Error(`Missing or invalid: ${missing.join(", ")}.`);
      return {
        subject: JSON.stringify(input),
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
