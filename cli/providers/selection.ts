// Which provider, model, address and key a session uses, and which flag, variable or file said so.

import { UsageError } from "../../shared/errors.ts";
import { oneLine } from "../../shared/terminal-text.ts";
import type { Config, Sourced } from "../config/config.ts";
import { expandVariables } from "../config/variables.ts";
import type { Preset, Presets } from "./presets.ts";
import { given, type Provider, type Selection } from "./provider.ts";
import { findProvider, PROVIDERS, providerNamed, providerOfKey } from "./registry.ts";

/** Saved by `login`: the provider that the user last gave it, which then comes before a proxy. */
export const LOGIN_VARIABLE = "POLYCODE_LOGIN";

/** What one source says: the flags, a preset, the environment or the settings. */
type Preference = Partial<Selection>;

const SETTLED = PROVIDERS.filter(({ yields }) => !yields);

/** Undefined when there is no way at all to reach a model. */
export function select(config: Config, presets: Presets): Selection | undefined {
  const flags = fromFlags(config);
  const preset = config.flags.preset ? fromPreset(presets.get(config.flags.preset), config) : {};
  const forThisRun = [flags, preset, fromEnvironment(config)];
  const asked = forThisRun.find((said) => said.provider) ?? implied(flags, config);
  if (flags.key && !asked.provider && !config.settings.provider && !presets.default)
    throw new UsageError("--api-key does not show whose key it is. Add --provider or --base-url.");
  const standing = fromFiles(config, preset.provider ? undefined : presets.default, asked.provider);
  // Strongest first: each part of the selection comes from the first source that gives it.
  const sources = [...forThisRun, ...standing];
  const named = [asked, ...standing].find((said) => said.provider);
  const { provider, source } = named ?? firstSetUp(config, sources.find((said) => said.model)?.model) ?? {};
  if (!provider || !source) return undefined;

  // A standing choice of model, made with another provider in mind, would only be refused by this one.
  const misfit = (said: Preference) =>
    standing.includes(said) &&
    !said.provider &&
    (provider === "local" ||
      (findProvider(provider)?.catalogue &&
        (ownerOf(said.model, provider, SETTLED) ?? provider) !== provider));
  const relevant = sources.filter((said) => (said.provider ?? provider) === provider && !misfit(said));
  return complete({ provider, source }, relevant, config);
}

/**
 * An entry of `routing.failover` or `routing.embeddingModel`: a preset, a provider, `provider:model`,
 * or a model on the route in use.
 */
export function selectEntry(entry: string, current: Selection, config: Config, presets: Presets): Selection {
  const source = config.sourceOf("routing") ?? "settings";
  const said = presets.has(entry)
    ? fromPreset(presets.get(entry), config)
    : fromEntry(entry, current, config);
  if (!said.provider) return { ...current, model: said.model, overrides: said.overrides };
  return complete({ provider: said.provider, source }, [said], config);
}

/** A provider as the environment, saved keys and settings alone set it up. Undefined when they do not. */
export function selectIfSetUp(provider: string, config: Config): Selection | undefined {
  if (provider === "local")
    return config.settings.local.fallback
      ? { provider, source: config.sourceOf("local") ?? "settings" }
      : undefined;
  const { address, key } = ambient(provider, config);
  const needs = providerNamed(provider, "settings");
  if (needs.key?.alsoNeeds && !config.secret(needs.key.alsoNeeds)) return undefined;
  const login = variable(LOGIN_VARIABLE, config);
  const chosen = needs.keyless && login?.value === provider ? login : undefined;
  const source = (needs.address ? address : (key ?? chosen))?.source;
  return source ? { provider, source, address, key } : undefined;
}

function complete(
  chosen: Pick<Selection, "provider" | "source">,
  sources: Preference[],
  config: Config,
): Selection {
  const { provider, source } = chosen;
  const usual = ambient(provider, config);
  const addressed = sources.findIndex((said) => said.address);
  const address = sources[addressed]?.address ?? usual.address;
  // An address from a flag or a preset gets only a key that was given with it, or over it.
  const key =
    addressed < 0
      ? (sources.find((said) => said.key)?.key ?? usual.key)
      : sources.slice(0, addressed + 1).find((said) => said.key)?.key;
  const needs = providerNamed(provider, source);
  if (needs.key && !needs.keyless && !key && !address)
    throw new UsageError(
      `${source} asks for ${provider}, which needs a key. Set ${needs.key.variable}, or run: polycode login${needs.key.shape ? "" : ` ${provider}`}`,
    );
  if (needs.address && !address) throw new UsageError(`${source} asks for ${needs.address.missing}`);
  const model = sources.find((said) => said.model)?.model;
  const overrides = sources.find((said) => said.overrides && (said.model ?? model) === model)?.overrides;
  return { provider, source, model, address, key, overrides };
}

function ambient(name: string, config: Config): Pick<Selection, "address" | "key"> {
  const { addressVariable, address, key } = findProvider(name) ?? {};
  const { provider = "openai", baseUrl } = config.settings;
  const meant = findProvider(provider)?.name === name;
  const standing = address
    ? address.standing(config)
    : given(meant ? baseUrl : "", `baseUrl in ${config.sourceOf("baseUrl")}`);
  return { address: variable(addressVariable, config) ?? standing, key: variable(key?.variable, config) };
}

