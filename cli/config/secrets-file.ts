import { parse } from "dotenv";
import { UsageError } from "../../shared/errors.ts";
import { readConfigText, updateConfigText } from "./config-file.ts";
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
export function saveSecret(home: string, name: string, value: string): void {
  if (!/^[\w.~+/=:@-]+$/.test(value))
    throw new UsageError("A key cannot hold spaces, quotes or line breaks.");
  rewrite(home, [name], `${name}=${value}`);
}

/** Returns the names that were there. */
export function removeSecrets(home: string, names: readonly string[]): string[] {
  const saved = readSecrets(home);
  const found = names.filter((name) => saved.has(name));
  if (found.length > 0) rewrite(home, found);
  return found;
}

function rewrite(home: string, dropped: readonly string[], newLine?: string): void {
  const nameOn = (line: string) => Object.keys(parse(line))[0]?.toUpperCase() ?? "";
  updateConfigText(secretsPath(home), (text) => {
    const lines = text ? text.trimEnd().split(/\r\n?|\n/) : [];
    const kept = lines.filter((line) => !dropped.includes(nameOn(line))).concat(newLine ?? []);
    const ending = text.includes("\r\n") ? "\r\n" : "\n";
    return kept.map((line) => line + ending).join("");
  });
}
