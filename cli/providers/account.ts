// Saving a key or a proxy, and asking after them: for the commands, the first-run menu, the REPL and the doctor.
import type { Notify } from "../../shared/agent/events.ts";
import { UsageError } from "../../shared/errors.ts";
import { stringAt } from "../../shared/json.ts";
import { type Endpoint, requestJson } from "../../shared/models/endpoint.ts";
import { fetchQuota } from "../../shared/models/hosted.ts";
import type { Fetch } from "../../shared/models/http.ts";
import { STATE_IN_WORDS } from "../../shared/protocol/status.ts";
import { PATHS, type Quota } from "../../shared/protocol/wire.ts";
import type { Config } from "../config/config.ts";
import { saveSetting } from "../config/json-file.ts";
import { readSecrets, removeSecrets, saveSecret, secretsPath } from "../config/secrets-file.ts";
import { createFetch } from "../system/net/fetch.ts";
import { connect } from "./choose-route.ts";
import { connectToProxy } from "./hosted.ts";
import { readPresets } from "./presets.ts";
import type { Selection } from "./provider.ts";
import { findProvider, PROVIDERS, providerOfKey } from "./registry.ts";
import { LOGIN_VARIABLE, ownerOfKey, select, selectIfSetUp } from "./selection.ts";
import { PATIENCE_MS } from "./server.ts";

export const MAX_KEY_LENGTH = 1_000;
export const LOGIN_NAMES = PROVIDERS.filter(({ key, keyless }) => key || keyless).map(({ name }) => name);

export interface SavedLogin {
  provider: string;
  /** Absent for a provider that needs no key. */
  key?: { variable: string; value: string };
  /** What was saved, for the user. */
  report: string;
}

/**
 * Saves a key in `secrets.env`, and sends nothing anywhere. `ask` gets each value, which may be a `NAME=value` line.
 * The provider is `name`, or else the one that the line's name or the key's shape shows.
 */
export async function logIn(
  config: Config,
  ask: (what: string) => Promise<string>,
  name?: string,
): Promise<SavedLogin> {
  const { configHome } = config;
  const named = findProvider(name);
  if (named?.keyless) {
    saveSecret(configHome, LOGIN_VARIABLE, named.name);
    return { provider: named.name, report: `Saved ${named.name} as your provider. It needs no key.` };
  }
  const { variable, value } = readPasted(await ask(named ? `your ${named.name} key` : "the key"));
  if (!value) throw new UsageError("No key was given.");
  // Other services' keys look like DeepSeek's, so an address that is set for `openai` decides.
  const shaped = providerOfKey(value)?.name === "deepseek" ? ownerOfKey(value, config) : providerOfKey(value);
  const provider = named ?? PROVIDERS.find(({ key }) => variable && key?.variable === variable) ?? shaped;
  if (!provider?.key || value.length > MAX_KEY_LENGTH)
    throw new UsageError(
      `That is not a key that shows whose it is. Name its provider, as in "polycode login mistral", or paste it as MISTRAL_API_KEY=key. The providers are ${LOGIN_NAMES.join(", ")}. For another service, use --base-url with --api-key, or a preset.`,
    );
  const { alsoNeeds } = provider.key;
  if (alsoNeeds && !config.secret(alsoNeeds)) {
    const { value: other } = readPasted(await ask(`your ${alsoNeeds}`));
    if (!other)
      throw new UsageError(`${provider.name} also needs ${alsoNeeds}. Give it on the line after the key.`);
    saveSecret(configHome, alsoNeeds, other);
  }
  saveSecret(configHome, provider.key.variable, value);
  if (provider.yields) saveSecret(configHome, LOGIN_VARIABLE, provider.name);
  const report = `Saved your ${provider.name} key in ${secretsPath(configHome)}.`;
  return { provider: provider.name, key: { variable: provider.key.variable, value }, report };
}

