import type { Budget } from "../models/budget.ts";
import { ModelError, type ModelReply } from "../models/model.ts";
import { promptTokens } from "../models/tokens.ts";
import { CallTextGate, mayHoldCall } from "./call-text.ts";
import type { CheckedCall } from "./dialects/repair.ts";
import type { LiveEvent } from "./events.ts";
import type { ContextCompiler } from "./prompt/compiler.ts";
import type { Scope } from "./scope.ts";

export interface Step {
  /** The model that replied, which a proxy may have chosen. */
  model: string;
  text: string;
  calls: CheckedCall[];
  /** The reply ran out of its allowance. */
  cutOff: boolean;
  /** The provider's words, when it refused a call of the model's that could not be recovered. */
  rejection?: string;
}

/** Asks the model once, shows and records its reply, and returns the calls in it. `wide` allows the longest reply. */
export async function takeStep(scope: Scope, compiler: ContextCompiler, wide: boolean): Promise<Step> {
  const { chain, ledger, conversation, turnId } = scope;
  let gate = new CallTextGate();
  let size = 0;

  const build = async (budget: Budget) => {
    const prompt = await compiler.compile(scope, budget);
    size = promptTokens(prompt);
    return { ...prompt, turnId, maxOutputTokens: wide ? budget.longestReply(size) : budget.usualReply };
  };
  const showText = (text: string) => text && scope.show({ type: "text_delta", text });
  const show = (event: LiveEvent) => {
    if (event.type === "discard") gate = new CallTextGate();
    if (event.type === "text_delta" && compiler.tools.length) showText(gate.push(event.text));
    else scope.show(event);
  };

  let rejection: string | undefined;
  const reply = await chain.complete(build, { ...scope, show }).catch((error): ModelReply => {
    if (!(error instanceof ModelError) || error.kind !== "bad_tool_call") throw error;
    rejection = error.message;
    const text = error.details.failedGeneration ?? "";
    const finish = mayBeCutOff(rejection, text) ? "length" : "stop";
    return { text, toolCalls: [], finish, model: chain.current.info.id, costUsd: 0 };
  });

  const { text, calls } = await read(reply, compiler);
  const { model, usage, native, turnsRemaining } = reply;
  const cutOff = reply.finish === "length" || calls.some((call) => "problem" in call && call.cutOff);
  if (rejection !== undefined && calls.length === 0) return { model, text: "", calls, cutOff, rejection };
  if (compiler.tools.length) showText(gate.rest(text));

  const tool_calls = calls.map(({ id, name, input }) => ({ id, name, arguments: JSON.stringify(input) }));
  ledger.answeredBy = model;
  scope.record({
    type: "message",
    text,
    tool_calls,
    route: chain.current.info.provider,
    model,
    ...(usage && { usage }),
  });
  // The provider's own copy of the reply would contradict a repaired one.
  if (native && calls.every((call) => "tool" in call && !call.repaired)) conversation.attachNative(native);
  scope.show({
    type: "status",
    context_tokens: usage ? usage.input + usage.output : chain.budget.corrected(size),
    context_budget: chain.budget.total,
    ...(turnsRemaining !== undefined && { turns_remaining: turnsRemaining }),
  });
  return { model, text, calls, cutOff };
}

/** Groq reports a call that ran out of room as one that does not parse, and adds `"}` so that it looks closed. */
function mayBeCutOff(complaint: string, generation: string): boolean {
  return /\bpars(?:e|ing)\b|\bmax_\w*tokens/i.test(complaint) || generation.trimEnd().endsWith('"}');
}

/** Repair is loaded only for a reply that may need it. */
async function read(reply: ModelReply, { tools }: ContextCompiler): Promise<Pick<Step, "text" | "calls">> {
  const hasCalls = reply.toolCalls.length > 0 || mayHoldCall(reply.text);
  if (!hasCalls || tools.length === 0) return { text: reply.text, calls: [] };
  const { readReply } = await import("./dialects/repair.ts");
  return readReply(reply, tools);
}
