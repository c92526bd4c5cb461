import { tryParseJson } from "../../json.ts";
import type { ToolCall } from "../../models/model.ts";
import { survey } from "./arguments.ts";

type TextCall = Omit<ToolCall, "id">;

const NAME = /["']?(?:name|tool)["']?\s*:\s*["']([^"']+)/;
const FIRST_TAG = /<tool_call>|<function=|<\|(?:start|channel)\|>/;

/** `{"name": …, "arguments": …}`. The envelope is kept whole, so that a cut in it can still be seen. */
function fromEnvelope(json: string): TextCall[] {
  const list = survey(json).isTooDeep ? undefined : tryParseJson(json);
  if (Array.isArray(list)) return list.flatMap((entry) => fromEnvelope(JSON.stringify(entry)));
  const name = NAME.exec(json)?.[1];
  return name ? [{ name, arguments: json }] : [];
}

/** `<function=name>{…}</function>`, or with `<parameter=key>value</parameter>` for each argument. */
function fromFunctionTag(tag: string): TextCall[] {
  const [, name, rest = ""] = /^<function=([\w.-]+)[\s=>(]*([\s\S]*)$/.exec(tag) ?? [];
  if (!name) return [];
  const [body = "", afterClose] = rest.split("</function>");
  if (!body.startsWith("<parameter=")) return [{ name, arguments: body.trim().replace(/[)>]$/, "") }];
  // An open string is how the rest of repair knows a call that was cut off.
  if (afterClose === undefined) return [{ name, arguments: '{"' }];
  const entries = body.split("</parameter>").flatMap((parameter) => {
    const [, key, value = ""] = /<parameter=([\w-]+)>\n?([\s\S]*)$/.exec(parameter) ?? [];
    return key ? [[key, value.replace(/\n$/, "")]] : [];
  });
  return [{ name, arguments: JSON.stringify(Object.fromEntries(entries)) }];
}

/** gpt-oss's own format: `<|channel|>commentary to=functions.name<|message|>{…}<|call|>`. */
function fromHarmony(text: string): TextCall[] {
  const [, name, body] = /to=([\w.-]+)[^{]{0,80}<\|message\|>([\s\S]*)$/.exec(text) ?? [];
  return name && body ? [{ name, arguments: body.replace(/<\|call\|>$/, "") }] : [];
}

function fromTags(text: string): TextCall[] {
  if (text.startsWith("<|")) return fromHarmony(text);
  const closing = Math.max(text.lastIndexOf("</tool_call>"), text.lastIndexOf("</function>"));
  const after = closing === -1 ? "" : text.slice(text.indexOf(">", closing) + 1);
  if (after && !FIRST_TAG.test(after)) return [];
  if (text.includes("<function=")) return text.split(/(?=<function=)/).flatMap(fromFunctionTag);
  const bodies = text.split("<tool_call>").map((part) => part.split("</tool_call>")[0]?.trim() ?? "");
  return bodies.filter((body) => /^[[{]/.test(body)).flatMap(fromEnvelope);
}

/**
 * The calls that a message ends with, and the text before them. A call in the middle of prose is an example,
 * and so is plain JSON that names no tool.
 */
export function callsInText(
  message: string,
  isTool: (name: string) => boolean,
): { text: string; calls: TextCall[] } {
  const text = message.trim();
  const tagAt = text.search(FIRST_TAG);
  const tagged = tagAt === -1 ? [] : fromTags(text.slice(tagAt));
  if (tagged.length) return { text: text.slice(0, tagAt).trimEnd(), calls: tagged };

  const fenceAt = text.endsWith("```") ? `\n${text}`.lastIndexOf("\n```", text.length - 4) : -1;
  const jsonAt = fenceAt === -1 ? text.search(/^\[?\s{0,8}\{\s{0,8}["']?(name|tool|type)\b/m) : fenceAt;
  const json =
    fenceAt === -1 ? text.slice(jsonAt).trim() : text.slice(text.indexOf("\n", fenceAt) + 1, -3).trim();
  const isEnvelope = jsonAt !== -1 && /^[[{]/.test(json) && /[}\]]$/.test(json);
  const calls =
    isEnvelope && /["']?(arguments|parameters|args|input)["']?\s*:/.test(json) ? fromEnvelope(json) : [];
  if (calls.length && calls.every(({ name }) => isTool(name)))
    return { text: text.slice(0, jsonAt).trimEnd(), calls };
  return { text: message, calls: [] };
}
