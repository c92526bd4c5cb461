import * as z from "zod/mini";
import { defineTool, type Profile } from "../../shared/agent/tool.ts";
import { oneLine } from "../../shared/terminal-text.ts";
import { readJsonFile } from "../config/json-file.ts";
import { toolMeant } from "../config/tool-names.ts";
import { findNamed, type Kind } from "./collection.ts";
import type { LoadOptions, Named, ToolFilter } from "./extensions.ts";
import { mcpToolPrefix } from "./mcp/names.ts";
import type { Part } from "./offer.ts";
import { listingPart, suggest } from "./offer.ts";
import { child, confined } from "./sources.ts";

const names = z.optional(z.array(z.string()));
const configSchema = z.object({
  model: z.optional(z.string()),
  tools: names,
  allowed_tools: names,
  toolConfig: z.optional(
    z.object({ enabledBuiltinTools: names, disabledTools: names, disabledServers: names }),
  ),
  modelConfig: z.optional(z.record(z.string(), z.unknown())),
});
type AgentConfig = z.infer<typeof configSchema>;

export interface Agent extends Named {
  profile: Profile;
  /** The tools that its list names, if it has one. */
  listedTools?: string[];
}

export const AGENTS: Kind<Agent> = {
  folders: ["agents"],
  fileName: "agent.md",
  inClaude: true,
  read({ name, fields, body, folder }) {
    const connection = fields.word("connection-type") ?? "internal";
    if (connection.toLowerCase() !== "internal")
      throw new Error(`its connection-type is ${connection}, and only internal agents can be run`);
    if (!body) throw new Error("an agent needs a prompt below its front matter");
    const configFile = folder && child(folder, "config.json");
    const config: AgentConfig = readJsonFile(configFile && confined(configFile), configSchema) ?? {};
    const { enabledBuiltinTools, disabledTools = [], disabledServers = [] } = config.toolConfig ?? {};
    const listedTools =
      fields.list("tools") ??
      fields.list("allowed-tools")?.flatMap((names) => names.split(/ (?![^(]{0,200}\))/)) ??
      config.tools ??
      config.allowed_tools ??
      enabledBuiltinTools?.concat("mcp__*");
    const listed = matcher(listedTools ?? ["*"]);
    const disabled = matcher([
      ...(fields.list("disallowed-tools") ?? []),
      ...disabledTools,
      ...disabledServers.map((server) => `${mcpToolPrefix(server)}*`),
    ]);
    const model = fields.word("model") ?? config.model ?? modelOf(config);
    return {
      name,
      description: fields.text("description") ?? fields.text("name") ?? name,
      listedTools,
      profile: {
        name,
        systemPrompt: body,
        model: model === "inherit" ? undefined : model,
        allows: (tool) => listed(tool) && !disabled(tool),
      },
    };
  },
};

/** The protocol has a key for each provider, such as `mcpToolsOpenaiModel`. */
function modelOf({ modelConfig = {} }: AgentConfig): string | undefined {
  const key = `mcpTools${modelConfig.mcpToolsProviderId}Model`.toLowerCase();
  const model =
    Object.entries(modelConfig).find(([name]) => name.toLowerCase() === key)?.[1] ?? modelConfig.model;
  return typeof model === "string" ? model : undefined;
}

/** `Bash(git:*)` lists the tool. Which of its calls may run is for permission rules to say. */
const toolListed = (written: string) => toolMeant(written.replace(/\(.*/s, ""));

/** One line for all agents, since a collection repeats the same few names. */
export function warnOfMissingTools(agents: readonly Agent[], { host, notify }: LoadOptions): void {
  const isMissing = (written: string) => !host.hasTool(toolListed(written));
  const lacking = agents.filter(({ listedTools }) => listedTools?.some(isMissing));
  if (lacking.length === 0) return;
  const tools = new Set(lacking.flatMap(({ listedTools = [] }) => listedTools.filter(isMissing)));
  const [who, what] = [lacking.map(({ name }) => name), [...tools]].map((names) =>
    oneLine(names.join(", "), 200),
  );
  notify("warning", `There is no tool like ${what}, so these sub-agents work without: ${who}.`);
}

/** Matches a name, an alias, or a prefix that ends in `*`. */
function matcher(list: readonly string[]): ToolFilter {
  const patterns = list.map(toolListed);
  return (tool) =>
    patterns.some((pattern) =>
      pattern.endsWith("*")
        ? tool.toLowerCase().startsWith(pattern.slice(0, -1))
        : tool.toLowerCase() === pattern,
    );
}

export function agentsPart(agents: readonly Agent[]): Part {
  const tool = defineTool({
    name: "delegate",
    description: "Give a task to a sub-agent, which sees nothing else, and get its answer. Agents:",
    effects: () => [],
    schema: z.object({ agent: z.string(), task: z.string() }),
    subject: ({ agent, task }) => `@${agent} ${task}`,
    async run({ agent: name, task }, context) {
      const agent = findNamed(agents, name);
      if (!agent) return { text: await suggest(agents, name) };
      return { text: await context.delegate(agent.profile, task) };
    },
  });
  return listingPart(tool, agents, "sub-agents");
}
