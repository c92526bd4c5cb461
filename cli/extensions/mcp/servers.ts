import type { Json } from "../../../shared/json.ts";
import { oneLine } from "../../../shared/terminal-text.ts";
import { isDisabled, readMcpFile } from "../../config/mcp-servers.ts";
import { findPath } from "../../config/paths.ts";
import type { LoadOptions } from "../extensions.ts";
import { orSkip, type Source } from "../sources.ts";

export interface ListedServer {
  name: string;
  /** Its entry, unchecked. */
  written: Json;
  file: Source;
  /** The way to the list that holds it, within that file. */
  keys: string[];
  /** Where its relative paths start. */
  folder: string;
  mayStart: boolean;
}

type Options = Pick<LoadOptions, "config" | "notify">;

/** Every entry of every file: the shared home file, the user's settings, each project folder's, then an editor's. */
export async function listedServers(options: Options): Promise<ListedServer[]> {
  const { flags, settings, cwd, configHome, userHome, project, mcpServers = {} } = options.config;
  const listed: ListedServer[] = [];
  async function add(path: string | undefined, scope: Source["scope"], folder: string, allowed?: boolean) {
    if (!path) return;
    const file = { path, scope };
    const { keys = [], servers = {} } = (await orSkip(file, options, () => readMcpFile(path))) ?? {};
    const mayStart = Boolean(allowed || flags.allowMcp);
    for (const [name, written] of Object.entries(servers))
      listed.push({ name, written, file, keys, folder, mayStart });
  }
  await add(findPath(userHome, ".agents", "mcp.json"), "home", cwd, settings.allowHomeMcp);
  await add(findPath(configHome, "settings.json"), "home", cwd, true);
  for (const { path, settingsFile, mcpFiles, trusted } of project)
    for (const file of [settingsFile, ...mcpFiles]) await add(file, "project", path, trusted);
  const file = { path: "the editor's settings", scope: "home" } as const;
  for (const [name, written] of Object.entries(mcpServers))
    listed.push({ name, written, file, keys: [], folder: cwd, mayStart: true });
  return listed;
}

/** Of those that may start, the last of each name, unless it is disabled. */
export function inForce(listed: readonly ListedServer[]): ListedServer[] {
  const byName = new Map(listed.filter(({ mayStart }) => mayStart).map((server) => [server.name, server]));
  return [...byName.values()].filter(({ written }) => !isDisabled(written));
}

/** Loading the configuration has already reported what an untrusted project asks for, so only home's are named. */
export async function permittedServers(options: Options): Promise<ListedServer[]> {
  const listed = await listedServers(options);
  const covered = new Set(listed.flatMap(({ name, mayStart }) => (mayStart ? name : [])));
  const waiting = listed
    .filter(({ name, file, written }) => file.scope === "home" && !covered.has(name) && !isDisabled(written))
    .map(({ name }) => name);
  if (waiting.length > 0 && options.config.settings.allowHomeMcp !== false)
    options.notify(
      "warning",
      `The MCP servers in ~/.agents/mcp.json (${oneLine(waiting.join(", "))}) were not started. ` +
        'Pass --allow-mcp, or set "allowHomeMcp" in settings.json.',
    );
  return inForce(listed);
}
