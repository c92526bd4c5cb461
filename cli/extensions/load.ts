import { AGENTS, agentsPart, warnOfMissingTools } from "./agents.ts";
import { findNamed, readCollection } from "./collection.ts";
import { COMMANDS } from "./commands.ts";
import type { Extensions, LoadOptions } from "./extensions.ts";
import { nestedGuides, readGuides, readSystemPrompt } from "./guides.ts";
import { instructionsPart } from "./instructions.ts";
import { mcpPart } from "./mcp/on-demand.ts";
import { permittedServers } from "./mcp/servers.ts";
import { MEMORIES, memoriesPart } from "./memories.ts";
import { expandPrompt } from "./mentions.ts";
import { offerer } from "./offer.ts";
import { sideToolsPart } from "./side-tools.ts";
import { SKILLS, skillCommands, skillsPart } from "./skills.ts";
import { extensionFolders } from "./sources.ts";

export async function loadExtensions(options: LoadOptions): Promise<Extensions> {
  const { config, host, notify } = options;
  const folders = extensionFolders(config);
  const guides = await readGuides(folders, options);
  const systemPrompt = await readSystemPrompt(folders, options);
  const skills = await readCollection(SKILLS, folders, options);
  const memories = await readCollection(MEMORIES, folders, options);
  const agents = await readCollection(AGENTS, folders, options);
  const ownCommands = await readCollection(COMMANDS, folders, options);
  warnOfMissingTools(agents, options);
  const permitted = await permittedServers(options);
  const servers =
    permitted.length > 0 ? await (await import("./mcp/start.ts")).startServers(permitted, options) : [];

  const others = [...skillCommands(skills), ...servers.flatMap((server) => server.commands)];
  const commands = [...ownCommands, ...others.filter(({ name }) => !findNamed(ownCommands, name))];
  const wanted = [
    ...(config.settings.extraTools ?? []),
    ...agents.flatMap(({ listedTools = [] }) => listedTools),
  ];
  const parts = [
    guides.length > 0 && instructionsPart(guides),
    memories.length > 0 && memoriesPart(memories, host, notify),
    agents.length > 0 && agentsPart(agents),
    skillsPart(skills, config.cwd, host),
    servers.length > 0 && mcpPart(servers),
    sideToolsPart(wanted, host),
  ].flatMap((part) => part || []);
  const guidesFor = nestedGuides(options);
  const readResource = async (mention: string) =>
    (await Promise.all(servers.map((server) => server.read(mention)))).find(Boolean);

  return {
    systemPrompt,
    offer: offerer(parts, notify),
    expand: (prompt, findRoom = async () => Infinity) =>
      expandPrompt(prompt, {
        findRoom,
        agents,
        skills,
        commands,
        readResource,
        guidesFor,
        cwd: config.cwd,
        host,
        notify,
      }),
    guidesFor,
    commands,
    agents,
    skills,
    resources: servers.flatMap((server) => server.resources),
    close: async () => void (await Promise.all(servers.map((server) => server.close()))),
  };
}
