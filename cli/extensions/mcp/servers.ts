import * as z from "zod/mini";
import { oneLine } from "../../../shared/terminal-text.ts";
import { readJsonFile } from "../../config/json-file.ts";
import { mcpServerSchema } from "../../config/settings-schema.ts";
import type { LoadOptions } from "../extensions.ts";
import { child, orSkip, type Source } from "../sources.ts";

export type ServerSettings = z.infer<typeof mcpServerSchema>;

/** The servers that may start, by name: those of `~/.agents/mcp.json`, then the settings', then the project's. */
export async function permittedServers(
  folders: readonly Source[],
  options: Pick<LoadOptions, "config" | "notify">,
): Promise<Map<string, ServerSettings>> {
  const { flags, settings, trusted } = options.config;
  const listedIn = async (scope: Source["scope"]) => {
    const folder = folders.find((each) => each.scope === scope);
    const file = folder && child(folder, "mcp.json");
    if (!file) return [];
    const schema = z.object({ mcpServers: z.record(z.string(), mcpServerSchema) });
    return Object.entries(
      (await orSkip(file, options, () => readJsonFile(file.path, schema)))?.mcpServers ?? {},
    );
  };

  const home = await listedIn("home");
  const homeAllowed = flags.allowMcp || settings.allowHomeMcp;
  // Loading the configuration has already dropped, and reported, what an untrusted project asks for.
  const servers = new Map([
    ...(homeAllowed ? home : []),
    ...Object.entries(settings.mcpServers ?? {}),
    ...(flags.allowMcp || trusted ? await listedIn("project") : []),
  ]);
  const waiting = home
    .filter(([name, { disabled }]) => !disabled && !servers.has(name))
    .map(([name]) => name);
  if (waiting.length > 0 && settings.allowHomeMcp !== false)
    options.notify(
      "warning",
      `The MCP servers in ~/.agents/mcp.json (${oneLine(waiting.join(", "))}) were not started. ` +
        'Pass --allow-mcp, or set "allowHomeMcp" in settings.json.',
    );
  return new Map([...servers].filter(([, { disabled }]) => !disabled));
}