/** The registry's order, with the model's own provider first, and the user's last login ahead of a proxy. */
function firstSetUp(config: Config, model: string | undefined): Selection | undefined {
  const names = (providers: readonly Provider[]) => providers.map(({ name }) => name);
  const order = [
    ownerOf(model, undefined, SETTLED),
    ...names(SETTLED.filter(({ key }) => key)),
    findProvider(config.secret(LOGIN_VARIABLE)?.value)?.name,
    ...names(SETTLED),
    ownerOf(model),
    ...names(PROVIDERS),
  ];
  for (const provider of order) {
    const found = provider && selectIfSetUp(provider, config);
    if (found) return found;
  }
  return undefined;
}

/** The provider whose catalogue has the model: `current` if its own does. */
function ownerOf(model: string | undefined, current?: string, among = PROVIDERS): string | undefined {
  return [findProvider(current), ...among].find(
    (provider) => model && Object.hasOwn(provider?.catalogue ?? {}, model),
  )?.name;
}

/** Whose a key is, by its shape. With an address set for `openai`, a yielding provider's key is meant for that. */
export function ownerOfKey(key: string, config: Config): Provider | undefined {
  const owner = providerOfKey(key);
  return owner?.yields && ambient("openai", config).address ? findProvider("openai") : owner;
}

function fromFlags({ flags }: Config): Preference {
  const provider = checkedName(flags.provider, "--provider");
  if (flags.local && provider && provider !== "local")
    throw new UsageError(`--local and --provider ${provider} ask for different models. Give one of them.`);
  return {
    provider: flags.local ? "local" : provider,
    source: flags.local ? "--local" : "--provider",
    model: flags.model?.trim() || undefined,
    address: given(flags.baseUrl, "--base-url"),
    key: given(flags.apiKey, "--api-key"),
  };
}

/** The provider that an address or a key suggests when none is named. */
function implied({ address, key }: Preference, config: Config): Preference {
  const vendor = key && ownerOfKey(key.value, config)?.name;
  if (address) return { provider: vendor === "anthropic" ? vendor : "openai", source: address.source };
  if (!key) return {};
  return {
    provider: vendor ?? (ambient("openai", config).address ? "openai" : undefined),
    source: key.source,
  };
}

function fromPreset({ name, file, fields }: Preset, config: Config): Preference {
  const source = `preset "${oneLine(name)}" in ${file}`;
  const filled = (text: string | null | undefined) => given(text && expandVariables(text, config), source);
  const { context_window: contextWindow, request_budget: requestBudget } = fields;
  const limits = {
    contextWindow,
    requestBudget,
    maxOutputTokens: fields.max_output_tokens ?? fields.max_tokens,
  };
  const said = {
    source,
    model: fields.model || undefined,
    address: filled(fields.base_url),
    key: filled(fields.api_key),
    overrides: Object.fromEntries(Object.entries(limits).filter(([, tokens]) => tokens)),
  };
  return { ...said, provider: checkedName(fields.provider, source) ?? implied(said, config).provider };
}

function fromEnvironment({ env }: Config): Preference {
  const source = "POLYCODE_PROVIDER";
  return {
    source,
    provider: checkedName(env[source], source),
    model: env.POLYCODE_MODEL?.trim() || undefined,
  };
}

/** The settings and the default preset, the project's ahead of home's. */
function fromFiles(config: Config, preset: Preset | undefined, asked: string | undefined): Preference[] {
  const { provider, model, baseUrl } = config.settings;
  const source = config.sourceOf("provider") ?? config.sourceOf("baseUrl") ?? "settings";
  const settings = { source, model, provider: checkedName(provider ?? (baseUrl && "openai"), source) };
  // A preset that is not going to be used need not have its variables set.
  const meant = preset?.fields.provider?.toLowerCase() ?? (preset?.fields.base_url ? "openai" : asked);
  if (!preset || (asked && asked !== meant)) return [settings];
  return preset.inProject ? [fromPreset(preset, config), settings] : [settings, fromPreset(preset, config)];
}

/** A provider, `provider:model`, or a model, which may show its provider. */
export function fromEntry(entry: string, current: Selection, config: Config): Preference {
  const [first, ...rest] = entry.trim().split(":");
  const named = findProvider(first);
  const model = rest.join(":") || undefined;
  const isVendor = findProvider(current.provider)?.catalogue && !current.address;
  if (named && !(named.yields && meansModel(named, model, current, config)))
    return { provider: named.name, model };
  const owner = isVendor ? ownerOf(entry, current.provider) : undefined;
  return { provider: owner === current.provider ? undefined : owner, model: entry.trim() };
}

/** A server of the user's own may call a model `deepseek`, and Ollama does call one `mistral` or `mistral:7b`. */
function meansModel(named: Provider, tag: string | undefined, current: Selection, config: Config): boolean {
  if (current.provider === "ollama" && named.name === "mistral") return !tag || !/^[a-z]+stral-/.test(tag);
  const isOwnServer = current.provider === "ollama" || (current.provider === "openai" && current.address);
  return Boolean(isOwnServer && named.catalogue && !selectIfSetUp(named.name, config));
}

function checkedName(name: string | null | undefined, source: string): string | undefined {
  return name?.trim() ? providerNamed(name, source).name : undefined;
}

function variable(name: string | undefined, config: Config): Sourced | undefined {
  const found = name ? config.secret(name) : undefined;
  return found && given(found.value, found.source === name ? name : `${name} in ${found.source}`);
}
