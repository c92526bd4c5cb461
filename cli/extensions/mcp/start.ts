import { PromptSchema, ResourceSchema } from "@modelcontextprotocol/sdk/types.js";
import type { Attachment } from "../../../shared/agent/events.ts";
import { messageOf } from "../../../shared/errors.ts";
import { type Json, stringAt } from "../../../shared/json.ts";
import { oneLine } from "../../../shared/terminal-text.ts";
import type { Schema } from "../../config/setting.ts";
import { callable } from "../collection.ts";
import type { SlashCommand } from "../commands.ts";
import type { LoadOptions, Named } from "../extensions.ts";
import { Connection } from "./connection.ts";
import { readResource, remoteCommand, remoteTool, remoteToolSchema } from "./content.ts";
import type { ServerTools } from "./on-demand.ts";
import type { ListedServer } from "./servers.ts";

const MAX_SERVERS = 50;
const URI = /^[a-z][\w+.-]*:./i;

type Options = Pick<LoadOptions, "config" | "notify">;

export interface StartedServer extends ServerTools {
  commands: SlashCommand[];
  resources: Named[];
  /** Undefined when the mention is not of this server. */
  read(mention: string): Promise<Attachment | undefined>;
  close(): Promise<void>;
}

/** Starts the servers side by side. One that fails is reported, and the session goes on without it. */
export async function startServers(
  servers: readonly ListedServer[],
  options: Options,
): Promise<StartedServer[]> {
  const { notify } = options;
  if (servers.length > MAX_SERVERS)
    notify("warning", `Only the first ${MAX_SERVERS} of ${servers.length} MCP servers were started.`);
  const started = servers.slice(0, MAX_SERVERS).map((server) =>
    startServer(server, options).catch((error) => {
      notify("warning", `${messageOf(error).replace(/\.$/, "")}. Going on without it.`);
      return [];
    }),
  );
  return (await Promise.all(started)).flat();
}

export async function startServer(server: ListedServer, { config, notify }: Options): Promise<StartedServer> {
  const connection = new Connection(server, config);
  const label = `the MCP server ${oneLine(server.name)}`;

  async function listed<Entry extends { name: string }>(
    kind: "tools" | "prompts" | "resources",
    schema: Schema<Entry>,
  ) {
    const odd: string[] = [];
    const entries = (await connection.list(kind)).flatMap((entry) => {
      const result = schema.safeParse(entry);
      if (!result.success) odd.push(stringAt(entry as Json, "name") ?? "(unnamed)");
      return result.success ? [result.data] : [];
    });
    if (odd.length > 0)
      notify(
        "warning",
        `Skipped ${kind} of ${label} that break the protocol: ${oneLine(odd.join(", "), 200)}.`,
      );
    return [...new Map(entries.map((entry) => [entry.name, entry])).values()];
  }
  const withoutThem = (kind: string) => (error: unknown) => {
    notify("warning", `${messageOf(error).replace(/\.$/, "")}. Going on without its ${kind}.`);
    return [];
  };

  const tools = await listed("tools", remoteToolSchema).catch(async (error) => {
    await connection.close();
    throw error;
  });
  const [prompts, resources] = await Promise.all([
    listed("prompts", PromptSchema).catch(withoutThem("prompts")),
    listed("resources", ResourceSchema).catch(withoutThem("resources")),
  ]);
  const prefix = `${callable(server.name)}:`;
  return {
    name: server.name,
    tools: tools.flatMap((tool) =>
      tool.execution?.taskSupport === "required" ? [] : remoteTool(connection, tool),
    ),
    commands: prompts.map((prompt) => remoteCommand(connection, prompt)),
    resources: resources.map(({ uri, name, description }) => ({
      name: prefix + uri,
      description: description ?? name,
    })),
    async read(mention) {
      if (!mention.toLowerCase().startsWith(prefix.toLowerCase())) return undefined;
      const wanted = mention.slice(prefix.length);
      const uri = resources.find(({ name }) => name === wanted)?.uri ?? wanted;
      if (!URI.test(uri)) throw new Error(`${label} lists no resource of that name.`);
      return { name: prefix + uri, text: await readResource(connection, uri) };
    },
    close: () => connection.close(),
  };
}
