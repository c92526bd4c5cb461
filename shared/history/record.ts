import { parseEvent, type RecordedEvent } from "../agent/events.ts";
import { type Json, type JsonObject, tryParseJson } from "../json.ts";
import type { ToolCall } from "../models/model.ts";
import { MAX_DEPTH, type Redact, type RowContent } from "./row.ts";

/** An event as a row stores it: every string well-formed and redacted, and nothing that a reader would refuse. */
export function recordOf(event: RecordedEvent, redact: Redact): RowContent {
  // A picture's bytes can look like a key by chance, and hiding that part would ruin it.
  if (event.type === "prompt" && event.images) {
    const { type, data } = recordOf({ ...event, images: undefined }, redact);
    return { type, data: { ...data, images: event.images } };
  }
  const stored =
    event.type === "message"
      ? { ...event, tool_calls: event.tool_calls.map((call) => redactArguments(call, redact)) }
      : event;
  const { type, ...data } = stored;
  return { type, data: clean(data, redact, MAX_DEPTH - 1) as JsonObject };
}

/** Arguments are JSON in a string, where escaping can hide a secret from a pattern. */
function redactArguments(call: ToolCall, redact: Redact): ToolCall {
  const parsed = tryParseJson(call.arguments);
  const redacted = JSON.stringify(clean(parsed, redact, MAX_DEPTH));
  const untouched = JSON.stringify(clean(parsed, (text) => text, MAX_DEPTH));
  return redacted === untouched ? call : { ...call, arguments: redacted };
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

/** The event in a row. Undefined for an unknown type or a malformed event. */
export function eventOf({ type, data }: RowContent): RecordedEvent | undefined {
  return parseEvent({ ...data, type });
}

export function eventsOf(rows: readonly RowContent[]): RecordedEvent[] {
  return rows.flatMap((row) => eventOf(row) ?? []);
}

/** The event as it would be logged now. This must come before any escaping or cutting, which would disguise a secret. */
export function redactEvent(event: RecordedEvent, redact: Redact): RecordedEvent | undefined {
  return eventOf(recordOf(event, redact));
}
