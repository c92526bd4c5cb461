// The places that settings come from, and how they are merged.
import * as z from "zod/mini";
import type { Notify } from "../../shared/agent/events.ts";
import { UsageError } from "../../shared/errors.ts";
import { type Json, valueAt } from "../../shared/json.ts";
import { oneLine } from "../../shared/terminal-text.ts";
import type { Env } from "./config.ts";
import { warnOfInvisible } from "./config-file.ts";
import type { Flags } from "./flags.ts";
import { readJsonFile } from "./json-file.ts";
import { findPath } from "./paths.ts";
import { fillTable, isSetting, type Setting, type Table } from "./setting.ts";
import { agentsSettingsSchema, SETTINGS, type Settings, type SomeSettings } from "./settings.ts";

/** The settings of one file. */
export interface Layer {
  source: string;
  settings: SomeSettings;
}

export function readSettings(source: string | undefined, notify: Notify): Layer | undefined {
  if (!source) return undefined;
  const settings = readJsonFile(source, schemaOf(SETTINGS)) as SomeSettings;
  const unknown = unknownKeys(readJsonFile(source), settings).filter((key) => key !== "$schema");
  if (unknown.length > 0)
    notify("warning", `${source}: ignoring unknown settings: ${oneLine(unknown.join(", "), 200)}.`);
  return checked({ source, settings }, notify);
}

function checked(layer: Layer, notify: Notify): Layer {
  const { permissions, shell, hooks = {} } = layer.settings;
  const hookTools = Object.values(hooks).flatMap((list = []) => list.map(({ tools }) => tools));
  const lists = [permissions?.allow, permissions?.deny, shell?.allow, shell?.only, shell?.deny, ...hookTools];
  warnOfInvisible(
    layer.source,
    lists.flatMap((list) => list ?? []),
    notify,
  );
  return layer;
}

function schemaOf(entry: Table | Setting): z.ZodMiniType {
  if (isSetting(entry)) return entry.schema as z.ZodMiniType;
  const shape = Object.entries(entry).map(([name, inner]) => [name, z.optional(schemaOf(inner))]);
  return z.object(Object.fromEntries(shape));
}

function unknownKeys(written: unknown, understood: unknown): string[] {
  if (typeof written !== "object" || !written || typeof understood !== "object" || !understood) return [];
  const known = new Map(Object.entries(understood));
  return Object.entries(written).flatMap(([key, value]) =>
    known.has(key) ? unknownKeys(value, known.get(key)).map((inner) => `${key}.${inner}`) : key,
  );
}

/** The settings file of an `.agents/` folder, under its newer or older name. Other programs' keys are skipped. */
export function readAgentsSettings(folder: string | undefined, notify: Notify): Layer | undefined {
  const source =
    folder && (findPath(folder, "dotagents-settings.json") ?? findPath(folder, "speakmcp-settings.json"));
  if (!source) return undefined;
  const file = readJsonFile(source, agentsSettingsSchema) ?? {};
  const shell = {
    allow: file.shell_allowlist,
    deny: file.shell_denylist,
    confirmDestructive: file.confirm_destructive,
    timeout: file.shell_timeout_secs,
  };
  const limits = { maxOutputChars: file.max_output_chars, maxFileBytes: file.max_file_bytes };
  return checked({ source, settings: { shell, limits } }, notify);
}

/** What the flags set, or else the environment. */
export function overrides(env: Env, flags: Flags): SomeSettings {
  const { allowAll, permissionMode = allowAll ? "auto" : undefined } = flags;
  if (allowAll && permissionMode !== "auto")
    throw new UsageError(`--allow-all and --permission-mode ${permissionMode} disagree. Give only one.`);
  const given: Record<string, unknown> = { ...flags, permissionMode };
  const settings = fillTable(SETTINGS, (setting) => {
    const value = setting.flag && given[setting.flag.name];
    return Array.isArray(value) && value.length === 0 ? undefined : (value ?? fromEnv(setting, env));
  });
  // The user's word for this run beats a list that an untrusted project has narrowed.
  if (settings.shell.allow) settings.shell.only = [];
  return settings;
}

function fromEnv({ variable, schema }: Setting, env: Env): string | undefined {
  const word = (variable && env[variable]?.trim().toLowerCase()) || undefined;
  if (word && !schema.safeParse(word).success)
    throw new UsageError(`${variable} must be one of: ${schema.options?.join(", ")}.`);
  return word;
}

/** Later layers win, unless a setting has a rule of its own. */
export function mergeSettings(layers: readonly SomeSettings[]): Settings {
  return fillTable(SETTINGS, ({ merge, default: fallback }, path) => {
    const values = layers.map((layer) => settingAt(layer, path)).filter((value) => value !== undefined);
    return merge && values.length > 0
      ? values.reduce((all, one) => merge(all, one) ?? one)
      : (values.at(-1) ?? fallback);
  });
}

export function settingAt(settings: SomeSettings, path: readonly string[]): NonNullable<unknown> | undefined {
  return valueAt(settings as Json, ...path) ?? undefined;
}
