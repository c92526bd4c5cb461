import { parse } from "dotenv";
import { UsageError } from "../../shared/errors.ts";
import { readConfigText, writeConfigText } from "./config-file.ts";
import { homeFile } from "./paths.ts";

export function secretsPath(home: string): string {
  return homeFile(home, "secrets.env");
}

/** By name in capitals, however the file spells it. */
export function readSecrets(home: string): Map<string, string> {
  const entries = Object.entries(parse(readConfigText(secretsPath(home)) ?? ""));
  return new Map(entries.map(([name, value]) => [name.toUpperCase(), value]));
}

/** Sets one variable in `secrets.env` (mode 600), and keeps every other line. */
export async function saveSecret(home: string, name: string, value: string): Promise<void> {
  if (!/^[\w.~+/=:@-]+$/.test(value))
    throw new UsageError("A key cannot hold spaces, quotes or line breaks.");
  await rewrite(home, [name], `${name}=${value}`);
}

/** Resolves to the names that were there. */
export function removeSecrets(home: string, names: readonly string[]): Promise<string[]> {
  return rewrite(home, names);
}

async function rewrite(home: string, names: readonly string[], newLine?: string): Promise<string[]> {
  const path = secretsPath(home);
  const text = readConfigText(path) ?? "";
  const lines = text ? text.trimEnd().split(/\r\n?|\n/) : [];
  const nameOn = (line: string) => Object.keys(parse(line))[0]?.toUpperCase() ?? "";
  const found = names.filter((name) => lines.some((line) => nameOn(line) === name));
  const kept = lines.filter((line) => !names.includes(nameOn(line))).concat(newLine ?? []);
  const ending = text.includes("\r\n") ? "\r\n" : "\n";
  if (newLine || found.length > 0) writeConfigText(path, kept.map((line) => line + ending).join(""));
  return found;
}
