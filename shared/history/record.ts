import type { MessageEvent, RecordedEvent } from "../agent/events.ts";
import { type Json, type JsonObject, tryParseJson } from "../json.ts";
import { MAX_DEPTH, type Redact, type RowContent } from "./row.ts";

/** An event as a row stores it: every string well-formed and redacted, and nothing that a reader would refuse. */
export function recordOf(event: RecordedEvent, redact: Redact): RowContent {
  const { type, ...data } = event.type === "message" ? storableMessage(event, redact) : event;
  return { type, data: clean(data, redact, MAX_DEPTH - 1) as JsonObject };
}

function storableMessage(message: MessageEvent, redact: Redact): MessageEvent {
  const cleaned = (value: unknown) => JSON.stringify(clean(value, redact, MAX_DEPTH - 2));
  const isClean = (value: unknown) => cleaned(value) === JSON.stringify(value);
  return {
    ...message,
    // Arguments are JSON in a string, where escaping can hide a secret from a pattern.
    tool_calls: message.tool_calls.map((call) => {
      const parsed = tryParseJson(call.arguments) ?? null;
      const redacted = cleaned(parsed);
      const unredacted = JSON.stringify(clean(parsed, (text) => text, MAX_DEPTH - 2));
      return redacted === unredacted ? call : { ...call, arguments: redacted };
    }),
    // A signed block with one character changed would be refused by its provider.
    native: message.native && isClean(message.native) ? message.native : undefined,
  };
}

function clean(value: unknown, redact: Redact, depthLeft: number): Json {
  if (typeof value === "string") return redact(value.toWellFormed()).toWellFormed();
  if (typeof value === "boolean") return value;
  if (typeof value === "number") return Number.isFinite(value) ? value : null;
  if (typeof value !== "object" || value === null) return null;
  if (depthLeft === 0) return "[nested too deeply]";
  if (Array.isArray(value)) return value.map((item) => clean(item, redact, depthLeft - 1));
  return Object.fromEntries(
    Object.entries(value)
      .filter(([, item]) => item !== undefined)
      .map(([key, item]) => [clean(key, redact, 0), clean(item, redact, depthLeft - 1)]),
  );
}
