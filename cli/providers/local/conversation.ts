// Turns a request into the engine's terms.

import { isJsonObject, type Json, type JsonObject, tryParseJson } from "../../../shared/json.ts";
import type { ModelRequest, ToolSpec } from "../../../shared/models/model.ts";
import type { EngineCall, Functions, HistoryItem } from "./engine-api.ts";

/** The engine keeps a turn's replies, calls and results in one item, and goes on with the last item. */
export function toHistory({ system, messages }: Pick<ModelRequest, "system" | "messages">): HistoryItem[] {
  const history: HistoryItem[] = [{ type: "system", text: system }];
  const calls = new Map<string, EngineCall>();
  const openResponse = () => {
    const last = history.at(-1);
    if (last?.type === "model") return last.response;
    const response: (string | EngineCall)[] = [];
    history.push({ type: "model", response });
    return response;
  };

  for (const message of messages) {
    if (message.role === "user") history.push({ type: "user", text: message.text });
    else if (message.role === "tool") {
      const call = calls.get(message.callId);
      if (call) call.result = message.text;
    } else {
      const response = openResponse();
      if (message.text) response.push(message.text);
      for (const [index, { id, name, arguments: text }] of message.toolCalls.entries()) {
        const params = tryParseJson(text) ?? {};
        const call: EngineCall = {
          type: "functionCall",
          name,
          params,
          result: "",
          startsNewChunk: index === 0,
        };
        calls.set(id, call);
        response.push(call);
      }
    }
  }
  openResponse();
  return history;
}

/** Undefined for no tools, which is how the engine is told not to look for calls. */
export function toFunctions(
  tools: readonly ToolSpec[],
  adapt = (schema: JsonObject) => schema,
): Functions | undefined {
  if (tools.length === 0) return undefined;
  return Object.fromEntries(
    tools.map(({ name, description, parameters }) => [name, { description, params: adapt(parameters) }]),
  );
}

const SCALARS: Json[] = ["string", "number", "integer", "boolean"];
const ANY_VALUE: JsonObject = {
  oneOf: [{ type: [...SCALARS, "null"] }, { type: "array" }, { type: "object", additionalProperties: true }],
};

/**
 * A JSON Schema in the dialect that the engine makes grammars from. That dialect demands every listed
 * property and reads what it does not know as null, so optional arguments become additional ones, and
 * anything unusual becomes any value. The tool pipeline still validates against the real schema.
 */
export function grammarSchema(schema: Json | undefined): JsonObject {
  if (!isJsonObject(schema)) return ANY_VALUE;
  const { type = null, properties, required } = schema;
  if (Array.isArray(schema.enum) && schema.enum.every((value) => typeof value !== "object"))
    return { enum: schema.enum };
  if (SCALARS.includes(type)) return { type };
  if (type === "array") return { type, items: grammarSchema(schema.items) };
  if (type !== "object") return ANY_VALUE;
  if (!isJsonObject(properties)) return { type, additionalProperties: true };

  const names = Object.keys(properties);
  const needed = names.filter((name) => Array.isArray(required) && required.includes(name));
  return {
    type,
    properties: Object.fromEntries(needed.map((name) => [name, grammarSchema(properties[name])])),
    ...(needed.length < names.length && { additionalProperties: true, maxProperties: names.length }),
  };
}
