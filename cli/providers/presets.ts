// Named routes from .agents/models.json, in the user's home and in the project.
import { realpathSync } from "node:fs";
import { basename, dirname } from "node:path";
import * as z from "zod/mini";
import type { Notify } from "../../shared/agent/events.ts";
import { UsageError } from "../../shared/errors.ts";
import { oneLine } from "../../shared/terminal-text.ts";
import type { Config } from "../config/config.ts";
import { readJsonFile } from "../config/json-file.ts";
import { findPath } from "../config/paths.ts";
import { findProgram } from "../system/process/find-program.ts";

export interface Preset {
  name: string;
  file: string;
  inProject: boolean;
  fields: PresetFields;
}

export interface Presets {
  default?: Preset;
  has(name: string): boolean;
  /** Throws a `UsageError` when there is no such preset, or the project is not trusted to give it. */
  get(name: string): Preset;
}

type PresetsFile = z.infer<ReturnType<typeof fileSchema>>;
type PresetFields = NonNullable<PresetsFile["presets"]>[string];

/** Built on demand: most runs have no such file. */
function fileSchema() {
  const text = z.nullish(z.string());
  const tokens = z.nullish(z.number().check(z.positive()));
  const preset = z.object({
    provider: text,
    model: text,
    api_key: text,
    base_url: text,
    context_window: tokens,
    max_output_tokens: tokens,
    max_tokens: tokens,
    request_budget: tokens,
  });
  return z.object({ default: text, presets: z.optional(z.record(z.string(), preset)) });
}

export async function readPresets(config: Config, notify: Notify): Promise<Presets> {
  const homePath = findPath(config.userHome, ".agents", "models.json");
  const { modelsFile: projectPath, trusted } = config.project.findLast(({ modelsFile }) => modelsFile) ?? {};
  const home = readFile(homePath, false);
  const project = readFile(projectPath, true);
  for (const { presets } of [home, project]) await warnOfTrackedKey(presets, config, notify);

  // Untrusted, a project may only name models: it cannot choose, or hide, a provider, an address or a key.
  const allowed = project.presets.filter(
    ({ fields }) => trusted || !(fields.provider || fields.base_url || fields.api_key),
  );
  const strongestFirst = trusted ? [...allowed, ...home.presets] : [...home.presets, ...allowed];
  const find = (name: string, among = strongestFirst) =>
    among.find((preset) => preset.name === name) ??
    among.find((preset) => preset.name.trim().toLowerCase() === name.trim().toLowerCase());

  function get(name: string, namedIn?: string): Preset {
    const preset = find(name);
    if (preset) return preset;
    const shown = `"${oneLine(name)}"`;
    if (find(name, project.presets))
      throw new UsageError(
        `The preset ${shown} chooses where requests go. Pass --trust-project to allow it.`,
      );
    const known = oneLine(strongestFirst.map((other) => other.name).join(", "), 300);
    const hint = known ? `The presets are: ${known}.` : "Presets go in .agents/models.json.";
    throw new UsageError(`${namedIn ? `${namedIn}: there` : "There"} is no preset ${shown}. ${hint}`);
  }

  return {
    get,
    has: (name) => find(name) !== undefined,
    get default() {
      if (project.default && trusted) return get(project.default, projectPath);
      if (home.default) return get(home.default, homePath);
      return project.default ? find(project.default, allowed) : undefined;
    },
  };
}

function readFile(
  file: string | undefined,
  inProject: boolean,
): { default?: string | null; presets: Preset[] } {
  if (!file) return { presets: [] };
  const content = readJsonFile(file, fileSchema());
  const presets = Object.entries(content?.presets ?? {}).map(([name, fields]) => ({
    name,
    file,
    inProject,
    fields,
  }));
  return { default: content?.default, presets };
}

async function warnOfTrackedKey(presets: Preset[], { env }: Config, notify: Notify): Promise<void> {
  const exposed = presets.find(({ fields }) => fields.api_key && !fields.api_key.startsWith("$"));
  if (!exposed) return;
  const git = findProgram("git", env);
  if (!git) return;
  const { spawnSync } = await import("node:child_process");
  const file = realpathSync(exposed.file);
  // A repository's own fsmonitor setting is a program that git would run.
  const args = ["-c", "core.fsmonitor=false", "ls-files", "--error-unmatch", basename(file)];
  const options = { env: { PATH: env.PATH, HOME: env.HOME }, stdio: "ignore", timeout: 5_000 } as const;
  if (spawnSync(git, ["-C", dirname(file), ...args], options).status === 0)
    notify(
      "warning",
      `${exposed.file} is tracked by git and holds a key. Write "api_key": "$NAME" there, and set NAME in the environment or secrets.env.`,
    );
}
