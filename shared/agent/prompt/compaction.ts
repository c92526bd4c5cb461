import { ModelError } from "../../models/model.ts";
import { messagesTokens } from "../../models/tokens.ts";
import { type Scope, sideRequest } from "../scope.ts";
import { messagesOf, type Step, type Turn } from "./conversation.ts";
import { shorten, tail } from "./cut.ts";
import { SUMMARY_PROMPT } from "./wording.ts";

/** The share of the room that the newest steps keep. */
const KEPT_SHARE = 0.3;
/** Every compaction costs a cache miss, so one that leaves more than this share goes on to the next stage. */
const GOOD_ENOUGH = 0.7;
const SUMMARY_SHARE = 0.1;

/** Makes room in large steps: old tool output first, then a summary, and at last even the newest step. */
export async function compact(scope: Scope, room: number, size: () => number): Promise<void> {
  const { conversation } = scope;
  const steps = conversation.steps();
  const kept = newestWithin(steps, room * KEPT_SHARE);

  if (steps.slice(0, steps.length - kept).some((step) => conversation.canDropOutput(step))) {
    scope.record({ type: "compaction", stage: "tool_output", kept_steps: kept, tokens_before: size() });
    if (size() <= room * GOOD_ENOUGH) return;
  }
  const ownSteps = conversation.turn?.steps.length ?? 0;
  const old = conversation.steps().slice(0, -Math.min(kept, ownSteps) || undefined);
  const worthIt =
    conversation.window.length > 1 || messagesTokens(old.flatMap(messagesOf)) > room * SUMMARY_SHARE;
  if (worthIt) await summarise(scope, { room, keep: Math.min(kept, ownSteps), size: size() });
  if (size() > room && conversation.steps().length > 0)
    await summarise(scope, { room, keep: 0, size: size() });
}

/** Replaces all but the newest `keep` steps with the model's own notes on them. */
export async function summarise(
  scope: Scope,
  { room, keep, size }: { room: number; keep: number; size: number },
): Promise<void> {
  const { window } = scope.conversation;
  const tokens = Math.min(room * SUMMARY_SHARE, 4_000);
  const last = window.length - 1;
  const told = window.map((turn, at) => narrate(turn, at === last ? keep : 0, tokens)).join("\n");
  const transcript = tail(told, room * 0.8);

  let notes = "";
  try {
    const reply = await sideRequest(scope, {
      system: SUMMARY_PROMPT,
      messages: [{ role: "user", text: transcript }],
      tools: [],
      // Twice the notes' size, as a reasoning model thinks out of the same allowance.
      maxOutputTokens: Math.floor(tokens * 2),
    });
    notes = reply.text.trim();
  } catch (error) {
    // Some models call tools even when offered none. The transcript's own end will do then.
    if (!(error instanceof ModelError) || error.kind !== "bad_tool_call") throw error;
  }
  const summary = notes ? shorten(notes, tokens) : tail(transcript, tokens);
  scope.record({ type: "compaction", stage: "summary", kept_steps: keep, summary, tokens_before: size });
}

/** How many of the newest steps fit in `tokens`; at least one. */
function newestWithin(steps: readonly Step[], tokens: number): number {
  let left = tokens;
  const firstTooOld = steps.findLastIndex((step) => {
    left -= messagesTokens(messagesOf(step));
    return left < 0;
  });
  return Math.max(1, steps.length - 1 - firstTooOld);
}

function narrate({ prompt, summary, steps }: Turn, leaveOut: number, tokens: number): string {
  const lines = steps
    .slice(0, steps.length - leaveOut)
    .flatMap(messagesOf)
    .flatMap((message) => {
      if (message.role === "user") return `User: ${shorten(message.text, tokens)}`;
      if (message.role === "tool") return `Result: ${shorten(message.text, tokens)}`;
      const calls = message.toolCalls.map(
        (call) => `Called ${call.name} ${shorten(call.arguments, tokens / 3)}`,
      );
      return message.text ? [`Agent: ${shorten(message.text, tokens)}`, ...calls] : calls;
    });
  return [
    `User: ${shorten(prompt.text, tokens)}`,
    ...(summary ? [`Notes so far: ${summary.notes}`] : []),
    ...lines,
  ].join("\n");
}
