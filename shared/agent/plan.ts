// A plan is an answer with numbered steps. Once the user accepts it, it is a checklist that outlives compaction.
import * as z from "zod/mini";
import { fits } from "../models/tokens.ts";
import { oneLine } from "../terminal-text.ts";
import type { EventOf } from "./events.ts";
import { shorten } from "./prompt/cut.ts";
import type { Scope } from "./scope.ts";
import { defineTool, type Tool } from "./tool.ts";

export type Plan = Pick<EventOf<"plan">, "text" | "steps">;

const MOST_STEPS = 50;
const MOST_STEP_CHARS = 160;
/** `1. …`, `**Step 1:** …`, `### 1) …`, or a table's row that starts with the number. */
const STEP =
  /^ ?(?:#{1,6} |\| {0,9})?\**(?:step )?(\d{1,2})(?:[.):]\**\s|\** {0,9}\||\uFE0F\u20E3|\** [–—-] )(.+)/i;

/** The plan that an answer proposes. Of several numbered lists it is the last that is called one, or else the longest. */
export function planIn(text: string): Plan | undefined {
  const lists: { isNamed: boolean; steps: string[] }[] = [];
  let [inCode, lead] = [false, ""];
  for (const line of text.split("\n")) {
    if (line.trimStart().startsWith("```")) inCode = !inCode;
    const [, number, step] = (!inCode && STEP.exec(line)) || [];
    if (Number(number) === 1) lists.push({ isNamed: /\b(?:plan|steps?)\b/i.test(lead), steps: [] });
    const steps = lists.at(-1)?.steps;
    if (step && steps && Number(number) === steps.length + 1) steps.push(headline(step));
    else if (/\w/.test(line)) lead = line;
  }
  const longest = lists
    .toSorted((a, b) => b.steps.length - a.steps.length)
    .find(({ steps }) => steps.length > 1);
  const list = lists.findLast(({ isNamed }) => isNamed) ?? longest;
  return list && { text, steps: list.steps.slice(0, MOST_STEPS).map((text) => ({ text, done: false })) };
}

function headline(step: string): string {
  const cells = step.slice(0, 2 * MOST_STEP_CHARS).split(" | ");
  return oneLine(
    cells
      .join(": ")
      .replace(/\*\*|[|:]\s*$/g, "")
      .trim(),
    MOST_STEP_CHARS,
  );
}

export function isUnfinished(plan: Plan | undefined): plan is Plan {
  return plan?.steps.some(({ done }) => !done) ?? false;
}

export function checklist({ steps }: Plan): string {
  return steps.map(({ text, done }, at) => `[${done ? "x" : " "}] ${at + 1}. ${text}`).join("\n");
}

function progress({ steps }: Plan): string {
  const left = steps.flatMap(({ done }, at) => (done ? [] : at + 1));
  return left.length > 0 ? `Steps not yet marked done: ${left.join(", ")}.` : "Every step is marked done.";
}

/** What stands for a plan that has left the window: all of it if that fits, or else its checklist. */
export function pinnedPlan(plan: Plan, tokens: number): string {
  const body = fits(plan.text, tokens) ? plan.text : shorten(checklist(plan), tokens);
  return `The user accepted this plan of yours:\n${body}\n${progress(plan)}`;
}

function markDone({ conversation, record }: Scope, numbers: readonly number[]): Plan {
  const { text = "", steps = [] } = conversation.plan ?? {};
  const plan = {
    text,
    steps: steps.map((step, at) => ({ ...step, done: step.done || numbers.includes(at + 1) })),
  };
  record({ type: "plan", ...plan });
  return plan;
}

/** Many models make one call in a reply, so a last call that only ticks steps would cost a whole request. */
export function markDoneInAnswer(scope: Scope, answer: string): void {
  if (!isUnfinished(scope.conversation.plan)) return;
  const listed = /^\W{0,4}Steps done\W{1,4}(\d[\d, ]{0,300})/im.exec(answer)?.[1];
  if (listed) markDone(scope, listed.split(/[, ]+/).map(Number));
}

export function checklistTool(scope: Scope): Tool {
  return defineTool({
    name: "mark_done",
    description:
      'Tick off finished steps of the plan in a long task. Do not call it just before your answer: end that with a line like "Steps done: 1, 2, 3".',
    schema: z.object({ steps: z.array(z.int()) }),
    effects: () => [],
    async run({ steps: numbers }) {
      const { steps = [] } = scope.conversation.plan ?? {};
      if (numbers.some((number) => !steps[number - 1]))
        throw new Error(`The steps are 1 to ${steps.length}.`);
      return { text: progress(markDone(scope, numbers)) };
    },
  });
}
