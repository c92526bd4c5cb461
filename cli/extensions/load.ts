import { AGENTS, agentsPart } from "./agents.ts";
import { readCollection } from "./collection.ts";
import { COMMANDS } from "./commands.ts";
import type { Extensions, LoadOptions } from "./extensions.ts";
import { instructionsPart, readInstructions, readSystemPrompt } from "./instructions.ts";
import { permittedServers } from "./mcp/servers.ts";
import { MEMORIES, memoriesPart } from "./memories.ts";
import { expandPrompt } from "./mentions.ts";
import { offerer } from "./offer.ts";
import { sideToolsPart } from "./side-tools.ts";
import { SKILLS, skillsPart } from "./skills.ts";
import { findSources } from "./sources.ts";

export async function loadExtensions(options: LoadOptions): Promise<Extensions> {
  const { config, host, notify } = options;
  const sources = findSources(config);
  const instructions = await readInstructions(sources, options);
  const systemPrompt = await readSystemPrompt(sources, options);
  const skills = await readCollection(SKILLS, sources.folders, options);
  const memories = await readCollection(MEMORIES, sources.folders, options);
  const agents = await readCollection(AGENTS, sources.folders, options);
  const commands = await readCollection(COMMANDS, sources.folders, options);
  const servers = await permittedServers(sources.folders, options);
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
