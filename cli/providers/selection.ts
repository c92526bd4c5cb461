// Which provider, model, address and key a session uses, and which flag, variable or file said so.

import { UsageError } from "../../shared/errors.ts";
import { VENDORS, type Vendor, vendorOf } from "../../shared/models/catalogue.ts";
import { providerOfKey } from "../../shared/secrets.ts";
import { oneLine } from "../../shared/terminal-text.ts";
import type { Config, Sourced } from "../config/config.ts";
import type { Settings } from "../config/settings.ts";
import { expandVariables } from "../config/variables.ts";
import { BUILT_IN_PROXY_URL } from "./built-in-proxy.ts";
import type { Preset, Presets } from "./presets.ts";

const PROVIDERS = ["hosted", ...VENDORS, "ollama", "local"] as const;
export type Provider = (typeof PROVIDERS)[number];

export const KEY_VARIABLES = {
  groq: "GROQ_API_KEY",
  anthropic: "ANTHROPIC_API_KEY",
  openai: "OPENAI_API_KEY",
} as const satisfies Record<Vendor, string>;

const ADDRESS_VARIABLES = {
  groq: "GROQ_BASE_URL",
  anthropic: "ANTHROPIC_BASE_URL",
  openai: "OPENAI_BASE_URL",
  ollama: "OLLAMA_HOST",
  hosted: "POLYCODE_PROXY_URL",
} as const;

export type Limits = NonNullable<Settings["models"]>[string];

export interface Selection {
  provider: Provider;
  source: string;
  model?: string;
  /** Absent for the provider's own. A proxy always has one. */
  address?: Sourced;
  key?: Sourced;
  /** A preset's, for `model`. */
  limits?: Limits;
}

/** What one place says: the flags, a preset, the environment or the settings. */
type Wish = Partial<Selection>;

/** Undefined when there is no way at all to reach a model. */
export function select(config: Config, presets: Presets): Selection | undefined {
  const flags = flagsWish(config);
  const preset = config.flags.preset ? presetWish(presets.get(config.flags.preset), config) : {};
  const env = envWish(config);
  const asked = [flags, preset, env].find((wish) => wish.provider) ?? implied(flags, config);
  if (flags.key && !asked.provider && !config.settings.provider && !presets.default)
    throw new UsageError("--api-key does not show whose key it is. Add --provider or --base-url.");
  const standing = standingWishes(config, preset.provider ? undefined : presets.default, asked.provider);
  const wishes = [flags, preset, env, ...standing];
  const named = [asked, ...standing].find((wish) => wish.provider);
  const { provider, source } = named ?? firstAvailable(config, wishes.find((wish) => wish.model)?.model);
  if (!provider || !source) return undefined;

  // A standing choice of model, made with another provider in mind, would only be refused by this one.
  const misfit = (wish: Wish) =>
    standing.includes(wish) &&
    !wish.provider &&
    (provider === "local" || (isVendor(provider) && (vendorOf(wish.model) ?? provider) !== provider));
  const relevant = wishes.filter((wish) => (wish.provider ?? provider) === provider && !misfit(wish));
  return complete({ provider, source }, relevant, config);
}

/**
 * An entry of `routing.failover` or `routing.embeddingModel`: a preset, a provider, `provider:model`,
 * or a model on the route in use.
 */
export function selectEntry(entry: string, current: Selection, config: Config, presets: Presets): Selection {
  const source = config.sourceOf("routing") ?? "settings";
  const wish = presets.has(entry) ? presetWish(presets.get(entry), config) : entryWish(entry, current);
  if (!wish.provider) return { ...current, model: wish.model, limits: wish.limits };
  return complete({ provider: wish.provider, source }, [wish], config);
}

/** A provider as the environment and saved keys alone set it up. Undefined when they do not. */
export function selectIfSetUp(provider: Vendor | "hosted", config: Config): Selection | undefined {
  const { address, key } = ambient(provider, config);
  const source = provider === "hosted" ? address?.source : key?.source;
  return source ? { provider, source, address, key } : undefined;
}

export function isVendor(provider: string): provider is Vendor {
  return Object.hasOwn(KEY_VARIABLES, provider);
}

function complete(chosen: Pick<Selection, "provider" | "source">, wishes: Wish[], config: Config): Selection {
  const { provider, source } = chosen;
  const usual = ambient(provider, config);
  const addressed = wishes.findIndex((wish) => wish.address);
  const address = wishes[addressed]?.address ?? usual.address;
  // An address from a flag or a preset gets only a key that was given with it, or over it.
  const key =
    addressed < 0
      ? (wishes.find((wish) => wish.key)?.key ?? usual.key)
      : wishes.slice(0, addressed + 1).find((wish) => wish.key)?.key;
  if (isVendor(provider) && !key && !address)
    throw new UsageError(
      `${source} asks for ${provider}, which needs a key. Set ${KEY_VARIABLES[provider]}, or run: polycode login`,
    );
  if (provider === "hosted" && !address)
    throw new UsageError(
      `${source} asks for a proxy, and none is set. Set POLYCODE_PROXY_URL, or run: polycode login --proxy URL`,
    );
  const model = wishes.find((wish) => wish.model)?.model;
  const limits = wishes.find((wish) => wish.limits && (wish.model ?? model) === model)?.limits;
  return { provider, source, model, address, key, limits };
}

