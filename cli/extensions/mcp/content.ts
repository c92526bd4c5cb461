// A server's tools, prompts and resources, as polycode's tools, slash commands and mentions.
import { isDeepStrictEqual } from "node:util";
import {
  type CallToolResult,
  CallToolResultSchema,
  type ContentBlock,
  type Prompt,
  type ReadResourceResult,
} from "@modelcontextprotocol/sdk/types.js";
import * as z from "zod/mini";
import type { Tool } from "../../../shared/agent/tool.ts";
import { type JsonObject, tryParseJson } from "../../../shared/json.ts";
import { oneLine } from "../../../shared/terminal-text.ts";
import { callable } from "../collection.ts";
import { type SlashCommand, wordsOf } from "../commands.ts";
import type { Connection } from "./connection.ts";
import { mcpToolName } from "./names.ts";

const text = z.nullish(z.string());

/** Looser than the protocol, which wants `"type": "object"` in every schema. */
export const remoteToolSchema = z.object({
  name: z.string(),
  description: text,
  title: text,
  inputSchema: z.nullish(z.looseObject({})),
  execution: z.nullish(z.object({ taskSupport: text })),
});

/** That a tool only reads is the server's own claim, so it is asked about all the same. */
export function remoteTool(connection: Connection, tool: z.infer<typeof remoteToolSchema>): Tool {
  const { name, description, title, inputSchema } = tool;
  const { $schema, required, ...parameters } = (inputSchema ?? {}) as JsonObject;
  const needed = Array.isArray(required) ? required.map(String) : [];
  return {
    name: mcpToolName(connection.name, name),
    description: description ?? title ?? name,
    parameters: {
      properties: {},
      ...parameters,
      type: "object",
      ...(needed.length > 0 && { required: needed }),
    },
    prepare(input) {
      // The server checks the rest against its own schema.
      const missing = needed.filter((key) => input[key] === undefined);
      if (missing.length > 0) throw new Error(`Missing or invalid: ${missing.join(", ")}.`);
      const request = { method: "tools/call", params: { name, arguments: input } } as const;
      return {
        subject: JSON.stringify(input),
        effects: [{ type: "unknown" }],
        async run({ signal }) {
          const result = await connection.call(
            (client, options) => client.request(request, CallToolResultSchema, options),
            signal,
          );
          return { text: resultText(result), isError: result.isError };
        },
      };
    },
  };
}

/** Structured content follows the text, unless it only says the same again. */
function resultText({ content, structuredContent: data }: CallToolResult): string {
  const texts = content.map(blockText);
  const repeats = (text: string) =>
    isDeepStrictEqual(tryParseJson(text), data) || isDeepStrictEqual(Object.values(data ?? {}), [text]);
  return [...texts, ...(data && !texts.some(repeats) ? [JSON.stringify(data)] : [])].join("\n");
}

function blockText(block: ContentBlock): string {
  switch (block.type) {
    case "text":
      return block.text;
    case "resource_link":
      return `[${block.name}: ${block.uri}]`;
    case "resource":
      return resourceText(block.resource);
    default:
      return `[${block.mimeType}, not shown]`;
  }
}

function resourceText(resource: ReadResourceResult["contents"][number]): string {
  return "text" in resource ? resource.text : `[Binary data at ${resource.uri}, not shown]`;
}

export async function readResource(connection: Connection, uri: string): Promise<string> {
  const { contents } = await connection.call((client, options) => client.readResource({ uri }, options));
  return contents.map(resourceText).join("\n");
}

export function remoteCommand(connection: Connection, prompt: Prompt): SlashCommand {
  const name = callable(`${connection.name}:${prompt.name}`);
  const declared = prompt.arguments ?? [];
  const takes = declared.map((each) => (each.required ? `<${each.name}>` : `[${each.name}]`));
  return {
    name,
    description: oneLine([...takes, prompt.description ?? prompt.title ?? prompt.name].join(" "), 200),
    isRemote: true,
    async fill(typed) {
      const given = argumentsOf(
        typed,
        declared.map((each) => each.name),
      );
      if (declared.some((each) => each.required && given[each.name] === undefined))
        throw new Error(`Use /${name} ${oneLine(takes.join(" "), 200)}.`);
      const { messages } = await connection.call((client, options) =>
        client.getPrompt({ name: prompt.name, arguments: given }, options),
      );
      const texts = messages.map(
        ({ role, content }) => (role === "user" ? "" : "Assistant: ") + blockText(content),
      );
      return [...texts, ...(declared.length === 0 && typed ? [typed] : [])].join("\n\n");
    },
  };
}

/** `name=value` words go by name, and the others in order. The last argument takes all that is left. */
function argumentsOf(typed: string, names: readonly string[]): Record<string, string> {
  const given = new Map<string, string>();
  const unnamed = wordsOf(typed).filter((word) => {
    const name = names.find((each) => word.startsWith(`${each}=`));
    return !name || !given.set(name, word.slice(name.length + 1));
  });
  const open = names.filter((name) => !given.has(name));
  if (open.length === 0 && names.length > 0 && unnamed.length > 0)
    throw new Error('Put a value that has spaces in quotes: name="two words".');
  for (const [index, name] of open.slice(0, unnamed.length).entries())
    given.set(name, unnamed.slice(index, index === open.length - 1 ? undefined : index + 1).join(" "));
  return Object.fromEntries(given);
}
