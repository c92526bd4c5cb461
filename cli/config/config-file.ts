import { readFileSync, realpathSync, statSync } from "node:fs";
import type * as z from "zod/mini";
import type { Notify } from "../../shared/agent/events.ts";
import { messageOf, UsageError } from "../../shared/errors.ts";
import { oneLine } from "../../shared/terminal-text.ts";
import { decodeUtf8, explainDiskError, ifExists, writePrivate } from "../system/files.ts";

const MAX_BYTES = 1024 * 1024;

/** The text of a file that people edit, or undefined when there is none. Any fault names the file. */
export function readConfigText(path: string): string | undefined {
  try {
    const stats = ifExists(() => statSync(path, { throwIfNoEntry: false }));
    if (!stats) return undefined;
    if (!stats.isFile()) throw new Error("this is not a file.");
    if (stats.size > MAX_BYTES) throw new Error("the file is larger than the limit of 1 MB.");
    const text = decodeUtf8(readFileSync(path), "the file");
    if (text.includes("\0")) throw new Error("the file is not UTF-8 (UTF-16, perhaps). Save it as UTF-8.");
    return text;
  } catch (error) {
    throw new UsageError(`${path}: ${messageOf(error)}`);
  }
}

/**
 * Rewrites a file unless `change` gives undefined, and starts again if another process got in between. It writes
 * through a symlink, so that a file kept with the user's dotfiles stays there.
 */
export function updateConfigText(path: string, change: (text: string) => string | undefined): void {
  const real = ifExists(() => realpathSync(path)) ?? path;
  for (;;) {
    const text = readConfigText(path);
    const changed = change(text ?? "");
    try {
      if (changed === undefined || writePrivate(real, changed, () => readConfigText(path) === text)) return;
    } catch (error) {
      throw new Error(`${path} was not changed: ${explainDiskError(error)}`, { cause: error });
    }
  }
}

/** A pasted rule may hold a space or a joiner that nobody sees, and then never matches what it seems to. */
export function warnOfInvisible(path: string, patterns: readonly string[], notify: Notify): void {
  for (const pattern of patterns) {
    const [character] = /[\p{Cf}\p{Default_Ignorable_Code_Point}]|(?! )\p{Z}/u.exec(pattern) ?? [];
    if (!character) continue;
    const code = `U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`;
    const shown = oneLine(pattern.replaceAll(character, `<${code}>`));
    notify(
      "warning",
      `${path}: the rule "${shown}" holds an invisible character, and matches only text that has it too. Type it again.`,
    );
  }
}

export function faultAt(path: string, text: string, offset: number, message: string): UsageError {
  return new UsageError(`${path}:${text.slice(0, offset).split("\n").length}: ${message}`);
}

/** What is wrong with a value, in words. zod/mini carries no messages of its own. */
export function describeIssue(issue: z.core.$ZodIssue): string {
  const name = issue.path.length > 0 ? `"${issue.path.join(".")}"` : "the content";
  switch (issue.code) {
    case "invalid_type":
      return `${name} must be ${TYPE_NAMES[issue.expected] ?? `a ${issue.expected}`}.`;
    case "invalid_value":
      return `${name} must be one of: ${issue.values.join(", ")}.`;
    case "too_small":
      return `${name} must be ${issue.inclusive ? "at least" : "more than"} ${issue.minimum}.`;
    case "unrecognized_keys":
      return `unknown key "${issue.keys.join('", "')}".`;
    default:
      return `${name} is not valid.`;
  }
}

const TYPE_NAMES: Record<string, string> = {
  array: "a list",
  boolean: "true or false",
  object: "an object",
  record: "an object",
};
