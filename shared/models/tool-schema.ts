import { isJsonObject, type Json, type JsonObject } from "../json.ts";

const words = (text: string) => new Set(text.split(/\s+/));
const PLAIN = words(`type description title default enum const required format pattern examples $ref
  minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength
  minItems maxItems uniqueItems minProperties maxProperties dependentRequired`);
/** Hold a schema, or a list of them. */
const NESTED = words(`items prefixItems contains additionalProperties propertyNames
  anyOf oneOf allOf not if then else`);
/** Hold schemas by name. */
const NAMED = words("properties patternProperties $defs definitions");

/** Anthropic refuses keywords from outside JSON Schema, such as the `nullable` of many MCP servers. */
export function standardSchema(schema: JsonObject): JsonObject {
  const kept: JsonObject = {};
  for (const [keyword, value] of Object.entries(schema)) {
    if (PLAIN.has(keyword)) kept[keyword] = value;
    else if (NESTED.has(keyword)) kept[keyword] = nested(value);
    else if (NAMED.has(keyword) && isJsonObject(value))
      kept[keyword] = Object.fromEntries(Object.entries(value).map(([name, inner]) => [name, nested(inner)]));
  }
  if (schema.nullable === true && typeof kept.type === "string") kept.type = [kept.type, "null"];
  return kept;
}

function nested(value: Json): Json {
  if (Array.isArray(value)) return value.map(nested);
  return isJsonObject(value) ? standardSchema(value) : value;
}
