import { lstatSync, readFileSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { tryParseJson } from "../../shared/json.ts";
import { isSecretFile, namesSecret, secretsInFile, secretsOf } from "../../shared/secret-files.ts";
import { isDistinctive, isSecretName, type MoreSecrets, type NamedSecret } from "../../shared/secrets.ts";
import type { Config } from "../config/config.ts";
import { readJsonFile } from "../config/json-file.ts";
import { findPath } from "../config/paths.ts";
import { readSecrets } from "../config/secrets-file.ts";
import { foldersDownTo } from "../system/file-tree.ts";
import { ifExists, readText } from "../system/files.ts";
import { fileFinder } from "./find-files.ts";
import { realPath } from "./places.ts";

/** Shorter keys are stand-ins such as `ollama`. */
const MIN_KEY_LENGTH = 12;
const MAX_FILE_BYTES = 1_000_000;
const EXAMPLES = [".env.example", ".env.sample", ".env.template"];
const MOST_FOLDERS = 5000;

/** The values to hide, whatever their shape. None is ever forgotten, since a file's old text can turn up in a diff. */
export class KnownSecrets implements MoreSecrets {
  readonly values: string[] = [];
  readonly named: NamedSecret[] = [];
  readonly variables = new Set<string>();
  readonly #seen = new Set<string>();
  readonly #findFiles: () => string[];

  constructor(
    { cwd, root, env }: Pick<Config, "cwd" | "root" | "env">,
    readonly find?: MoreSecrets["find"],
  ) {
    this.#findFiles = fileFinder(root, holdsSecrets, MOST_FOLDERS);
    for (const [name, value = ""] of Object.entries(env)) this.#add(secretsOf(name, value));
    // A turn that calls no tool is spared the search of the whole project.
    for (const path of foldersDownTo(cwd, root)) this.learnFiles(fileFinder(path, holdsSecrets, 1)());
  }

  /** The user's keys, to which a login or a registration may have added. */
  learnOwn(config: Config): void {
    this.values.push(...ownKeys(config).filter((key) => !this.values.includes(key)));
  }

  /** Reads those of `paths` that are `.env` files or their kin: by default, all that the project has. */
  learnFiles(paths = this.#findFiles()): void {
    for (const path of paths.filter(isSecretFile)) this.learnText(path, textOf(realPath(path)));
  }

  learnText(path: string, text: string): void {
    if (!isSecretFile(path)) return;
    const secrets = secretsInFile(path, text);
    for (const { name } of secrets) if (namesSecret(name)) this.variables.add(name);
    this.#add(secrets, () => ordinaryValues(path, text));
  }

  #add(secrets: NamedSecret[], ordinary = (): string[] => []): void {
    const fresh = secrets.filter(({ name, value }) => !this.#seen.has(`${name}=${value}`));
    const exempt = fresh.length > 0 ? ordinary() : [];
    for (const { name, value } of fresh) {
      this.#seen.add(`${name}=${value}`);
      const spellings = [value, JSON.stringify(value).slice(1, -1), encodeURIComponent(value.toWellFormed())];
      if (isDistinctive(value) && !exempt.includes(value)) this.values.push(...new Set(spellings));
      else this.named.push({ name, value });
    }
  }
}

/** A folder may have such a name too, and is searched like any other. */
function holdsSecrets(path: string): boolean {
  return isSecretFile(path) && !ifExists(() => lstatSync(path))?.isDirectory();
}

/** Values that the project's code may well hold too: the example's, and a password that is also a user's name. */
function ordinaryValues(path: string, text: string): string[] {
  const examples = EXAMPLES.flatMap((name) => secretsInFile(path, textOf(join(dirname(path), name))));
  const names = text.match(/(?<=^\w*_(?:USER|USERNAME|NAME|DB|DATABASE)=["']?)[\w-]+/gm) ?? [];
  return [...examples.map(({ value }) => value), ...names];
}

function textOf(path: string): string {
  try {
    const stats = statSync(path);
    return stats.isFile() && stats.size <= MAX_FILE_BYTES ? new TextDecoder().decode(readFileSync(path)) : "";
  } catch {
    // What cannot be read cannot leak.
    return "";
  }
}

function ownKeys({ env, flags, settings, mcpServers, project, configHome, userHome }: Config): string[] {
  const files = [
    ...["models.json", "mcp.json"].map((name) => findPath(userHome, ".agents", name)),
    ...project.flatMap(({ mcpFiles, modelsFile }) => [...mcpFiles, modelsFile]),
    findPath(configHome, "mcp-logins.json"),
  ].flatMap((path) => path ?? []);
  const saved = [...readSecrets(configHome)];
  const sources = [
    env,
    flags,
    settings,
    mcpServers,
    Object.fromEntries(saved),
    tryParseJson(readText(join(configHome, "install.json")) ?? ""),
    ...files.map(readIfValid),
  ];
  // A saved variable stands in for one of the environment, and is judged like one too.
  const variables = saved.flatMap(([name, value]) => secretsOf(name, value)).map(({ value }) => value);
  const values = [...sources.flatMap(secretsIn), ...variables].map((value) =>
    value.trim().replace(/^Bearer /i, ""),
  );
  // A reference to a variable is no secret.
  return [...new Set(values)].filter(
    (value) => value.length >= MIN_KEY_LENGTH && !/^\$\{?\w+\}?$/.test(value),
  );
}

function readIfValid(path: string): unknown {
  try {
    return readJsonFile(path);
  } catch {
    // Whoever uses the file reports its faults.
    return undefined;
  }
}

function secretsIn(value: unknown): string[] {
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([name, inner]) =>
    typeof inner === "string" && isSecretName(name) ? inner : secretsIn(inner),
  );
}
