import type { Notify } from "../../shared/agent/events.ts";
import { UsageError } from "../../shared/errors.ts";
import { isJsonObject } from "../../shared/json.ts";
import { oneLine } from "../../shared/terminal-text.ts";
import { type Env, type Flags, PERMISSION_MODES, type PermissionMode } from "./config.ts";
import { findPath } from "./paths.ts";
import type { Settings } from "./settings-schema.ts";
import { unknownTools } from "./tool-names.ts";

/** The settings of one file. */
export interface Layer {
  source: string;
  settings: Settings;
}

/** The readers load only when there is a file to read. */
const readers = () => Promise.all([import("./json-file.ts"), import("./settings-schema.ts")]);

export async function readSettings(source: string | undefined, notify: Notify): Promise<Layer | undefined> {
  if (!source) return undefined;
  const [{ readJsonFile }, { settingsSchema }] = await readers();
  const settings = readJsonFile(source, settingsSchema) ?? {};
  const unknown = unknownKeys(readJsonFile(source), settings).filter((key) => key !== "$schema");
  if (unknown.length > 0)
    notify("warning", `${source}: ignoring unknown settings: ${oneLine(unknown.join(", "), 200)}.`);
  const tools = unknownTools(settings);
  if (tools.length > 0)
    notify(
      "warning",
      `${source}: a rule or hook has no effect, since no tool is named ${oneLine(tools.join(", "), 200)}.`,
    );
  return { source, settings };
}

function unknownKeys(written: unknown, understood: unknown): string[] {
  if (typeof written !== "object" || !written || typeof understood !== "object" || !understood) return [];
  const known = new Map(Object.entries(understood));
  return Object.entries(written).flatMap(([key, value]) =>
    known.has(key) ? unknownKeys(value, known.get(key)).map((inner) => `${key}.${inner}`) : key,
  );
}

/** The settings file of an `.agents/` folder, under its newer or older name. Other programs' keys are skipped. */
export async function readAgentsSettings(folder: string | undefined): Promise<Layer | undefined> {
  const source =
    folder && (findPath(folder, "dotagents-settings.json") ?? findPath(folder, "speakmcp-settings.json"));
  if (!source) return undefined;
  const [{ readJsonFile }, { agentsSettingsSchema }] = await readers();
  const file = readJsonFile(source, agentsSettingsSchema) ?? {};
  const shell = {
    allow: file.shell_allowlist,
    deny: file.shell_denylist,
    confirmDestructive: file.confirm_destructive,
    timeout: file.shell_timeout_secs,
  };
  const limits = { maxOutputChars: file.max_output_chars, maxFileBytes: file.max_file_bytes };
  return { source, settings: { shell, limits } };
}

/** What the environment and the flags set. */
export function overrides(env: Env, flags: Flags): Settings {
  const { shellAllow, shellDeny, confirmDestructive, maxSteps, maxOutputChars, maxFileBytes } = flags;
  return {
    permissions: { mode: chosenMode(env, flags) },
    shell: {
      allow: shellAllow?.length ? shellAllow : undefined,
      only: shellAllow?.length ? [] : undefined,
      deny: shellDeny,
      confirmDestructive,
      timeout: flags.shellTimeout,
    },
    limits: { maxSteps, maxOutputChars, maxFileBytes },
    routing: { maxWait: flags.maxWait },
  };
}

function chosenMode(env: Env, { allowAll, permissionMode }: Flags): PermissionMode | undefined {
  if (allowAll && permissionMode && permissionMode !== "auto")
    throw new UsageError(`--allow-all and --permission-mode ${permissionMode} disagree. Give only one.`);
  if (allowAll || permissionMode) return permissionMode ?? "auto";
  const name = env.POLYCODE_PERMISSION_MODE?.trim().toLowerCase();
  const mode = PERMISSION_MODES.find((known) => known === name);
  if (name && !mode)
    throw new UsageError(`POLYCODE_PERMISSION_MODE must be one of: ${PERMISSION_MODES.join(", ")}.`);
  return mode;
}

/** Lists that add up across layers, so that a later layer cannot drop a denial or a hook. */
const ADDED_UP = /^(?:permissions\.(?:allow|deny)|shell\.(?:deny|passEnv)|sandbox\.writable|hooks\.\w+)$/;
/** Objects that are replaced whole, so that one layer's key never goes to another layer's address. */
const WHOLE = /^(?:webSearch$|mcpServers\.)/;

/** Later settings win. */
export function mergeSettings(all: readonly (Settings | undefined)[]): Settings {
  return all.reduce<unknown>((base, over) => merge(base, over, ""), {}) as Settings;
}

function merge(base: unknown, over: unknown, path: string): unknown {
  if (over === undefined) return base;
  if (Array.isArray(base) && Array.isArray(over) && ADDED_UP.test(path)) return [...base, ...over];
  if (!isJsonObject(over) || WHOLE.test(path)) return over;
  const merged = new Map<string, unknown>(isJsonObject(base) ? Object.entries(base) : []);
  for (const [key, value] of Object.entries(over)) {
    const result = merge(merged.get(key), value, path ? `${path}.${key}` : key);
    if (result !== undefined) merged.set(key, result);
  }
  return merged.size > 0 || !path ? Object.fromEntries(merged) : undefined;
}
