import type { JsonObject } from "../json.ts";
import type { ModelEvent, ToolCall, Usage } from "../models/model.ts";

// Events are public: they are the lines of stream-json and, where recorded, the rows of the history.

export type Substrate = "agent" | "chat" | "image" | "ask";

export type StopReason =
  | "done"
  | "needs_input"
  | "max_steps"
  | "unreliable_model"
  | "hook_blocked"
  | "secret_blocked"
  | "rate_limited"
  | "interrupted"
  | "error";

export interface TurnResult {
  /** The answer, the question that is waiting, or what went wrong. */
  result: string;
  is_error: boolean;
  stop_reason: StopReason;
  cost_usd: number;
  tokens: { input: number; output: number };
  reliability: { tool_calls: number; repaired: number; parse_errors: number; gave_up: boolean };
  fell_back_to: string[];
  denied: number;
  substrate: Substrate;
  provider: string;
  model: string;
}

export type Outcome = Pick<TurnResult, "result" | "stop_reason">;

/** Text that comes with a prompt: piped input, a mentioned file, a skill, a hook's context. */
export interface Attachment {
  name: string;
  text: string;
}

/** A path relative to the working folder with forward slashes, and SHA-256 hashes; null is no file. */
export interface FileChange {
  path: string;
  before: string | null;
  after: string;
}

/** `allowed` needed no question, `approved` and `denied` are answers, `blocked` is a rule or hook, `invalid` never got that far. */
export type Approval = "allowed" | "approved" | "denied" | "blocked" | "invalid";

export interface SessionEvent {
  type: "session";
  folder: string;
  git_commit: string | null;
  forked_from?: string;
}

export interface PromptEvent {
  type: "prompt";
  text: string;
  substrate: Substrate;
  attachments?: Attachment[];
  /** Typed during a turn, which it joins. */
  steering?: true;
}

interface StepEvent {
  /** The sub-agent that took this step. Absent for the conversation's own. */
  agent?: string;
}

export interface MessageEvent extends StepEvent {
  type: "message";
  text: string;
  /** After repair, so their arguments are always JSON. */
  tool_calls: ToolCall[];
  route: string;
  model: string;
  usage?: Usage;
}

export interface ToolCallEvent extends StepEvent {
  type: "tool_call";
  call_id: string;
  name: string;
  arguments: JsonObject;
  approval: Approval;
  repaired?: true;
}

export interface ToolResultEvent extends StepEvent {
  type: "tool_result";
  call_id: string;
  name: string;
  /** As the model saw it. */
  text: string;
  is_error: boolean;
  change?: FileChange;
  /** A unified diff of the change, for people. */
  diff?: string;
  /** Survives compaction. */
  pinned?: true;
}

export interface CompactionEvent extends StepEvent {
  type: "compaction";
  /** `tool_output` empties old results; `summary` replaces old steps with `summary`. */
  stage: "tool_output" | "summary";
  /** How many of the newest steps were left whole. */
  kept_steps: number;
  summary?: string;
  tokens_before: number;
}

export type TurnEndEvent = { type: "turn_end" } & TurnResult;

/** Completed facts. Each becomes one history row, and a conversation is rebuilt from these alone. */
export type RecordedEvent =
  | SessionEvent
  | PromptEvent
  | MessageEvent
  | ToolCallEvent
  | ToolResultEvent
  | CompactionEvent
  | TurnEndEvent;

/** Shown as it happens and never stored. */
export type LiveEvent =
  | ModelEvent
  | { type: "start"; session_id: string }
  | { type: "route"; provider: string; model: string; source: string }
  | { type: "tool_output"; call_id: string; text: string }
  | { type: "wait"; reason: string; ms: number }
  /** The deltas since the last message belong to a failed attempt. */
  | { type: "discard" }
  | { type: "status"; context_tokens: number; context_budget: number; turns_remaining?: number };

export type AgentEvent = RecordedEvent | LiveEvent;

const RECORDED = new Set<string>([
  "session",
  "prompt",
  "message",
  "tool_call",
  "tool_result",
  "compaction",
  "turn_end",
] satisfies RecordedEvent["type"][]);

export function isRecorded(event: { type: string }): event is RecordedEvent {
  return RECORDED.has(event.type);
}

/** What is worth remembering of a finished turn. */
export interface TurnDigest {
  /** ISO 8601. */
  time: string;
  prompt: string;
  answer: string;
  changedFiles: string[];
}

export type Notify = (level: "info" | "warning", text: string) => void;
