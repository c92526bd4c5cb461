import { parse } from "dotenv";
import { UsageError } from "../../shared/errors.ts";
import { readConfigText, updateConfigText } from "./config-file.ts";
import { homeFile } from "./paths.ts";

export function secretsPath(configHome: string): string {
  return homeFile(configHome, "secrets.env");
}

/** By name in capitals, however the file spells it. */
export function readSecrets(configHome: string): Map<string, string> {
  const entries = Object.entries(parse(readConfigText(secretsPath(configHome)) ?? ""));
  return new Map(entries.map(([name, value]) => [name.toUpperCase(), value]));
}

/** Sets one variable in `secrets.env` (mode 600), and keeps every other line. */
export function saveSecret(configHome: string, name: string, value: string): void {
  if (!/^[\w.~+/=:@-]+$/.test(value))
    throw new UsageError("A key cannot hold spaces, quotes or line breaks.");
  rewrite(configHome, [name], `${name}=${value}`);
}

/** Returns the names that were there. */
export function removeSecrets(configHome: string, names: readonly string[]): string[] {
  const saved = readSecrets(configHome);
  const found = names.filter((name) => saved.has(name));
  if (found.length > 0) rewrite(configHome, found);
  return found;
}

function rewrite(configHome: string, dropped: readonly string[], newLine?: string): void {
  const nameOn = (line: string) => Object.keys(parse(line))[0]?.toUpperCase() ?? "";
  updateConfigText(secretsPath(configHome), (text) => {
    const lines = text ? text.trimEnd().split(/\r\n?|\n/) : [];
    const kept = lines.filter((line) => !dropped.includes(nameOn(line))).concat(newLine ?? []);
    const ending = text.includes("\r\n") ? "\r\n" : "\n";
    return kept.map((line) => line + ending).join("");
  });
}
