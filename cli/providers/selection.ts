// Which provider, model, address and key a session uses, and which flag, variable or file said so.

import { UsageError } from "../../shared/errors.ts";
import { oneLine } from "../../shared/terminal-text.ts";
import type { Config, Sourced } from "../config/config.ts";
import { expandVariables } from "../config/variables.ts";
import type { Preset, Presets } from "./presets.ts";
import { given, type Selection } from "./provider.ts";
import { findProvider, PROVIDERS, providerNamed, providerOfKey } from "./registry.ts";

/** What one source says: the flags, a preset, the environment or the settings. */
type Preference = Partial<Selection>;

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
      (findProvider(provider)?.catalogue && (ownerOf(said.model) ?? provider) !== provider));
  const relevant = sources.filter((said) => (said.provider ?? provider) === provider && !misfit(said));
  return complete({ provider, source }, relevant, config);
}

/**
 * An entry of `routing.failover` or `routing.embeddingModel`: a preset, a provider, `provider:model`,
 * or a model on the route in use.
 */
export function selectEntry(entry: string, current: Selection, config: Config, presets: Presets): Selection {
  const source = config.sourceOf("routing") ?? "settings";
  const said = presets.has(entry) ? fromPreset(presets.get(entry), config) : fromEntry(entry, current);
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
  const source = (findProvider(provider)?.address ? address : key)?.source;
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
  if (needs.key && !key && !address)
    throw new UsageError(
      `${source} asks for ${provider}, which needs a key. Set ${needs.key.variable}, or run: polycode login`,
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

/** The first in the registry, unless the model is known to be another's. */
function firstSetUp(config: Config, model: string | undefined): Selection | undefined {
  for (const provider of [ownerOf(model), ...PROVIDERS.map(({ name }) => name)]) {
    const found = provider && selectIfSetUp(provider, config);
    if (found) return found;
  }
  return undefined;
}

function ownerOf(model: string | undefined): string | undefined {
  return PROVIDERS.find(({ catalogue = {} }) => model && Object.hasOwn(catalogue, model))?.name;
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
  const vendor = key && providerOfKey(key.value)?.name;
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
export function fromEntry(entry: string, current: Selection): Preference {
  const [first, ...rest] = entry.trim().split(":");
  const provider = findProvider(first)?.name;
  if (provider) return { provider, model: rest.join(":") || undefined };
  const vendor = findProvider(current.provider)?.catalogue && !current.address ? ownerOf(entry) : undefined;
  return { provider: vendor === current.provider ? undefined : vendor, model: entry.trim() };
}

function checkedName(name: string | null | undefined, source: string): string | undefined {
  return name?.trim() ? providerNamed(name, source).name : undefined;
}

function variable(name: string | undefined, config: Config): Sourced | undefined {
  const found = name ? config.secret(name) : undefined;
  return found && given(found.value, found.source === name ? name : `${name} in ${found.source}`);
}
