import type { Outcome } from "./events.ts";
import { runLoop } from "./loop.ts";
import type { ContextCompiler } from "./prompt/compiler.ts";
import type { Scope } from "./scope.ts";

/** A shape that a turn's answer must have. */
export interface AnswerFormat {
  /** Put to the model with the prompt. */
  request: string;
  /** The part of the answer that fits, or else what is wrong with it. */
  check(answer: string): { result: string } | { fault: string };
}

const MOST_CORRECTIONS = 2;

/** Has the model correct an answer that does not fit, and fails the turn if it cannot. */
export async function inFormat(
  format: AnswerFormat,
  first: Outcome,
  scope: Scope,
  compiler: ContextCompiler,
): Promise<Outcome> {
  let outcome = first;
  for (let corrections = 0; outcome.stop_reason === "done"; corrections++) {
    const checked = format.check(outcome.result);
    if ("result" in checked) return { ...outcome, ...checked };
    const result = `The answer does not fit the schema: ${checked.fault}.`;
    if (corrections === MOST_CORRECTIONS) return { stop_reason: "error", result };
    scope.record({ type: "note", text: `${result} Call no tool. Reply with the corrected JSON alone.` });
    outcome = await runLoop(scope, compiler, { maxSteps: 3 });
    if (outcome.stop_reason === "max_steps") return { stop_reason: "error", result };
  }
  return outcome;
}
