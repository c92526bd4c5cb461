import { ModelError } from "../../models/model.ts";
import { estimateTokens, messagesTokens } from "../../models/tokens.ts";
import { isUnfinished, pinnedPlan } from "../plan.ts";
import { type Scope, sideRequest } from "../scope.ts";
import { type Conversation, digestOf, messagesOfStep, type Step, type Turn } from "./conversation.ts";
import { shorten, tail } from "./cut.ts";
import { isDroppable, type Shedding, shed } from "./staleness.ts";
import { SUMMARY_PROMPT } from "./wording.ts";

// Shares of the room for a prompt. Every compaction costs a cache miss, so it aims well under the limit.
const AIM = 0.65;
/** Only a prompt that is still above this loses the work in hand. */
const BEARABLE = 0.85;
const NEWEST_STEPS_SHARE = 0.3;
const WORTH_A_SUMMARY = 0.2;
const SUMMARY_SHARE = 0.1;
const PINNED_SHARE = 0.3;

const MOST_LISTED_FILES = 100;
const EARLIER_REQUEST_TOKENS = 600;

/** The room for a prompt and what fills it, in estimated tokens. */
export interface Room {
  total: number;
  /** What is left beside the frame and the request, which no compaction can shrink. */
  spare: number;
  used(): number;
}

/** Makes room: stale output first, then a summary of spent steps, then the work in hand, and at last the newest step. */
export async function compact(scope: Scope, room: Room): Promise<void> {
  const { conversation } = scope;
  const over = (share: number) => room.used() - room.total * share;
  drop(scope, room, shed(conversation, over(AIM), "stale"));

  const steps = conversation.turn?.steps ?? [];
  const firstInUse = steps.findIndex(({ results }) => results.some((one) => isDroppable(one, conversation)));
  const keep = Math.max(
    newestWithin(steps, room.total * NEWEST_STEPS_SHARE),
    firstInUse === -1 ? 0 : steps.length - firstInUse,
  );
  const spent = messagesTokens(steps.slice(0, -keep).flatMap(messagesOfStep));
  if (over(AIM) > 0 && spent > room.total * WORTH_A_SUMMARY) await summarise(scope, room, keep);

  if (over(BEARABLE) > 0) drop(scope, room, shed(conversation, over(BEARABLE), "all"));
  if (over(1) > 0 && steps.length > 1) await summarise(scope, room, 1);
  if (over(1) > 0) await summarise(scope, room, 0);
}

export function drop({ conversation, record }: Scope, room: Room, { dropped, keptTurns }: Shedding): void {
  const { window } = conversation;
  const retires = keptTurns < window.length;
  if (dropped.length === 0 && !retires) return;
  const steps = conversation.steps();
  const inView = window.slice(-keptTurns).flatMap((turn) => turn.steps);
  record({
    type: "compaction",
    stage: "tool_output",
    kept_steps: Math.min(inView.length, steps.length - 1 - Math.max(-1, ...dropped.map(({ step }) => step))),
    tokens_before: room.used(),
    dropped,
    ...(retires && { kept_turns: keptTurns, lead: leadFor(conversation, room, keptTurns, inView) }),
  });
}

/** Replaces the earlier turns, and all but the newest `keep` steps of this one, with the model's own notes on them. */
export async function summarise(scope: Scope, room: Room, keep: number): Promise<void> {
  const { conversation } = scope;
  const { turn, window } = conversation;
  if (!turn) return;
  const tokens = Math.min(room.total * SUMMARY_SHARE, 4_000);
  const told = window.map((each) => narrate(each, each === turn ? keep : 0, tokens)).join("\n");
  const transcript = tail(told, room.total * 0.8);

  let notes = "";
  try {
    // Twice the notes' size, as a reasoning model thinks out of the same allowance.
    const request = { system: SUMMARY_PROMPT, text: transcript, maxOutputTokens: Math.floor(tokens * 2) };
    notes = (await sideRequest(scope, request)).text.trim();
  } catch (error) {
    // Some models call tools even when offered none. The transcript's own end will do then.
    if (!(error instanceof ModelError) || error.kind !== "bad_tool_call") throw error;
  }
  const summary = withWhatMustSurvive(
    notes ? shorten(notes, tokens) : tail(transcript, tokens),
    conversation,
  );
  const kept = turn.steps.slice(turn.steps.length - keep);
  const spare = room.spare - estimateTokens(summary);
  scope.record({
    type: "compaction",
    stage: "summary",
    kept_steps: keep,
    summary,
    tokens_before: room.used(),
    lead: leadFor(conversation, { ...room, spare }, 1, kept),
  });
}

