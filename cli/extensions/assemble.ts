import { AGENTS, agentsPart } from "./agents.ts";
import { readCollection } from "./collection.ts";
import { COMMANDS } from "./commands.ts";
import type { Extensions } from "./extensions.ts";
import { instructionsPart, readInstructions, readSystemPrompt } from "./instructions.ts";
import type { Layout } from "./layout.ts";
import type { LoadOptions } from "./load.ts";
import { permittedServers } from "./mcp/servers.ts";
import { MEMORIES, memoriesPart } from "./memories.ts";
import { expandPrompt } from "./mentions.ts";
import { offerer } from "./offer.ts";
import { sideToolsPart } from "./side-tools.ts";
import { SKILLS, skillsPart } from "./skills.ts";

export async function assembleExtensions(layout: Layout, options: LoadOptions): Promise<Extensions> {
  const { config, host, notify } = options;
  const instructions = await readInstructions(layout, options);
  const systemPrompt = await readSystemPrompt(layout, options);
  const skills = await readCollection(SKILLS, layout.folders, options);
  const memories = await readCollection(MEMORIES, layout.folders, options);
  const agents = await readCollection(AGENTS, layout.folders, options);
  const commands = await readCollection(COMMANDS, layout.folders, options);
  const servers = await permittedServers(layout.folders, options);
  const mcp =
    servers.size > 0 ? await (await import("./mcp/start.ts")).startServers(servers, options) : undefined;

  const wanted = [
    ...(config.settings.extraTools ?? []),
    ...agents.flatMap(({ listedTools = [] }) => listedTools),
  ];
  const parts = [
    instructions.length > 0 && instructionsPart(instructions),
    memories.length > 0 && memoriesPart(memories, host, notify),
    agents.length > 0 && agentsPart(agents),
    skillsPart(skills, config.cwd, host),
    mcp?.part,
    sideToolsPart(wanted, host),
  ].flatMap((part) => part || []);

  return {
    systemPrompt,
    offer: offerer(parts, notify),
    expand: (prompt) => expandPrompt(prompt, { agents, skills, commands, cwd: config.cwd, host, notify }),
    commands,
    agents,
    skills,
    close: async () => mcp?.close(),
  };
}
