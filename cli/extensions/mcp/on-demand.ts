import * as z from "zod/mini";
import { shorten } from "../../../shared/agent/prompt/cut.ts";
import { defineTool, type Tool } from "../../../shared/agent/tool.ts";
import type { JsonObject } from "../../../shared/json.ts";
import { toolsTokens } from "../../../shared/models/tokens.ts";
import { oneLine } from "../../../shared/terminal-text.ts";
import { findNamed } from "../collection.ts";
import type { Part } from "../offer.ts";
import { rankByWords } from "../ranking.ts";

/** Providers refuse a request with more than 128 tools. This leaves room for the built-in ones. */
const MAX_DIRECT_TOOLS = 100;
const SCHEMAS_SHOWN = 3;
const NAMES_SHOWN = 10;
const DESCRIPTION_TOKENS = 150;
const SERVER_NAMES_TOKENS = 100;

export interface ServerTools {
  name: string;
  tools: Tool[];
}

/** Offers whole servers, the smallest first, for as long as they fit. The others' tools are found on demand. */
export function mcpPart(all: readonly ServerTools[]): Part {
  return (tokens, allows) => {
    const servers = all
      .map(({ name, tools }) => ({ name, tools: tools.filter((tool) => allows(tool.name)) }))
      .filter(({ tools }) => tools.length > 0)
      .sort((a, b) => toolsTokens(a.tools) - toolsTokens(b.tools));
    for (let count = servers.length; ; count--) {
      const direct = toolsOf(servers.slice(0, count));
      const rest = servers.slice(count);
      const tools = rest.length > 0 ? [...direct, ...onDemandTools(rest)] : direct;
      if (count > 0 && (direct.length > MAX_DIRECT_TOOLS || toolsTokens(tools) > tokens)) continue;
      if (rest.length === 0) return { tools };
      return {
        tools,
        notice: `The MCP tools of ${summary(rest)} do not fit in a request. The model finds them on demand.`,
      };
    }
  };
}

function toolsOf(servers: readonly ServerTools[]): Tool[] {
  return servers.flatMap(({ tools }) => tools);
}

function summary(servers: readonly ServerTools[]): string {
  return servers.map(({ name, tools }) => `${oneLine(name, 40)} (${tools.length})`).join(", ");
}

function onDemandTools(servers: readonly ServerTools[]): Tool[] {
  const tools = toolsOf(servers);
  return [
    defineTool({
      name: "find_mcp_tools",
      description: `Search by keywords the tools of: ${shorten(summary(servers), SERVER_NAMES_TOKENS)}.`,
      effects: () => [],
      schema: z.object({ query: z.string() }),
      run: async ({ query }) => ({ text: await search(tools, query) }),
    }),
    defineTool({
      name: "call_mcp_tool",
      description: "Run a tool that find_mcp_tools gave.",
      // The tool that it names passes the guard itself, under its own name.
      effects: () => [],
      schema: z.object({ name: z.string(), arguments: z.optional(z.looseObject({})) }),
      async run({ name, arguments: input = {} }, context) {
        const tool = findNamed(tools, name);
        if (!tool) throw new Error(`There is no tool ${name}. ${await search(tools, name)}`);
        return context.callTool(tool, input as JsonObject);
      },
    }),
  ];
}

async function search(tools: readonly Tool[], query: string): Promise<string> {
  const exact = findNamed(tools, query);
  if (exact) return usage(exact, exact.description);
  const ranked = await rankByWords(tools, query);
  const names = (some: readonly Tool[]) => some.map(({ name }) => name).join("\n");
  if (ranked.length === 0) return `Nothing matches. Search for one of these names:\n${names(tools)}`;
  const others = ranked.slice(SCHEMAS_SHOWN, SCHEMAS_SHOWN + NAMES_SHOWN);
  return [
    "Run one with call_mcp_tool.",
    ...ranked
      .slice(0, SCHEMAS_SHOWN)
      .map((tool) => usage(tool, shorten(tool.description, DESCRIPTION_TOKENS))),
    ...(others.length > 0 ? [`Search for a name to see its arguments:\n${names(others)}`] : []),
  ].join("\n\n");
}

function usage({ name, parameters }: Tool, description: string): string {
  return `${name}: ${description}\narguments: ${JSON.stringify(parameters)}`;
}