function withWhatMustSurvive(notes: string, { turn, changedFiles }: Conversation): string {
  const unlisted = changedFiles.size - MOST_LISTED_FILES;
  const files =
    [...changedFiles].slice(-MOST_LISTED_FILES).join(", ") + (unlisted > 0 ? ` and ${unlisted} more` : "");
  return paragraphs([
    turn?.earlierTask &&
      `The user's earlier, unfinished request: ${shorten(turn.earlierTask, EARLIER_REQUEST_TOKENS)}`,
    ...(turn?.steering ?? []).map((text) => `The user added: ${text}`),
    `Your notes on the work so far:\n${notes}`,
    files && `Files changed so far: ${files}`,
  ]);
}

/** What stands for all that is out of view: a line that says so, the pinned results, the plan, and the last answer whole. */
function leadFor(conversation: Conversation, room: Room, keptTurns: number, inView: readonly Step[]): string {
  const { window, earlier, pinned, plan } = conversation;
  const gone = [...earlier, ...window.slice(0, -keptTurns).map(digestOf)];
  const hasAnswerInView = window.slice(-keptTurns).some((turn) => digestOf(turn).answer);
  const lastGone = hasAnswerInView ? undefined : gone.findLast(({ answer }) => answer);
  const last = isUnfinished(plan) && lastGone?.answer === plan.text ? undefined : lastGone;
  const exchange =
    last &&
    `The user had asked: ${shorten(last.prompt, Math.min(EARLIER_REQUEST_TOKENS, room.spare * 0.1))}\n\n` +
      `You answered:\n${shorten(last.answer, room.spare * 0.7)}`;

  const results = new Set(inView.flatMap((step) => step.results));
  const kept: string[] = [];
  let left = Math.min(room.total * PINNED_SHARE, room.spare * 0.9 - estimateTokens(exchange ?? ""));
  const accepted = isUnfinished(plan) ? pinnedPlan(plan, left) : "";
  left -= estimateTokens(accepted);
  for (const result of [...pinned].reverse()) {
    if (results.has(result)) continue;
    left -= messagesTokens([result]);
    if (left >= 0) kept.unshift(result.text);
  }
  const count = gone.length === 1 ? "1 earlier turn was" : `${gone.length} earlier turns were`;
  return paragraphs([gone.length > 0 && `[${count} dropped to save room.]`, ...kept, accepted, exchange]);
}

function paragraphs(parts: readonly (string | false | undefined)[]): string {
  return parts.filter(Boolean).join("\n\n");
}

/** How many of the newest steps fit in `tokens`; at least one. */
function newestWithin(steps: readonly Step[], tokens: number): number {
  let left = tokens;
  const firstTooOld = steps.findLastIndex((step) => {
    left -= messagesTokens(messagesOfStep(step));
    return left < 0;
  });
  return Math.max(1, steps.length - 1 - firstTooOld);
}

function narrate({ prompt, summary, steps }: Turn, leaveOut: number, tokens: number): string {
  const lines = steps
    .slice(0, steps.length - leaveOut)
    .flatMap(messagesOfStep)
    .flatMap((message) => {
      if (message.role === "user") return `User: ${shorten(message.text, tokens)}`;
      if (message.role === "tool") return `Result: ${shorten(message.text, tokens)}`;
      const calls = message.toolCalls.map(
        (call) => `Called ${call.name} ${shorten(call.arguments, tokens / 3)}`,
      );
      return message.text ? [`Agent: ${shorten(message.text, tokens)}`, ...calls] : calls;
    });
  return [`User: ${shorten(prompt.text, tokens)}`, ...(summary ? [summary.text] : []), ...lines].join("\n");
}
