// Lays a request out with the Jinja template that a model's makers put in its file.
import { Template } from "@huggingface/jinja";
import { isJsonObject, type Json, type JsonObject, tryParseObject } from "../../../shared/json.ts";
import type { Message, ModelRequest, ToolCall, ToolSpec } from "../../../shared/models/model.ts";

export type Conversation = Pick<ModelRequest, "system" | "messages" | "tools">;

export const CALL_OPENING = "<tool_call>";
export const CALL_CLOSING = "</tool_call>";

/**
 * How a model's calls reach its prompt.
 * - `tagged`: the template writes them, as JSON in `<tool_call>` tags (Qwen3).
 * - `own`: the template writes them in another syntax that the agent can read (Llama 3, Qwen3-Coder, gpt-oss).
 * - `in_text`: the template asks for tagged calls, and leaves them to a message's text (SmolLM3).
 * - `taught`: the template is of no help, so the system prompt asks for tagged calls.
 */
export type CallSyntax = "tagged" | "own" | "in_text" | "taught";

type TemplateMessage = JsonObject & { role: string; content: string };

/** The day in a date that a template prints. Without it, a prefix that is kept on disk lasts a month. */
const DAY_OF_MONTH = /(?<=strftime_now\(["'][^"']*)(?:-%d|%d,? ?)/g;

const PROBE: Conversation = {
  system: "probe_system",
  tools: [{ name: "probe", description: "probe_tool", parameters: { type: "object", properties: {} } }],
  messages: [
    { role: "user", text: "?" },
    { role: "assistant", text: "", toolCalls: [{ id: "probecall", name: "probe", arguments: '{"a":1}' }] },
    { role: "tool", callId: "probecall", name: "probe", text: "!", isError: false },
  ],
};

export class ChatTemplate {
  readonly callSyntax: CallSyntax;
  readonly #template: Template;
  readonly #takesPythonTools: boolean;
  readonly #takesSystem: boolean;
  readonly #hasChannels: boolean;

  constructor(
    source: string,
    private readonly markers: { bos_token: string; eos_token: string },
  ) {
    this.#template = new Template(source.replaceAll(DAY_OF_MONTH, ""));
    this.#takesPythonTools = source.includes("xml_tools");
    this.#hasChannels = source.includes("<|channel|>analysis");
    const messages = [{ role: "system", content: PROBE.system }, ...toMessages(PROBE.messages, "tagged")];
    this.#takesSystem = this.#probe(messages.slice(0, 2), []).includes(PROBE.system);
    this.callSyntax = callSyntaxOf(this.#probe(messages, PROBE.tools));
    // A template that this Jinja cannot run fails here, as the model is loaded.
    this.render(PROBE);
  }

  /** The whole prompt, up to where the reply begins, with thinking off. */
  render({ system, messages, tools }: Conversation): string {
    const isTaught = this.callSyntax === "taught";
    const content = isTaught && tools.length > 0 ? `${system}\n\n${teach(tools)}` : system;
    const all = [
      { role: this.#takesSystem ? "system" : "user", content },
      ...toMessages(messages, this.callSyntax),
    ];
    const prompt = this.#fill(isTaught ? joinNeighbours(all) : all, isTaught ? [] : tools);
    // Some templates have no switch for thinking, so the thought is ended before it starts.
    return this.#hasChannels
      ? `${prompt}<|channel|>analysis<|message|><|end|><|start|>assistant`
      : prompt.replace(/<think>\n?$/, "<think>\n\n</think>\n\n");
  }

  #fill(messages: TemplateMessage[], tools: readonly ToolSpec[]): string {
    const specs = tools.map(({ name, description, parameters }) => ({ name, description, parameters }));
    const offer = this.#takesPythonTools
      ? { xml_tools: specs.map((spec) => spaced(spec, pythonLiteral)) }
      : { tools: specs.map((spec) => ({ type: "function", function: spec })) };
    return this.#template.render({
      ...this.markers,
      ...(tools.length > 0 && offer),
      messages,
      add_generation_prompt: true,
      enable_thinking: false,
    });
  }

  /** Nothing when the template refuses, which is how one says that it has no such role. */
  #probe(messages: TemplateMessage[], tools: readonly ToolSpec[]): string {
    try {
      return this.#fill(messages, tools);
    } catch {
      return "";
    }
  }
}

function callSyntaxOf(probed: string): CallSyntax {
  if (!probed.includes("probe_tool")) return "taught";
  if (/<tool_call>\s*\{"name": "probe"/.test(probed)) return "tagged";
  if (/<function=probe>|to=functions\.probe|\{"name": "probe", "parameters": \{"a"/.test(probed))
    return "own";
  return /<tool_call>\s*\{"name"/.test(probed) ? "in_text" : "taught";
}

function toMessages(messages: readonly Message[], syntax: CallSyntax): TemplateMessage[] {
  return messages.map((message): TemplateMessage => {
    const { role, text: content } = message;
    if (message.role === "tool") {
      return syntax === "taught"
        ? { role: "user", content: `<tool_response>\n${content}\n</tool_response>` }
        : { role, content, name: message.name, tool_call_id: message.callId };
    }
    if (message.role === "user" || message.toolCalls.length === 0) return { role, content };
    if (syntax === "tagged" || syntax === "own") {
      const tool_calls = message.toolCalls.map((call) => ({
        id: call.id,
        type: "function",
        function: envelopeOf(call),
      }));
      return { role, content, tool_calls };
    }
    const calls = message.toolCalls.map((call) => tagged(spaced(envelopeOf(call))));
    return { role, content: content.replace(/\S$/, "$&\n") + calls.join("\n") };
  });
}

function envelopeOf({ name, arguments: text }: ToolCall): JsonObject {
  return { name, arguments: tryParseObject(text) ?? {} };
}

function tagged(call: string): string {
  return `${CALL_OPENING}\n${call}\n${CALL_CLOSING}`;
}

function teach(tools: readonly ToolSpec[]): string {
  return [
    "You have these tools:",
    ...tools.map(({ name, description, parameters }) => spaced({ name, description, parameters })),
    "To use one, reply in this form and wait for its result:",
    tagged('{"name": <name>, "arguments": <object>}'),
  ].join("\n");
}

/** Templates that know no tools often demand that roles alternate. */
function joinNeighbours(messages: TemplateMessage[]): TemplateMessage[] {
  const joined: TemplateMessage[] = [];
  for (const message of messages) {
    const last = joined.at(-1);
    if (last?.role === message.role) last.content += `\n\n${message.content}`;
    else joined.push({ ...message });
  }
  return joined;
}

/** On one line with a space after each comma and colon, as Python wrote the models' training data. */
function spaced(value: Json, literal: (scalar: Json) => string = JSON.stringify): string {
  if (Array.isArray(value)) return `[${value.map((item) => spaced(item, literal)).join(", ")}]`;
  if (!isJsonObject(value)) return literal(value);
  const fields = Object.entries(value).map(([key, field]) => `${literal(key)}: ${spaced(field, literal)}`);
  return `{${fields.join(", ")}}`;
}

/** SmolLM3's template prints each tool with Python's `str`, which this Jinja lacks for objects. */
function pythonLiteral(scalar: Json): string {
  if (scalar === null) return "None";
  if (typeof scalar === "boolean") return scalar ? "True" : "False";
  const json = JSON.stringify(scalar);
  if (typeof scalar !== "string" || (scalar.includes("'") && !scalar.includes('"'))) return json;
  return `'${json.slice(1, -1).replaceAll('\\"', '"').replaceAll("'", "\\'")}'`;
}
