import { realpathSync } from "node:fs";
import type { Notify } from "../../shared/agent/events.ts";
import { isJsonObject } from "../../shared/json.ts";
import { ifExists } from "../system/files.ts";
import type { Config, Env, Paths } from "./config.ts";
import type { Flags } from "./flags.ts";
import { type Layer, mergeSettings, overrides, readAgentsSettings, readSettings } from "./layers.ts";
import { findPath, resolvePaths } from "./paths.ts";
import { readSecrets, secretsPath } from "./secrets-file.ts";
import type { Settings } from "./settings.ts";
import { type AskTrust, decideTrust, withoutTrust } from "./trust.ts";
import { expandVariables } from "./variables.ts";

export interface LoadOptions {
  env: Env;
  cwd: string;
  flags?: Flags;
  notify: Notify;
  /** Without it, a project that has not been trusted stays untrusted. */
  askTrust?: AskTrust;
}

export async function loadConfig({ env, cwd, flags = {}, notify, askTrust }: LoadOptions): Promise<Config> {
  const paths = resolvePaths({ env, cwd });
  const lastWord = overrides(env, flags);
  const { layers, trusted } = await readLayers({ ...paths, flags, notify, askTrust });
  const saved = readSecrets(paths.home);
  const secret: Config["secret"] = (name) => {
    const [fromEnv, fromFile] = [env[name]?.trim(), saved.get(name)];
    if (fromEnv) return { value: fromEnv, source: name };
    return fromFile ? { value: fromFile, source: secretsPath(paths.home) } : undefined;
  };
  return {
    ...paths,
    env,
    flags,
    trusted,
    secret,
    settings: withVariables(mergeSettings([...layers.map(({ settings }) => settings), lastWord]), secret),
    sourceOf: (name) => layers.findLast(({ settings }) => isSet(settings[name]))?.source,
  };
}

/** Home's files, then the project's, cut down to what its trust allows. */
async function readLayers(
  options: Paths & Pick<LoadOptions, "notify" | "askTrust"> & { flags: Flags },
): Promise<{ layers: Layer[]; trusted: boolean }> {
  const { cwd, home, userHome, flags, notify } = options;
  const homeAgentsFolder = findPath(userHome, ".agents");
  const homeAgents = readAgentsSettings(homeAgentsFolder);
  const homeLayers = present([homeAgents, readSettings(findPath(home, "settings.json"), notify)]);

  const agentsFolder = unlessSame(findPath(cwd, ".agents"), homeAgentsFolder);
  const ownFolder = unlessSame(findPath(cwd, ".polycode"), home);
  if (!agentsFolder && !ownFolder) return { layers: homeLayers, trusted: Boolean(flags.trustProject) };
  const projectAgents = readAgentsSettings(agentsFolder);
  const layers = present([
    projectAgents,
    readSettings(ownFolder && findPath(ownFolder, "settings.json"), notify),
  ]);

  const homeSettings = mergeSettings(homeLayers.map(({ settings }) => settings));
  const trusted = flags.trustProject || (await decideTrust({ layers, agentsFolder }, homeSettings, options));
  if (!trusted)
    for (const layer of layers) layer.settings = withoutTrust(layer.settings, homeSettings, flags);
  // The two .agents files merge shallowly, which lets a trusted workspace replace the home denylist.
  else if (projectAgents?.settings.shell?.deny) delete homeAgents?.settings.shell?.deny;
  return { layers: [...homeLayers, ...layers], trusted };
}

/** A section with nothing in it sets nothing. */
const isSet = (value: unknown) => (isJsonObject(value) ? Object.keys(value).length > 0 : value !== undefined);

function present(layers: (Layer | undefined)[]): Layer[] {
  return layers.filter((layer) => layer !== undefined);
}

/** When the working folder is the home folder, its files are the user's own and no project's. */
function unlessSame(projectPath: string | undefined, homePath: string | undefined): string | undefined {
  const real = (path: string | undefined) => path && ifExists(() => realpathSync.native(path));
  return projectPath && real(projectPath) !== real(homePath) ? projectPath : undefined;
}

/** Only addresses and keys may refer to variables, and only trusted files can set those. */
function withVariables(settings: Settings, secret: Config["secret"]): Settings {
  const fill = (text: string | undefined) => text && expandVariables(text, { secret });
  const { baseUrl, proxyUrl, webSearch } = settings;
  return {
    ...settings,
    baseUrl: fill(baseUrl),
    proxyUrl: fill(proxyUrl),
    webSearch: webSearch && { ...webSearch, apiKey: fill(webSearch.apiKey), url: fill(webSearch.url) },
  };
}
