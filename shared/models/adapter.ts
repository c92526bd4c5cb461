// What every wire format has in common.

import { type Json, type JsonObject, tryParseObject } from "../json.ts";
import type { ModelSpec } from "./catalogue.ts";
import type { Endpoint } from "./endpoint.ts";
import type {
  AssistantMessage,
  CallOptions,
  Message,
  ModelReply,
  ModelRequest,
  Reasoning,
  ToolCall,
  Usage,
} from "./model.ts";

/** A model at a server. */
export interface ServedModel {
  endpoint: Endpoint;
  model: string;
  spec: ModelSpec;
}

/** How a reader of a stream reports on it. `alive` says that the reply has grown, and the server has not stalled. */
export interface StreamWatcher {
  onEvent: CallOptions["onEvent"];
  alive(): void;
  mostCalls?: number;
}

/** Whether the newest of a reply's whole calls shows that they will go on without end. */
export function callsRunAway(calls: readonly Omit<ToolCall, "id">[], most: number): boolean {
  return (
    calls.length > most || new Set(calls.map((call) => `${call.name} ${call.arguments}`)).size < calls.length
  );
}

/** It has a cost only where the server names one. */
export type UnpricedReply = Omit<ModelReply, "costUsd"> & { costUsd?: number };

/** Makes one attempt in one wire format. */
export type Adapter = (request: ModelRequest, options: CallOptions) => Promise<UnpricedReply>;

/** What the provider asked to have back, if this very format and model made it. */
export function nativeOf({ native }: AssistantMessage, format: string, model: string): Json | undefined {
  return native?.format === format && native.model === model ? native.data : undefined;
}

/** The message's reasoning, under its field's name, if this kind of model made it and the server takes that field. */
export function reasoningOf(
  { reasoning }: AssistantMessage,
  model: string,
  fields: readonly Reasoning["field"][],
): Partial<Record<Reasoning["field"], string>> {
  const returns =
    reasoning && fields.includes(reasoning.field) && familyOf(reasoning.model) === familyOf(model);
  return returns ? { [reasoning.field]: reasoning.text } : {};
}

/** An id without its maker and its size: gpt-oss-20b can follow what gpt-oss-120b thought. */
function familyOf(id: string): string {
  return id.toLowerCase().replace(/^.*\/|[-:]\d+(\.\d+)?b\b.*/g, "");
}

export function cacheCounts(read = 0, written = 0): Pick<Usage, "cached" | "cache_write"> {
  return { ...(read > 0 && { cached: read }), ...(written > 0 && { cache_write: written }) };
}

/** Servers refuse a history with broken arguments in it. The call's result has already told the model. */
export function argumentsOf(call: ToolCall): JsonObject {
  return tryParseObject(call.arguments) ?? {};
}

/** Another model's failed call may have a name, such as `repo_browser.open_file`, that this provider refuses. */
export function portableName({ name }: ToolCall): string {
  return name.replace(/[^\w-]/g, "_").slice(0, 64) || "unnamed";
}

/** Nine letters and digits, the one shape of id that every server takes. */
export function callId(serial = Math.floor(Math.random() * 36 ** 8)): string {
  return `c${serial.toString(36).padStart(8, "0")}`;
}

/**
 * Renames the calls whose ids repeat or do not fit `accepted`, as another provider's may not.
 * A new id depends only on earlier messages, so a cached prefix stays as it was.
 */
export function withValidCallIds(messages: readonly Message[], accepted: RegExp): Message[] {
  const used = new Set<string>();
  let awaited: { from: string; to: string }[] = [];
  let serial = 0;
  return messages.map((message) => {
    if (message.role === "user") return message;
    if (message.role === "tool") {
      const index = awaited.findIndex(({ from }) => from === message.callId);
      const [match] = index < 0 ? [] : awaited.splice(index, 1);
      return { ...message, callId: match?.to ?? message.callId };
    }
    awaited = [];
    const toolCalls = message.toolCalls.map((call) => {
      let { id } = call;
      while (used.has(id) || !accepted.test(id)) id = callId(serial++);
      used.add(id);
      awaited.push({ from: call.id, to: id });
      return { ...call, id };
    });
    return { ...message, toolCalls };
  });
}
