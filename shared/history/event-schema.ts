import * as z from "zod/mini";
import { isRecorded, type RecordedEvent } from "../agent/events.ts";
import { isJsonObject, type JsonObject } from "../json.ts";
import type { RowContent } from "./row.ts";

function eventSchema() {
  const text = z.string();
  const count = z.number();
  const mark = z.optional(z.literal(true));
  const agent = z.optional(text);
  const substrate = z.enum(["agent", "chat", "image", "ask"]);
  return z.discriminatedUnion("type", [
    z.object({
      type: z.literal("session"),
      folder: text,
      git_commit: z.nullable(text),
      forked_from: z.optional(text),
    }),
    z.object({
      type: z.literal("prompt"),
      text,
      substrate,
      attachments: z.optional(z.array(z.object({ name: text, text }))),
      steering: mark,
    }),
    z.object({
      type: z.literal("message"),
      agent,
      text,
      tool_calls: z.array(z.object({ id: text, name: text, arguments: text })),
      route: text,
      model: text,
      usage: z.optional(
        z.object({ input: count, output: count, cached: z.optional(count), cache_write: z.optional(count) }),
      ),
    }),
    z.object({
      type: z.literal("tool_call"),
      agent,
      call_id: text,
      name: text,
      arguments: z.custom<JsonObject>(isJsonObject),
      approval: z.enum(["allowed", "approved", "denied", "blocked", "invalid"]),
      repaired: mark,
    }),
    z.object({
      type: z.literal("tool_result"),
      agent,
      call_id: text,
      name: text,
      text,
      is_error: z.boolean(),
      change: z.optional(z.object({ path: text, before: z.nullable(text), after: text })),
      diff: z.optional(text),
      pinned: mark,
    }),
    z.object({
      type: z.literal("compaction"),
      agent,
      stage: z.enum(["tool_output", "summary"]),
      kept_steps: count,
      summary: z.optional(text),
      tokens_before: count,
    }),
    z.object({
      type: z.literal("turn_end"),
      result: text,
      is_error: z.boolean(),
      stop_reason: z.enum([
        "done",
        "needs_input",
        "max_steps",
        "unreliable_model",
        "hook_blocked",
        "secret_blocked",
        "rate_limited",
        "interrupted",
        "error",
      ]),
      cost_usd: count,
      tokens: z.object({ input: count, output: count }),
      reliability: z.object({
        tool_calls: count,
        repaired: count,
        parse_errors: count,
        gave_up: z.boolean(),
      }),
      fell_back_to: z.array(text),
      denied: count,
      substrate,
      provider: text,
      model: text,
    }),
  ]);
}

/** Built on first use: a new session never needs it. */
let schema: z.ZodMiniType<RecordedEvent> | undefined;

/** The event in a row, less any unknown fields. Undefined for an unknown type or a malformed event. */
export function eventOf({ type, data }: RowContent): RecordedEvent | undefined {
  if (!isRecorded({ type })) return undefined;
  schema ??= eventSchema();
  return schema.safeParse({ ...data, type }).data;
}

export function eventsOf(rows: readonly RowContent[]): RecordedEvent[] {
  return rows.flatMap((row) => eventOf(row) ?? []);
}