function ambient(provider: Provider, config: Config): Pick<Selection, "address" | "key"> {
  if (provider === "local") return {};
  const address = variable(ADDRESS_VARIABLES[provider], config);
  if (provider === "hosted") {
    const builtIn = given(BUILT_IN_PROXY_URL, "the address built into this release");
    return { address: address ?? setting("proxyUrl", config) ?? builtIn };
  }
  const meant = (config.settings.provider ?? "openai").trim().toLowerCase() === provider;
  return {
    address: address ?? (meant ? setting("baseUrl", config) : undefined),
    key: isVendor(provider) ? variable(KEY_VARIABLES[provider], config) : undefined,
  };
}

/** The first key, unless the model is known to be another's; then a proxy; then the local model. */
function firstAvailable(config: Config, model: string | undefined): Wish {
  for (const provider of [vendorOf(model), ...VENDORS, "hosted" as const]) {
    const found = provider && selectIfSetUp(provider, config);
    if (found) return found;
  }
  return config.settings.local?.fallback ? { provider: "local", source: config.sourceOf("local") } : {};
}

function flagsWish({ flags }: Config): Wish {
  const provider = providerNamed(flags.provider, "--provider");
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
function implied({ address, key }: Wish, config: Config): Wish {
  const vendor = key && providerOfKey(key.value);
  if (address) return { provider: vendor === "anthropic" ? vendor : "openai", source: address.source };
  if (!key) return {};
  return { provider: vendor ?? (ambient("openai", config).address && "openai"), source: key.source };
}

function presetWish({ name, file, fields }: Preset, config: Config): Wish {
  const source = `preset "${oneLine(name)}" in ${file}`;
  const filled = (text: string | null | undefined) => given(text && expandVariables(text, config), source);
  const wish = {
    source,
    model: fields.model || undefined,
    address: filled(fields.base_url),
    key: filled(fields.api_key),
    limits: {
      contextWindow: fields.context_window ?? undefined,
      maxOutputTokens: fields.max_output_tokens ?? fields.max_tokens ?? undefined,
      requestBudget: fields.request_budget ?? undefined,
    },
  };
  return { ...wish, provider: providerNamed(fields.provider, source) ?? implied(wish, config).provider };
}

function envWish({ env }: Config): Wish {
  const source = "POLYCODE_PROVIDER";
  return {
    source,
    provider: providerNamed(env[source], source),
    model: env.POLYCODE_MODEL?.trim() || undefined,
  };
}

/** The settings and the default preset, the project's ahead of home's. */
function standingWishes(config: Config, preset: Preset | undefined, asked: Provider | undefined): Wish[] {
  const { provider, model, baseUrl } = config.settings;
  const source = config.sourceOf("provider") ?? config.sourceOf("baseUrl") ?? "settings";
  const settings = { source, model, provider: providerNamed(provider ?? (baseUrl && "openai"), source) };
  // A preset that is not going to be used need not have its variables set.
  const meant = preset?.fields.provider?.toLowerCase() ?? (preset?.fields.base_url ? "openai" : asked);
  if (!preset || (asked && asked !== meant)) return [settings];
  return preset.inProject ? [presetWish(preset, config), settings] : [settings, presetWish(preset, config)];
}

/** A provider, `provider:model`, or a model, which may show its provider. */
export function entryWish(entry: string, current: Selection): Wish {
  const [first, ...rest] = entry.trim().split(":");
  const provider = PROVIDERS.find((name) => name === first?.toLowerCase());
  if (provider) return { provider, model: rest.join(":") || undefined };
  const vendor = isVendor(current.provider) && !current.address ? vendorOf(entry) : undefined;
  return { provider: vendor === current.provider ? undefined : vendor, model: entry.trim() };
}

function providerNamed(name: string | null | undefined, source: string): Provider | undefined {
  if (!name?.trim()) return undefined;
  const provider = PROVIDERS.find((known) => known === name.trim().toLowerCase());
  if (provider) return provider;
  throw new UsageError(
    `${source}: "${oneLine(name, 40)}" is not a provider. Use ${PROVIDERS.join(", ")}; openai with an address reaches any compatible server.`,
  );
}

function given(value: string | null | undefined, source: string): Sourced | undefined {
  return value?.trim() ? { value: value.trim(), source } : undefined;
}

function variable(name: string, config: Config): Sourced | undefined {
  const found = config.secret(name);
  return found && given(found.value, found.source === name ? name : `${name} in ${found.source}`);
}

function setting(name: "proxyUrl" | "baseUrl", config: Config): Sourced | undefined {
  return given(config.settings[name], `${name} in ${config.sourceOf(name)}`);
}
