import type { JsonObject } from "../../shared/json.ts";
import type { Flags } from "./flags.ts";
import type { Settings } from "./settings.ts";

export { PERMISSION_MODES, type PermissionMode } from "./settings.ts";

export type Env = Readonly<Record<string, string | undefined>>;

export interface Paths {
  /** The working folder, symlinks resolved. */
  cwd: string;
  /** The root of the repository that holds the working folder, or else that folder itself. */
  root: string;
  /** Holds the history and all other data: `POLYCODE_HOME`, `~/.polycode`, or a folder in `XDG_DATA_HOME`. */
  home: string;
  /** Holds settings, rules, trust and keys. It differs from `home` only under XDG. */
  configHome: string;
  /** Holds what can be rebuilt. */
  cacheHome: string;
  /** `~`. */
  userHome: string;
}

/** One folder of the project, with those of its files that can ask for trust. */
export interface ProjectFolder {
  path: string;
  /** Whether its files may loosen permissions, run programs or choose addresses. */
  trusted: boolean;
  agentsFolder?: string;
  settingsFile?: string;
  mcpFiles: string[];
  modelsFile?: string;
}

/** A key or an address, and where it was given. */
export interface Sourced {
  value: string;
  /** The variable or file that it came from, for the user. */
  source: string;
}

/** Everything that was read from outside. A session refreshes its own in place when its route changes. */
export interface Config extends Paths {
  env: Env;
  flags: Flags;
  /** The MCP servers that an editor has named. */
  mcpServers?: JsonObject;
  /**
   * Home, project, environment and flags, merged within the trust rule. The route's own variables and flags
   * (provider, model, addresses) are left to the route choice, which must say where each came from.
   */
  settings: Settings;
  /** From the root down to the working folder. */
  project: ProjectFolder[];
  /** The file that set a top-level setting. */
  sourceOf(setting: keyof Settings): string | undefined;
  /** A variable from the environment, or else from `secrets.env`. */
  secret(name: string): Sourced | undefined;
}
