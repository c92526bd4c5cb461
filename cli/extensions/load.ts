import type { Notify } from "../../shared/agent/events.ts";
import type { Config } from "../config/config.ts";
import type { ExtensionHost, Extensions } from "./extensions.ts";
import { findLayout } from "./layout.ts";

export interface LoadOptions {
  config: Config;
  host: ExtensionHost;
  notify: Notify;
}

/** With nothing to load, this lists a few folders and imports no more code. */
export async function loadExtensions(options: LoadOptions): Promise<Extensions> {
  const { config, host } = options;
  const layout = findLayout(config);
  const assemble = async () => (await import("./assemble.ts")).assembleExtensions(layout, options);
  const { mcpServers, extraTools } = config.settings;
  if (layout.folders.length > 0 || layout.guides.length > 0 || mcpServers || extraTools || host.embed)
    return assemble();
  return {
    offer: () => ({ instructions: "", tools: [] }),
    expand: async (prompt) =>
      /@|^\s*\//.test(prompt) ? (await assemble()).expand(prompt) : { text: prompt, attachments: [] },
    commands: [],
    agents: [],
    skills: [],
    close: async () => {},
  };
}
