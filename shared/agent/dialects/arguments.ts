import { jsonrepair } from "jsonrepair";
import { isJsonObject, type Json, type JsonObject, tryParseJson, valueAt } from "../../json.ts";
import type { ToolSpec } from "../../models/model.ts";

export class Unrepairable extends Error {}

export const CUT_OFF =
  "The call was cut off, so it was not run. Send it again. If it is long, use smaller pieces: edit a file rather than rewrite it.";

const MAX_DEPTH = 64;

const WRAPPERS = ["arguments", "parameters", "args", "input"];

/** What models call our arguments, after `plain`. */
const SYNONYMS: Record<string, readonly string[]> = {
  path: [
    "filepath",
    "filename",
    "file",
    "targetfile",
    "absolutepath",
    "imagepath",
    "image",
    "directory",
    "dir",
  ],
  command: ["cmd", "script", "commandline", "code"],
  content: ["contents", "text", "filetext", "body", "data", "code"],
  old_text: ["oldstring", "oldstr", "old", "oldcontent", "search", "find"],
  new_text: ["newstring", "newstr", "new", "newcontent", "replace", "replacement"],
  replace_all: ["all", "global"],
  pattern: ["query", "regex", "glob", "search", "q"],
  query: ["q", "search", "searchquery", "searchterm"],
  offset: ["startline", "linestart", "start", "from"],
  limit: ["lines", "maxlines", "count"],
  timeout: ["timeoutseconds", "timeoutsecs"],
  url: ["uri", "link", "href"],
  question: ["prompt", "query"],
};

/** A name without its letter case and separators. */
export function plain(name: string): string {
  return name.toLowerCase().replace(/[^a-z\d]/g, "");
}

/** How far JSON text nests, and what its end leaves open. It also reads text that does not parse. */
export function survey(text: string): { isTooDeep: boolean; inString: boolean; inBrackets: boolean } {
  let quote: string | undefined;
  let [depth, deepest] = [0, 0];
  for (let at = 0; at < text.length; at++) {
    const character = text[at];
    if (character === "\\") at++;
    else if (quote) quote = character === quote ? undefined : quote;
    else if (character === '"' || character === "'") quote = character;
    else if (character === "{" || character === "[") deepest = Math.max(deepest, ++depth);
    else if (character === "}" || character === "]") depth--;
  }
  return { isTooDeep: deepest > MAX_DEPTH, inString: quote !== undefined, inBrackets: depth > 0 };
}

function parseLoosely(text: string): Json | undefined {
  // A backslash that starts no JSON escape was meant as it stands, as in a regex; the library would drop it.
  const escaped = text.replace(/\\(["'\\/bfnrt]|u[\da-fA-F]{4})?/g, (whole, valid) =>
    valid ? whole : "\\\\",
  );
  try {
    return JSON.parse(jsonrepair(escaped));
  } catch {
    return undefined;
  }
}

/** Reads loose JSON. Text that may have been cut short is never completed for a call that changes things. */
export function parseArguments(raw: string, changesThings: boolean): JsonObject {
  const text = raw
    .trim()
    .replace(/^```\w*|```$/g, "")
    .trim();
  if (!text) return {};
  const { isTooDeep, inString, inBrackets } = survey(text);
  if (isTooDeep) throw new Unrepairable(`The arguments nest more than ${MAX_DEPTH} deep.`);
  let value = tryParseJson(text);
  if (typeof value === "string") return parseArguments(value, changesThings);
  if (value === undefined && text.startsWith("{")) {
    if (inString || (changesThings && (inBrackets || !text.endsWith("}")))) throw new Unrepairable(CUT_OFF);
    value = parseLoosely(text);
  }
  if (!isJsonObject(value)) throw new Unrepairable("The arguments are not a JSON object.");
  return value;
}

function propertiesOf({ parameters }: ToolSpec): JsonObject {
  return isJsonObject(parameters.properties) ? parameters.properties : {};
}

/** The arguments inside `{"name": …, "arguments": {…}}` and its kin. */
export function unwrap(input: JsonObject, changesThings: boolean, tool?: ToolSpec): JsonObject {
  const key = WRAPPERS.find((wrapper) => wrapper in input && !(tool && wrapper in propertiesOf(tool)));
  const inner = key && input[key];
  if (isJsonObject(inner)) return inner;
  return typeof inner === "string" && inner.trimStart().startsWith("{")
    ? parseArguments(inner, changesThings)
    : input;
}

/** Undefined drops the argument. */
function coerce(value: Json, schema: Json | undefined): Json | undefined {
  const type = isJsonObject(schema) ? schema.type : undefined;
  if (typeof type !== "string" || type === "null") return value;
  if (value === null) return undefined;
  if (type === "string") return typeof value === "number" ? String(value) : value;
  if (typeof value !== "string" || survey(value).isTooDeep) return value;
  return value === "" ? undefined : (tryParseJson(type === "boolean" ? value.toLowerCase() : value) ?? value);
}

/** Gives near-miss arguments their real names and types. */
export function fitArguments(input: JsonObject, tool: ToolSpec): JsonObject {
  const properties = propertiesOf(tool);
  const missing = Object.keys(properties).filter((name) => !(name in input));
  const entries = Object.entries(input).flatMap(([given, value]): [string, Json][] => {
    const means = (name: string) => plain(name) === plain(given) || SYNONYMS[name]?.includes(plain(given));
    const name = given in properties ? given : (missing.find(means) ?? given);
    const fitted = coerce(value, properties[name]);
    return fitted === undefined ? [] : [[name, fitted]];
  });
  const fitted = Object.fromEntries(entries);
  if (tool.name === "multi_edit") return withWholeEdits(fitted, tool);
  return tool.name === "write_file" ? withJsonAsText(fitted) : fitted;
}

/** Other agents' form of this call names the file once, beside the edits. */
function withWholeEdits({ edits, ...shared }: JsonObject, tool: ToolSpec): JsonObject {
  const parameters = valueAt(tool.parameters, "properties", "edits", "items");
  if (!Array.isArray(edits) || !isJsonObject(parameters)) return shared;
  const fit = (input: JsonObject) => fitArguments(input, { ...tool, name: "edit_file", parameters });
  return { edits: edits.map((edit) => (isJsonObject(edit) ? { ...fit(shared), ...fit(edit) } : edit)) };
}

/** Small models give a JSON file's content as the value itself. */
function withJsonAsText(input: JsonObject): JsonObject {
  const { path, content } = input;
  if (typeof content !== "object" || typeof path !== "string" || !/\.json$/i.test(path)) return input;
  return { ...input, content: `${JSON.stringify(content, null, 2)}\n` };
}

/** A call's right shape, such as `read_file {"path": string, "limit"?: integer}`. */
export function shapeOf(tool: ToolSpec): string {
  const { required } = tool.parameters;
  const fields = Object.entries(propertiesOf(tool)).map(([name, schema]) => {
    const optional = Array.isArray(required) && required.includes(name) ? "" : "?";
    return `"${name}"${optional}: ${(isJsonObject(schema) && schema.type) || "any"}`;
  });
  return `${tool.name} {${fields.join(", ")}}`;
}
