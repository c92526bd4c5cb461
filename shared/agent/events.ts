// Events are public: they are the lines of stream-json and, where recorded, the rows of the history.
import * as z from "zod/mini";
import { isJsonObject, type JsonObject } from "../json.ts";
import type { ChainEvent } from "../models/model-chain.ts";

/** Completed facts. Each becomes one history row, and every request can be rebuilt from these alone. */
function recordedEvents() {
  const text = z.string();
  const count = z.number();
  const mark = z.optional(z.literal(true));
  const substrate = z.enum(["agent", "chat", "image", "ask"]);
  const usage = z.optional(
    z.object({ input: count, output: count, cached: z.optional(count), cache_write: z.optional(count) }),
  );
  const event = <Type extends string, Shape extends z.core.$ZodShape>(type: Type, shape: Shape) =>
    z.object({
      type: z.literal(type),
      /** The sub-agent that this belongs to. Absent for the conversation's own events. */
      agent: z.optional(text),
      ...shape,
    });

  return z.discriminatedUnion("type", [
    event("session", { folder: text, git_commit: z.nullable(text), forked_from: z.optional(text) }),
    event("prompt", {
      text,
      substrate,
      /** Piped input, mentioned files, skills and a hook's context. */
      attachments: z.optional(z.array(z.object({ name: text, text }))),
      /** Only when the model was given them. Descriptions of them are attachments. */
      images: z.optional(z.array(z.object({ mediaType: text, base64: text }))),
      /** Typed during a turn, which it joins. */
      steering: mark,
    }),
    event("message", {
      text,
      /** After repair, so their arguments are always JSON. */
      tool_calls: z.array(z.object({ id: text, name: text, arguments: text })),
      route: text,
      model: text,
      usage,
      /** Unsigned reasoning, which goes back to the model for the rest of the turn. */
      reasoning: z.optional(
        z.object({ field: z.enum(["reasoning", "reasoning_content", "thinking"]), model: text, text }),
      ),
      /** The allowance of the request that this answers. Absent when the conversation was not sent for it. */
      max_tokens: z.optional(count),
      /** The reply broke off, and this is what had come. */
      stopped: mark,
    }),
    event("tool_call", {
      call_id: text,
      name: text,
      arguments: z.custom<JsonObject>(isJsonObject),
      /** `allowed` needed no question, `approved` and `denied` are answers, `blocked` is a rule or hook, `invalid` never got that far. */
      approval: z.enum(["allowed", "approved", "denied", "blocked", "invalid"]),
      repaired: mark,
    }),
    event("tool_result", {
      call_id: text,
      name: text,
      /** As the model saw it. */
      text,
      is_error: z.boolean(),
      /** A path relative to the working folder with forward slashes, and SHA-256 hashes; null is no file. */
      change: z.optional(z.object({ path: text, before: z.nullable(text), after: text })),
      /** The model knows all that the changed file now holds. */
      whole: mark,
      /** In place of those two, when the call wrote several files or removed one. */
      files: z.optional(
        z.array(z.object({ path: text, before: z.nullable(text), after: z.nullable(text), whole: mark })),
      ),
      /** A unified diff of the change, for people. */
      diff: z.optional(text),
      /** Survives compaction. */
      pinned: mark,
    }),
    /** What a command or an MCP tool changed in the project, or what was taken back. */
    event("changes", {
      cause: z.enum(["call", "undo", "redo", "rewind"]),
      call_id: z.optional(text),
      files: z.array(
        z.object({
          path: text,
          /** A hash of a file's bytes or a link's target, `folder`, `?` for what was not read, or null for nothing. */
          before: z.nullable(text),
          after: z.nullable(text),
          /** The new mode, where it changed or is unusual. */
          mode: z.optional(count),
          link: z.optional(text),
          /** Each puts `text` in place of `removed` lines of the old file, from the one numbered `line`. */
          edits: z.optional(z.array(z.object({ line: count, removed: count, text }))),
          /** Why the new content is not here. */
          withheld: z.optional(text),
        }),
      ),
      /** How many more files changed than are listed. */
      more: z.optional(count),
    }),
    /** The plan that the user accepted, as it stands after a change. */
    event("plan", { text, steps: z.array(z.object({ text, done: z.boolean() })) }),
    event("compaction", {
      /** `tool_output` replaces what `dropped` names; `summary` replaces old steps with `summary`. */
      stage: z.enum(["tool_output", "summary"]),
      /** How many of the newest steps were left whole. */
      kept_steps: count,
      summary: z.optional(text),
      tokens_before: count,
      /** What now stands for a call's result. Steps are counted from the oldest in view. */
      dropped: z.optional(z.array(z.object({ step: count, call: count, text }))),
      /** How many of the newest turns stay in view. */
      kept_turns: z.optional(count),
      /** Opens the conversation from now on, in place of what has left it. */
      lead: z.optional(text),
    }),
    event("turn_end", {
      /** The answer, the question that is waiting, or what went wrong. */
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
      /** Absent from the rows of version 0.1.0. */
      changed_files: z.optional(z.array(text)),
      substrate,
      provider: text,
      model: text,
    }),
    /** A proxy's signature on an earlier row's hash. It is logged, and not shown. */
    event("receipt", { proxy: text, receipt: text }),

    // The rest is what polycode itself tells the model. It is logged, and not shown.

    /** The start of every request from here on. */
    event("frame", {
      /** The SHA-256 hashes of the system prompt and of the tools' JSON. */
      system: text,
      tools: text,
      /** The hash of a caller's instructions, which end the system prompt and are never stored. */
      instructions: z.optional(text),
      /** The text of each hash that the session has not named before. */
      texts: z.optional(z.record(text, text)),
    }),
    /** How the turn's prompt is put to the model, when that is not just as it was given. */
    event("briefing", {
      recalled: z.optional(text),
      /** What was read and run for a small model. */
      findings: z.optional(text),
      /** In place of the prompt and its attachments: their ends when they are too long, or a sub-agent's task. */
      request: z.optional(text),
      guidance: z.optional(text),
      other_sessions: mark,
    }),
    /** Said after the newest step, such as a correction. */
    event("note", {
      text,
      /** It takes the place of the turn's steps so far. */
      afresh: mark,
    }),
    /** A request beside the conversation, such as for a summary. */
    event("aside", {
      system: text,
      text,
      /** The hashes of the pictures that went with it. */
      images: z.optional(z.array(text)),
      max_tokens: count,
      /** Absent when the request failed. */
      reply: z.optional(text),
      model: text,
      usage,
      other_sessions: mark,
    }),
  ]);
}