function readPasted(pasted: string): { variable?: string; value: string } {
  const [, variable, value = ""] = /^(?:(?:export\s+)?([A-Z_]+)\s*=\s*)?(.*)$/s.exec(pasted.trim()) ?? [];
  return { variable, value: value.replace(/^(["'])(.*)\1$/, "$2") };
}

/** Removes what `logIn` saved, for one provider or for all, and returns the variables that were there. */
export function logOut(configHome: string, name?: string): string[] {
  const variables = PROVIDERS.flatMap((provider) =>
    provider.key && (!name || provider.name === name) ? provider.key.variable : [],
  );
  const wasLast = !name || readSecrets(configHome).get(LOGIN_VARIABLE) === name;
  return removeSecrets(configHome, wasLast ? [...variables, LOGIN_VARIABLE] : variables);
}

/** Registers with the proxy, and saves its address only if that works. */
export async function saveProxy(
  config: Config,
  url: string,
  invite?: string,
): Promise<{ url: string; quota: Quota }> {
  const { endpoint } = connectToProxy({ value: url, source: "--proxy" }, config, { invite });
  const quota = await quotaAt(endpoint, new AbortController().signal);
  saveSetting(config.configHome, ["proxyUrl"], endpoint.baseUrl);
  return { url: endpoint.baseUrl, quota };
}

export async function currentSelection(
  config: Config,
  notify: Notify = () => {},
): Promise<Selection | undefined> {
  return select(config, await readPresets(config, notify));
}

/** Where prompts go now, and why, or else what stands in the way. */
export async function describeRoute(config: Config): Promise<string> {
  try {
    const selection = await currentSelection(config);
    if (selection) return `Route: ${selection.provider}, from ${selection.source}.`;
    return "No key or proxy is set. Run polycode login, polycode login --proxy URL, or polycode --local.";
  } catch (error) {
    if (error instanceof UsageError) return error.message;
    throw error;
  }
}

/** Undefined when the route in use is not a proxy, which is then not contacted. */
export async function readQuota(
  config: Config,
  signal = new AbortController().signal,
): Promise<Quota | undefined> {
  const selection = await currentSelection(config);
  return selection?.provider === "hosted" && selection.address
    ? quotaAt(connectToProxy(selection.address, config).endpoint, signal)
    : undefined;
}

function describeWait(seconds: number): string {
  const [count, unit] =
    seconds > 7200 ? [Math.ceil(seconds / 3600), "hour"] : [Math.ceil(seconds / 60), "minute"];
  return count > 1 ? `${count} ${unit}s` : `1 ${unit}`;
}

/** Leads with whatever will stop the user first. */
export function describeQuota(quota: Quota, now = Date.now()): string {
  const { limit, remaining, reset_at, reset_after, state = "serving", tighter_limit: tighter } = quota;
  const more = tighter && `There should be more in ${describeWait(tighter.retry_after)}.`;
  if (state !== "serving")
    return `The proxy ${STATE_IN_WORDS[state]}.${state === "budget_spent" && more ? ` ${more}` : ""}`;
  const turns = `${remaining} of ${limit} turns left this hour.`;
  if (tighter) {
    const unit = tighter.unit === "tokens" ? "tokens are left" : "turns are left for your network";
    return `${tighter.remaining.toLocaleString("en")} ${unit}, which will stop you before your ${turns} ${more}`;
  }
  const wait = reset_after ?? (Date.parse(reset_at ?? "") - now) / 1000;
  return Number.isNaN(wait) ? turns : `${turns} The next frees up in ${describeWait(wait)}.`;
}

/** Asks a proxy, by default the user's own, for its keys and perhaps for this install's latest receipt. It registers nothing. */
export async function askWitness(config: Config, url: string | undefined, wantsLatest: boolean) {
  const address = url ? { value: url, source: "--ask-proxy" } : selectIfSetUp("hosted", config)?.address;
  if (!address)
    throw new UsageError("No proxy is set. Give its address: --ask-proxy https://proxy.example.com");
  const { endpoint, hasToken } = connectToProxy(address, config);
  const { signal } = new AbortController();
  const get = (path: string, fetch: Fetch) =>
    requestJson({ ...endpoint, fetch, stallMs: PATIENCE_MS }, path, { signal });
  const { keys } = await get(PATHS.keys, createFetch(config.env));
  return {
    proxy: endpoint.baseUrl,
    keys: (Array.isArray(keys) ? keys : []).flatMap((key) => stringAt(key, "x") ?? []),
    latest:
      wantsLatest && hasToken() ? stringAt(await get(PATHS.receipt, endpoint.fetch), "receipt") : undefined,
  };
}

/** Proves the route's address and key without spending a turn or a token. Resolves to a sentence, or throws a `ModelError`. */
export async function checkRoute(config: Config, signal = new AbortController().signal): Promise<string> {
  const quota = await readQuota(config, signal);
  if (quota) return describeQuota(quota);
  const selection = await currentSelection(config);
  const { endpoint, listModels } = (selection && (await connect(selection, config))) ?? {};
  if (!endpoint || !listModels) return "No server is needed.";
  const { length } = await listModels(signal);
  return `${endpoint.name} answers, and lists ${length} ${length === 1 ? "model" : "models"}.`;
}

/** The models that the route's server lists. The local model has no such list. */
export async function offeredModels(config: Config, signal: AbortSignal): Promise<string[]> {
  const selection = await currentSelection(config);
  const listed = selection && (await (await connect(selection, config)).listModels?.(signal));
  return listed?.map(({ id }) => id) ?? [];
}

function quotaAt(proxy: Endpoint, signal: AbortSignal): Promise<Quota> {
  return fetchQuota({ ...proxy, stallMs: PATIENCE_MS }, signal);
}
