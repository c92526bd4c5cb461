import { join } from "node:path";
import { tryParseJson } from "../../shared/json.ts";
import { isSecretName } from "../../shared/secrets.ts";
import type { Config } from "../config/config.ts";
import { readJsonFile } from "../config/json-file.ts";
import { findPath } from "../config/paths.ts";
import { readSecrets } from "../config/secrets-file.ts";
import { readText } from "../system/files.ts";

/** Shorter values are stand-ins such as `ollama` or `postgres`, which also occur in ordinary text. */
const MIN_LENGTH = 12;

/** The values of the user's own keys and tokens, whatever their shape. */
export function knownSecrets({ env, flags, settings, project, home, userHome }: Config): string[] {
  const files = [
    ...["models.json", "mcp.json"].map((name) => findPath(userHome, ".agents", name)),
    ...project.flatMap(({ mcpFiles, modelsFile }) => [...mcpFiles, modelsFile]),
    findPath(home, "mcp-logins.json"),
  ].flatMap((path) => path ?? []);
  const sources = [
    env,
    flags,
    settings,
    Object.fromEntries(readSecrets(home)),
    tryParseJson(readText(join(home, "install.json")) ?? ""),
    ...files.map(readIfValid),
  ];
  const values = sources.flatMap(secretsIn).map((value) => value.trim().replace(/^Bearer /i, ""));
  // A reference to a variable is no secret.
  return [...new Set(values)].filter((value) => value.length >= MIN_LENGTH && !/^\$\{?\w+\}?$/.test(value));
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