/** Built on first use: a new session never needs it. */
let schema: ReturnType<typeof recordedEvents> | undefined;

/** The event, less any unknown fields. Undefined for an unknown type or a malformed event. */
export function parseEvent(value: unknown) {
  schema ??= recordedEvents();
  return schema.safeParse(value).data;
}

// Taken from the function, whose type is written out in full, so that the package's types need no zod.
export type RecordedEvent = NonNullable<ReturnType<typeof parseEvent>>;
export type EventOf<Type extends RecordedEvent["type"]> = Extract<RecordedEvent, { type: Type }>;

export type SessionEvent = EventOf<"session">;
export type PromptEvent = EventOf<"prompt">;
export type MessageEvent = EventOf<"message">;
export type ToolCallEvent = EventOf<"tool_call">;
export type ToolResultEvent = EventOf<"tool_result">;
export type CompactionEvent = EventOf<"compaction">;
export type TurnEndEvent = EventOf<"turn_end">;

export type TurnResult = Omit<TurnEndEvent, "type" | "agent">;
export type Outcome = Pick<TurnResult, "result" | "stop_reason">;
export type StopReason = TurnResult["stop_reason"];
export type Substrate = PromptEvent["substrate"];
export type Attachment = NonNullable<PromptEvent["attachments"]>[number];
export type Approval = ToolCallEvent["approval"];
export type WrittenFile = NonNullable<ToolResultEvent["files"]>[number];
export type FileChange = NonNullable<ToolResultEvent["change"]>;

/** Shown as it happens and never stored. */
export type LiveEvent =
  | ChainEvent
  | { type: "start"; session_id: string }
  | { type: "tool_output"; call_id: string; text: string }
  | {
      type: "status";
      context_tokens: number;
      context_budget: number;
      turns_remaining?: number;
      tokens_remaining?: number;
    };

const UNSHOWN = ["frame", "briefing", "note", "aside", "receipt"] as const;
export type ShownEvent = Exclude<RecordedEvent, { type: (typeof UNSHOWN)[number] }>;

export function isShown(event: RecordedEvent): event is ShownEvent {
  return !UNSHOWN.some((type) => type === event.type);
}

export type AgentEvent = ShownEvent | LiveEvent;

/** What is worth remembering of a finished turn. */
export interface TurnDigest {
  /** ISO 8601. */
  time: string;
  prompt: string;
  answer: string;
  changedFiles: string[];
}

export type Notify = (level: "info" | "warning", text: string) => void;
