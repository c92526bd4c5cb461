import {
  applyEdits,
  findNodeAtLocation,
  modify,
  type ParseError,
  parse,
  parseTree,
  printParseErrorCode,
} from "jsonc-parser";
import type * as z from "zod/mini";
import { UsageError } from "../../shared/errors.ts";
import { type Json, valueAt, withoutNulls } from "../../shared/json.ts";
import { describeIssue, faultAt, readConfigText, updateConfigText } from "./config-file.ts";
import { homeFile } from "./paths.ts";

const LENIENT = { allowTrailingComma: true, allowEmptyContent: true };

/**
 * Reads JSON as people save it: with a BOM, comments or trailing commas. An empty file is `{}`, and a missing
 * one undefined. A null field is a missing one, as many programs write it. A fault is a `UsageError` with the file and line.
 */
export function readJsonFile(path: string | undefined): Json | undefined;
export function readJsonFile<T>(path: string | undefined, schema: z.ZodMiniType<T>): T | undefined;
export function readJsonFile(path: string | undefined, schema?: z.ZodMiniType): unknown {
  const text = path && readConfigText(path);
  if (!path || text === undefined) return undefined;
  const value = parseJson(path, text);
  const result = schema?.safeParse(value);
  const issue = result?.error?.issues[0];
  if (issue) throw faultAt(path, text, offsetOf(text, issue.path), describeIssue(issue));
  return result ? result.data : value;
}

/** For a file in which null is a value like any other. */
export function readExactJson(path: string): Json | undefined {
  const text = readConfigText(path);
  return text === undefined ? undefined : parseJson(path, text, (value) => value);
}

function parseJson(path: string, text: string, tidy = withoutNulls): Json {
  const errors: ParseError[] = [];
  let value: Json | undefined;
  try {
    value = tidy(parse(text, errors, LENIENT));
  } catch {
    throw new UsageError(`${path}: the content is nested too deeply.`);
  }
  const [first] = errors;
  if (!first) return value === undefined ? {} : value;
  const fault = printParseErrorCode(first.error).replace(/(?<=.)[A-Z]/g, " $&");
  throw faultAt(path, text, first.offset, `not valid JSON (${fault.toLowerCase()}).`);
}

/** Where the value is, or the nearest thing around it when it is missing. */
function offsetOf(text: string, keys: readonly PropertyKey[]): number {
  const tree = parseTree(text, [], LENIENT);
  if (!tree || keys.length === 0) return tree?.offset ?? 0;
  const location = keys.filter((key) => typeof key !== "symbol");
  return findNodeAtLocation(tree, location)?.offset ?? offsetOf(text, keys.slice(0, -1));
}

/** Replaces one value, given what is there now, under a lock. Comments and every other value stay as written. */
export function updateJsonFile(
  path: string,
  keys: readonly string[],
  update: (current: Json | undefined) => Json | undefined,
): void {
  updateConfigText(path, (saved) => {
    const text = saved || "{}\n";
    const current = valueAt(parseJson(path, text), ...keys);
    const value = update(current);
    if (value === undefined && current === undefined) return undefined;
    const formattingOptions = {
      insertSpaces: !/^\t/m.test(text),
      tabSize: /^ +(?=")/m.exec(text)?.[0].length ?? 2,
    };
    return applyEdits(text, modify(text, [...keys], value, { formattingOptions }));
  });
}

/** Sets one value in the home `settings.json`, such as `["local", "fallback"]`. Undefined removes it. */
export function saveSetting(configHome: string, keys: readonly string[], value: Json | undefined): void {
  updateJsonFile(homeFile(configHome, "settings.json"), keys, () => value);
}
