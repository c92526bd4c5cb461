import { type JsonObject, stringAt } from "../json.ts";
import { oneLine } from "../terminal-text.ts";

const TELLING_ARGUMENTS = ["command", "pattern", "path", "url", "query", "name", "prompt", "question"];

/** A tool call as one printable line: its name and the argument that says most. */
export function describeCall(call: { name: string; arguments: JsonObject }, length = 100): string {
  const { name, arguments: input } = call;
  const told = TELLING_ARGUMENTS.map((key) => input[key]).find((value) => typeof value === "string");
  const subject = told ?? filesNamed(input);
  const rest = Object.keys(input).length ? JSON.stringify(input) : "";
  return oneLine(`${name} ${subject ?? rest}`, length);
}

/** The paths in a patch or a list of edits. */
function filesNamed({ patch, edits }: JsonObject): string | undefined {
  const paths = Array.isArray(edits)
    ? edits.map((edit) => stringAt(edit, "path"))
    : String(patch).match(/(?<=^\*\*\* (?:\w{3,6} File|Move to): ).+/gm);
  return [...new Set(paths)].join(", ") || undefined;
}

const MOST_NAMED_FILES = 8;

/** The files that a turn changed, on one line. */
export function describeChanged(paths: readonly string[]): string {
  const more = paths.length > MOST_NAMED_FILES ? ` and ${paths.length - MOST_NAMED_FILES} more` : "";
  return `Changed: ${paths
    .slice(0, MOST_NAMED_FILES)
    .map((path) => oneLine(path, 120))
    .join(", ")}${more}`;
}
