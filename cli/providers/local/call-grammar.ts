// The grammar, in llama.cpp's GBNF, that holds a call to a real tool and to that tool's arguments.
import { isJsonObject, type Json, type JsonObject } from "../../../shared/json.ts";
import type { ToolSpec } from "../../../shared/models/model.ts";

/** JSON with the spacing that the templates use, so that a call reads the same in the next step's prompt. */
const JSON_RULES = String.raw`
value ::= string | number | boolean | "null" | array | object
string ::= "\"" ([^"\\\x00-\x1f] | "\\" (["\\/bfnrt] | "u" [0-9a-fA-F]{4}))* "\""
integer ::= "-"? ("0" | [1-9] [0-9]{0,15})
number ::= integer ("." [0-9]{1,16})? ([eE] [-+]? [0-9]{1,3})?
boolean ::= "true" | "false"
array ::= "[" (value (", " value)*)? "]"
object ::= "{" (string ": " value (", " string ": " value)*)? "}"
`;
const SCALARS = ["string", "integer", "number", "boolean"];

/** What may follow `<tool_call>`. A part of a schema that it cannot express allows any value. */
export function callGrammar(tools: readonly ToolSpec[]): string {
  const rules: string[] = [];
  const define = (body: string) => `r${rules.push(body) - 1}`;

  function valueRule(schema: Json | undefined): string {
    if (!isJsonObject(schema)) return "value";
    const { type, enum: choices } = schema;
    if (Array.isArray(choices) && choices.length > 0)
      return define(choices.map((choice) => literal(JSON.stringify(choice))).join(" | "));
    if (type === "object") return objectRule(schema);
    if (type !== "array") return SCALARS.find((scalar) => scalar === type) ?? "value";
    const item = valueRule(schema.items);
    return define(`"[" (${item} (", " ${item})*)? "]"`);
  }

  /** Members come in the schema's order. The rules are built from the last member back. */
  function objectRule({ properties, required }: JsonObject): string {
    if (!isJsonObject(properties)) return "object";
    let asFirst = '"}"';
    let afterAnother = '"}"';
    for (const [name, schema] of Object.entries(properties).reverse()) {
      const onwards = define(`${literal(`${JSON.stringify(name)}: `)} ${valueRule(schema)} ${afterAnother}`);
      const isRequired = Array.isArray(required) && required.includes(name);
      asFirst = isRequired ? onwards : define(`${onwards} | ${asFirst}`);
      afterAnother = define(isRequired ? `", " ${onwards}` : `", " ${onwards} | ${afterAnother}`);
    }
    return define(`"{" ${asFirst}`);
  }

  const calls = tools.map(
    ({ name, parameters }) =>
      `${literal(`${JSON.stringify(name)}, "arguments": `)} ${objectRule(parameters)}`,
  );
  const root = String.raw`root ::= "\n"? "{\"name\": " (${calls.join(" | ")}) "}" "\n"?`;
  return [root, ...rules.map((body, index) => `r${index} ::= ${body}`), JSON_RULES].join("\n");
}

/** GBNF quotes text as JSON does. */
function literal(text: string): string {
  return JSON.stringify(text);
}
