// The questions of plan mode, for the terminal and for editors.
import { checklist } from "../../../shared/agent/plan.ts";
import { oneLine } from "../../../shared/terminal-text.ts";
import type { Question } from "../../session/session.ts";
import type { Action, CommandHost, ReplHost } from "./slash/command.ts";
import type { View } from "./view.ts";
import { counted } from "./words.ts";

const MOST_QUESTION_CHARS = 1_000;

export async function carryOutPlan(
  host: CommandHost,
  mode: "manual" | "edits",
  signal: AbortSignal,
): Promise<void> {
  host.session.acceptPlan(mode);
  await host.turn("I accept the plan, and plan mode is off. Carry out every step.", signal);
}

/** Asks about the plan that the last answer proposed, if it did. Resolves to what the user wants instead, if they say. */
export async function offerPlan(host: ReplHost, signal: AbortSignal): Promise<string | undefined> {
  const plan = host.session.proposedPlan;
  if (!plan) return undefined;
  const request = {
    callId: "plan",
    tool: "plan",
    subject: `Carry out ${counted(plan.steps.length, "step")}?`,
    reason: "Yes leaves plan mode for manual, or with all edits for edits.",
    alwaysRules: [],
    offersEdits: true as const,
  };
  const reply = await host.view.approve(request, signal).catch((error) => {
    if (!signal.aborted) throw error;
  });
  if (!reply || reply.answer === "no") {
    if (!reply?.reason) host.view.say("Still planning. /plan asks again.", "quiet");
    return reply?.reason;
  }
  await carryOutPlan(host, reply.answer === "edits" ? "edits" : "manual", signal);
  return undefined;
}

/** A number stands for that option, and any other text for itself. */
export async function askInTerminal(view: View, { text, options }: Question, signal: AbortSignal) {
  const numbered = options.map((option, at) => `${at + 1}  ${oneLine(option, MOST_QUESTION_CHARS)}`);
  view.say([oneLine(text, MOST_QUESTION_CHARS), ...numbered].join("\n"));
  const typed = await view.askLine(
    options.length > 0 ? "A number, or your own answer" : "Your answer",
    signal,
  );
  const answer = options[Number(typed) - 1] ?? typed;
  return answer || undefined;
}

export const showPlan: Action<ReplHost> = async (host, _argument, signal) => {
  const { proposedPlan, plan } = host.session;
  if (!proposedPlan)
    return host.view.say(plan ? checklist(plan) : "There is no plan. /mode plan starts one.");
  host.view.say(checklist(proposedPlan));
  await host.offerPlan(signal);
};
