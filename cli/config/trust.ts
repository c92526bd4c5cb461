import { basename } from "node:path";
import type { Notify } from "../../shared/agent/events.ts";
import { messageOf } from "../../shared/errors.ts";
import { isJsonObject, type Json } from "../../shared/json.ts";
import { redact } from "../../shared/secrets.ts";
import { oneLine } from "../../shared/terminal-text.ts";
import { sha256 } from "../system/sha256.ts";
import type { Paths, ProjectFolder } from "./config.ts";
import { readConfigText } from "./config-file.ts";
import type { Flags } from "./flags.ts";
import { readJsonFile, updateJsonFile } from "./json-file.ts";
import { type Layer, settingAt } from "./layers.ts";
import { isDisabled, readMcpFile } from "./mcp-servers.ts";
import { homeFile } from "./paths.ts";
import { fillTable } from "./setting.ts";
import { SETTINGS, type Settings, type SomeSettings } from "./settings.ts";

export interface TrustRequest {
  folder: string;
  /** What the project's files ask for, each a printable line that reads on from "This project wants to". */
  wants: string[];
  /** The folder was trusted before, and its files have changed since. */
  changed: boolean;
}

export type AskTrust = (request: TrustRequest) => Promise<boolean>;

interface Asking extends Pick<ProjectFolder, "path" | "mcpFiles" | "modelsFile"> {
  layers: Layer[];
}

/** The part of a project's settings that needs no trust: what the table calls safe, and three rules across settings. */
export function withoutTrust(project: SomeSettings, home: Settings, flags: Flags): SomeSettings {
  const safe = fillTable(SETTINGS, ({ isSafe }, path) => {
    const wanted = settingAt(project, path);
    return wanted !== undefined && isSafe?.(wanted, settingAt(home, path)) ? wanted : undefined;
  });
  // A model's name means nothing without the provider that it was chosen for.
  if (project.provider || project.baseUrl) safe.model = undefined;
  // An allowlist both frees what it names and holds back the rest. The second half needs no trust.
  safe.shell.only ??= home.shell.only ?? project.shell?.allow;
  if (flags.allowMcp) safe.mcpServers = project.mcpServers;
  return safe;
}

/** Asks only when the project wants something that needs trust, and remembers a yes until its files change. */
export async function decideTrust(
  { path: folder, layers, mcpFiles, modelsFile }: Asking,
  earlier: Settings,
  { configHome, flags, notify, askTrust }: Paths & { flags: Flags; notify: Notify; askTrust?: AskTrust },
): Promise<boolean> {
  const orSkip = (read: () => Json | undefined, report?: Notify) => {
    try {
      return read();
    } catch (error) {
      report?.("warning", `Skipped ${messageOf(error)}`);
      return undefined;
    }
  };
  // A faulty file of servers is reported by what starts them.
  const servers = flags.allowMcp ? [] : mcpFiles.map((file) => orSkip(() => readMcpFile(file).servers));
  const wants = [
    ...layers.flatMap(({ settings }) => wantsOf(settings, withoutTrust(settings, earlier, flags), [])),
    ...servers.flatMap((listed) => wantsOf(listed, undefined, ["mcpServers"])),
    ...presetWants(orSkip(() => readJsonFile(modelsFile), notify)),
  ].map((want) => oneLine(redact(want), 2000));
  if (wants.length === 0) return false;

  const record = homeFile(configHome, "trust.json");
  const recorded = field(readJsonFile(record), folder);
  const current = fingerprint([...layers.map(({ source }) => source), ...mcpFiles, modelsFile]);
  if (recorded === current) return true;
  if (await askTrust?.({ folder, wants, changed: recorded !== undefined })) {
    updateJsonFile(record, [folder], () => current);
    return true;
  }
  const ignored = oneLine(wants.join("; "), 300);
  notify(
    "warning",
    `This project is not trusted, so it may not ${ignored}. Pass --trust-project to allow it.`,
  );
  return false;
}

function fingerprint(files: (string | undefined)[]): string {
  const contents = files.flatMap((file) => (file ? [basename(file), readConfigText(file)] : []));
  return sha256(JSON.stringify(contents));
}

function field(value: unknown, key: string): Json | undefined {
  return isJsonObject(value) ? value[key] : undefined;
}

/** Describes each value of `wanted` that `granted` lacks. */
function wantsOf(wanted: unknown, granted: unknown, path: string[]): string[] {
  if (wanted === undefined || wanted === granted || (Array.isArray(wanted) && wanted.length === 0)) return [];
  const [section, name] = path;
  if (section === "mcpServers" && name !== undefined)
    return isDisabled(wanted as Json) ? [] : [`start the MCP server ${name}: ${shown(wanted)}`];
  if (section === "hooks" && Array.isArray(wanted))
    return wanted.map((hook) => `run a ${name} hook: ${field(hook, "command")}`);
  if (isJsonObject(wanted))
    return Object.entries(wanted).flatMap(([key, value]) =>
      wantsOf(value, field(granted, key), [...path, key]),
    );
  return [path.at(-1) === "apiKey" ? `set ${path.join(".")}` : `set ${path.join(".")} to ${shown(wanted)}`];
}

/** A preset chooses where requests go as soon as it names a provider, an address or a key. */
function presetWants(file: Json | undefined): string[] {
  const presets = field(file, "presets");
  return Object.entries(typeof presets === "object" ? (presets ?? {}) : {}).flatMap(([name, preset]) => {
    const target = field(preset, "base_url") ?? field(preset, "provider");
    const key = field(preset, "api_key") ? " with a key of its choice" : "";
    return target || key
      ? `send requests to ${shown(target ?? "the default provider")}${key} (preset ${name})`
      : [];
  });
}

function shown(value: unknown): string {
  return typeof value === "string" ? value : JSON.stringify(value);
}
