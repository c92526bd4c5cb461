import { existsSync } from "node:fs";
import type { Submission } from "./view.ts";

export type Line =
  | { kind: "message" }
  | { kind: "shell"; command: string }
  /** Its output is for the model too. */
  | { kind: "shared shell"; command: string }
  | { kind: "command"; name: string; argument: string }
  | { kind: "unknown"; name: string };

/** A name has no second slash and no dot, so `/src/app.ts` and `/notes.md` are paths. */
const COMMAND = /^\/([\p{L}\p{N}_:?-]*)$/u;

/** What a line asks for. It is read from what was typed, so that a folded paste is never run. */
export function parseLine({ typed, text }: Submission, names: readonly string[], exists = existsSync): Line {
  if (typed.startsWith("!!")) return { kind: "shared shell", command: text.slice(2).trim() };
  if (typed.startsWith("!")) return { kind: "shell", command: text.slice(1).trim() };
  const [word = ""] = typed.split(/\s/, 1);
  const name = names.find((known) => `/${known}`.toLowerCase() === word.toLowerCase());
  if (name) return { kind: "command", name, argument: text.slice(word.length).trim() };
  const unknown = COMMAND.exec(word)?.[1];
  const isPath = unknown === undefined || (unknown !== "" && exists(word));
  return isPath ? { kind: "message" } : { kind: "unknown", name: unknown };
}

/** A `/key` line up to where its key starts. */
export const KEY_COMMAND = /^\s*\/key\s+/i;

/**
 * The lines of text that came at once, when they were typed ahead and not pasted: the last one is a command, or the
 * key that `/key` asks for. None may be for the shell, as it could have been pasted after all.
 */
export function typedAhead(text: string, names: readonly string[]): string[] | undefined {
  const lines = text
    .replace(/^\/key[ \t]*[\r\n]+(?=[^\s/])/gim, "/key ")
    .split(/[\r\n]+/)
    .flatMap((line) => line.trim() || []);
  const last = lines.at(-1) ?? "";
  const isSeveral = /[\r\n]/.test(text.trim());
  const endsInCommand = parseLine({ typed: last, text: last }, names, () => false).kind === "command";
  return isSeveral && endsInCommand && !lines.some((line) => line.startsWith("!")) ? lines : undefined;
}
