// A tool's schema in the form that every provider takes. One odd schema from an MCP server would fail every request.
import { isJsonObject, type Json, type JsonObject, valueAt } from "../json.ts";

const words = (text: string) => new Set(text.split(/\s+/));
const PLAIN = words(`type description title default enum const required format pattern examples $ref
  minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength
  minItems maxItems uniqueItems minProperties maxProperties dependentRequired`);
/** Hold a schema, or a list of them. */
const NESTED = words(`items prefixItems contains additionalProperties propertyNames
  anyOf oneOf allOf not if then else`);
/** Hold schemas by name. */
const NAMED = words("properties patternProperties $defs definitions");
/** Anthropic or OpenAI refuses each of these at the root. */
const NOT_AT_ROOT = words("anyOf oneOf allOf not if then else enum const $ref");
/** What lies deeper takes any value. */
const MAX_DEPTH = 32;

/** It may admit more than `schema` does, never less: the tool checks its own arguments. */
export function portableSchema(schema: JsonObject): JsonObject {
  const root = standard(schema, 0);
  const kept = Object.entries(root).filter(([keyword]) => !NOT_AT_ROOT.has(keyword));
  const { properties, required } = argumentsIn(root, root, new Set());
  return {
    ...Object.fromEntries(kept),
    type: "object",
    properties,
    ...(required.length > 0 && { required }),
  };
}

/** The arguments that any branch has, and of those the ones that every branch needs. */
function argumentsIn(
  schema: Json | undefined,
  root: JsonObject,
  followed: Set<string>,
): { properties: JsonObject; required: string[] } {
  if (!isJsonObject(schema)) return { properties: {}, required: [] };
  const read = (branches: Json | undefined) =>
    (Array.isArray(branches) ? branches : []).map((branch) => argumentsIn(branch, root, followed));
  const all = read([...[schema.allOf ?? []].flat(), referent(schema, root, followed)]);
  const some = [...read(schema.anyOf), ...read(schema.oneOf)];

  const variants = new Map<string, Json[]>();
  for (const [name, variant] of [...all, ...some].flatMap(({ properties }) => Object.entries(properties))) {
    const known = variants.get(name) ?? [];
    if (!known.some((other) => JSON.stringify(other) === JSON.stringify(variant)))
      variants.set(name, [...known, variant]);
  }
  const merged = [...variants].map(([name, list]) => [name, list.length > 1 ? { anyOf: list } : list[0]]);
  const own = Array.isArray(schema.required)
    ? schema.required.filter((name) => typeof name === "string")
    : [];
  const common =
    some[0]?.required.filter((name) => some.every(({ required }) => required.includes(name))) ?? [];
  return {
    properties: { ...Object.fromEntries(merged), ...(isJsonObject(schema.properties) && schema.properties) },
    required: [...new Set([...own, ...all.flatMap(({ required }) => required), ...common])],
  };
}

/** What a `$ref` within the schema names. Each is followed once, so that a circle ends. */
function referent({ $ref }: JsonObject, root: JsonObject, followed: Set<string>): Json {
  if (typeof $ref !== "string" || !$ref.startsWith("#/") || followed.has($ref)) return null;
  followed.add($ref);
  return valueAt(root, ...$ref.split("/").slice(1)) ?? null;
}

/** Without keywords from outside JSON Schema, such as `nullable`, and without the forms of its older drafts. */
function standard(schema: Json, depth: number): JsonObject {
  if (!isJsonObject(schema) || depth > MAX_DEPTH) return {};
  const inner = (value: Json) => standard(value, depth + 1);
  const kept: JsonObject = {};
  for (const [keyword, value] of Object.entries(schema)) {
    if (typeof value === "boolean" && /^(required|exclusive)/.test(keyword)) continue;
    if (PLAIN.has(keyword) || (keyword === "additionalProperties" && typeof value === "boolean"))
      kept[keyword] = value;
    else if (NESTED.has(keyword)) kept[keyword] = Array.isArray(value) ? value.map(inner) : inner(value);
    else if (NAMED.has(keyword) && isJsonObject(value))
      kept[keyword] = Object.fromEntries(Object.entries(value).map(([name, one]) => [name, inner(one)]));
  }
  if (Array.isArray(kept.items)) kept.items = kept.items.length > 0 ? { anyOf: kept.items } : {};
  // OpenAI and Gemini refuse a list that does not say what it holds.
  if ([kept.type].flat().includes("array")) kept.items ??= {};
  if (schema.nullable === true && typeof kept.type === "string") kept.type = [kept.type, "null"];
  return kept;
}
