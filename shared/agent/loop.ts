import type { CheckedCall } from "./dialects/repair.ts";
import type { Outcome, ToolResultEvent } from "./events.ts";
import { runCall } from "./pipeline.ts";
import { markDoneInAnswer } from "./plan.ts";
import type { ContextCompiler } from "./prompt/compiler.ts";
import { type GuidesFor, tellGuides } from "./prompt/guides.ts";
import { askForLastWord } from "./prompt/last-word.ts";
import type { Scope } from "./scope.ts";
import type { Coach } from "./small/coach.ts";
import type { Steering } from "./steering.ts";
import { type Reply, takeStep } from "./step.ts";
import { Watchdog } from "./watchdog.ts";

export interface LoopOptions {
  maxSteps: number;
  /** The task starts with writing a whole file, so replies get the longest allowance until one is written. */
  writesAtLength?: boolean;
  /** What the user types while the turn runs. */
  steering?: Steering;
  guidesFor?: GuidesFor;
  /** What has happened beside the conversation since the last step, which may have written files. */
  news?(hasWritten: boolean, signal: AbortSignal): Promise<string | undefined>;
  /** For a small model. */
  coach?: Coach;
}

const MOST_CONTINUATIONS = 4;
const SMALLEST_RESULT = 200;

const GO_ON = "You were cut off. Continue from exactly where you stopped, repeating nothing.";
const STOP_REPEATING =
  "You have repeated that call and its result is the same. Do something else, or give your answer.";
const SAY_IT_ONCE = "You were repeating yourself, and were stopped. Answer again, briefly.";
/** A small model may carry on the transcript by playing the tool's part. */
const MADE_UP_RESULT = /^\s*<tool_(?:response|result)>/;
const ONLY_TOOLS_GIVE_RESULTS = "Do not write a tool's result yourself. Call a tool, or give your answer.";

/** Fits the context, asks the model and runs its calls, until it answers or a bound is reached. */
export async function runLoop(
  scope: Scope,
  compiler: ContextCompiler,
  options: LoopOptions,
): Promise<Outcome> {
  const { chain, conversation, counts, signal } = scope;
  const { maxSteps, steering, guidesFor, coach, writesAtLength = false } = options;
  const tell = (text: string) => scope.record({ type: "note", text });
  let watchdog = new Watchdog();
  /** The pieces of an answer that is longer than one reply may be. */
  let pieces: string[] = [];
  let cutOff = false;
  let hasWritten = false;

  for (let steps = 0; steps < maxSteps; steps++) {
    signal.throwIfAborted();
    const news = await options.news?.(hasWritten, signal);
    if (news) tell(news);
    await steering?.deliver();
    if (coach && guidesFor) await tellGuides(coach.calls, guidesFor, scope, compiler.resultRoom(scope));
    const wide: boolean = cutOff || (writesAtLength && !conversation.turn?.changedFiles.size);
    const step = await takeStep(scope, compiler, wide, coach?.endOfReply);
    cutOff = step.cutOff;
    hasWritten = false;
    const correction = correctionFor(step, compiler, pieces.length > 0);

    if (step.calls.length) {
      pieces = [];
      const results = await runCalls(step.calls, scope, compiler);
      watchdog.sawStep(step.calls, results);
      hasWritten = results.some(({ diff }) => diff);
      const done = step.calls.filter((_call, index) => !results[index]?.is_error);
      if (guidesFor) await tellGuides(done, guidesFor, scope, compiler.resultRoom(scope));
      if (watchdog.repeating) tell(STOP_REPEATING);
      const outcome = await coach?.afterCalls(results);
      if (outcome) return outcome;
    } else if (coach?.wantsFunction && !steering?.waiting) {
      const outcome = await coach.review(step.text);
      if (outcome) return outcome;
    } else if (correction) {
      if (step.rejection) countCall(scope, { problem: step.rejection });
      watchdog.sawFailure();
      tell(correction);
    } else if (pieces.push(step.text) <= MOST_CONTINUATIONS && cutOff) {
      tell(GO_ON);
    } else if (steering?.waiting) {
      pieces = [];
    } else {
      const result = pieces.splice(0).join("");
      const outcome = coach ? await coach.review(result) : { stop_reason: "done" as const, result };
      if (outcome) {
        warnOfGaps(scope, compiler, cutOff);
        markDoneInAnswer(scope, result);
        return outcome;
      }
    }

    const complaint = watchdog.complaint ?? coach?.takeComplaint();
    if (complaint) {
      const result = `${step.model} ${complaint}.`;
      counts.reliability.gave_up = !chain.failOver(result, scope);
      if (counts.reliability.gave_up) {
        if (watchdog.complaint) await askForLastWord(scope);
        return { stop_reason: "unreliable_model", result };
      }
      watchdog = new Watchdog();
    }
  }
  signal.throwIfAborted();
  return { stop_reason: "max_steps", result: `Stopped after ${maxSteps} steps, before the work was done.` };
}

function countCall(
  { counts: { reliability } }: Scope,
  call: { problem: string } | { repaired: boolean },
): void {
  reliability.tool_calls++;
  if ("problem" in call) reliability.parse_errors++;
  else if (call.repaired) reliability.repaired++;
}

async function runCalls(
  calls: readonly CheckedCall[],
  scope: Scope,
  compiler: ContextCompiler,
): Promise<ToolResultEvent[]> {
  // However many calls a step makes, their results together take no more than two would.
  const room = Math.max(compiler.resultRoom(scope) / Math.max(1, calls.length / 2), SMALLEST_RESULT);
  const context = { scope, room, requestCompaction: () => compiler.requestCompaction() };
  const results: ToolResultEvent[] = [];
  for (const call of calls) {
    countCall(scope, call);
    results.push(await runCall(call, context));
  }
  return results;
}

/** What to tell the model of a reply with no calls that is no answer either. */
function correctionFor(
  reply: Reply,
  { tools }: ContextCompiler,
  isContinuation: boolean,
): string | undefined {
  const { text, ranAway, rejection, cutOff } = reply;
  if (ranAway) return SAY_IT_ONCE;
  if (MADE_UP_RESULT.test(text) && tools.length > 0) return ONLY_TOOLS_GIVE_RESULTS;
  if (text.trim() || isContinuation) return undefined;
  if (cutOff) return "Your reply ran out of room, so nothing was done. Think less, and take a smaller step.";
  if (tools.length === 0) return "Answer in plain text. There are no tools.";
  if (!rejection) return "Your reply was empty. Call a tool, or give your answer.";
  const names = tools.map(({ name }) => name).join(", ");
  return `Your tool call was rejected: ${rejection}\nCall one of ${names}, with JSON arguments that fit its schema.`;
}

function warnOfGaps(scope: Scope, compiler: ContextCompiler, cutOff: boolean): void {
  const warn = (text: string) => scope.show({ type: "notice", level: "warning", text });
  const { read = 0, total = 0 } = compiler.partsRead(scope) ?? {};
  if (cutOff) warn("The answer is longer than the model's limit allows, and stops short.");
  if (read < total)
    warn(`The input was too long for one request, and the model read ${read} of its ${total} parts.`);
}
