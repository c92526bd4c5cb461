import type { Notify } from "../../shared/agent/events.ts";
import { isJsonObject } from "../../shared/json.ts";
import type { Config, Env } from "./config.ts";
import type { Flags } from "./flags.ts";
import { mergeSettings, overrides } from "./layers.ts";
import { resolvePaths } from "./paths.ts";
import { readLayers } from "./project.ts";
import { readSecrets, secretsPath } from "./secrets-file.ts";
import type { Settings } from "./settings.ts";
import type { AskTrust } from "./trust.ts";
import { expandVariables } from "./variables.ts";

export interface LoadOptions {
  env: Env;
  cwd: string;
  flags?: Flags;
  mcpServers?: Config["mcpServers"];
  notify: Notify;
  /** Without it, a project that has not been trusted stays untrusted. */
  askTrust?: AskTrust;
}

export async function loadConfig(options: LoadOptions): Promise<Config> {
  const { env, cwd, flags = {}, mcpServers, notify, askTrust } = options;
  const paths = resolvePaths({ env, cwd });
  const lastWord = overrides(env, flags);
  const { layers, project } = await readLayers({ ...paths, env, flags, notify, askTrust });
  const saved = readSecrets(paths.configHome);
  const secret: Config["secret"] = (name) => {
    const [fromEnv, fromFile] = [env[name]?.trim(), saved.get(name)];
    if (fromEnv) return { value: fromEnv, source: name };
    return fromFile ? { value: fromFile, source: secretsPath(paths.configHome) } : undefined;
  };
  return {
    ...paths,
    env,
    flags,
    mcpServers,
    project,
    secret,
    settings: withVariables(mergeSettings([...layers.map(({ settings }) => settings), lastWord]), secret),
    sourceOf: (name) => layers.findLast(({ settings }) => isSet(settings[name]))?.source,
  };
}

/** A section with nothing in it sets nothing. */
const isSet = (value: unknown) => (isJsonObject(value) ? Object.keys(value).length > 0 : value !== undefined);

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
