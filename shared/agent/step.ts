import type { Budget } from "../models/budget.ts";
import { ModelError, type ModelReply } from "../models/model.ts";
import { estimateTokens, promptTokens } from "../models/tokens.ts";
import { CallTextGate, mayHoldCall } from "./call-text.ts";
import type { CheckedCall } from "./dialects/repair.ts";
import type { LiveEvent, MessageEvent } from "./events.ts";
import type { ContextCompiler } from "./prompt/compiler.ts";
import type { Scope } from "./scope.ts";
import { MOST_CALLS, RunawayWatch } from "./small/runaway.ts";

/** What the model said in one step. */
export interface Reply {
  /** The model that replied, which a proxy may have chosen. */
  model: string;
  text: string;
  calls: CheckedCall[];
  /** The reply ran out of its allowance. */
  cutOff: boolean;
  /** It was stopped for repeating itself. */
  ranAway: boolean;
  /** The provider's words, when it refused a call of the model's that could not be recovered. */
  rejection?: string;
}

/** Asks the model once, shows and records its reply, and returns the calls in it. `wide` allows the longest reply. */
export async function takeStep(
  scope: Scope,
  compiler: ContextCompiler,
  wide: boolean,
  endOfReply?: (text: string) => number | undefined,
): Promise<Reply> {
  const { chain, counts, conversation, turnId } = scope;
  let gate = new CallTextGate();
  let [size, allowance] = [0, 0];
  /** What the user has seen of this attempt, and of the one that got furthest. */
  let [shown, furthest] = ["", ""];
  const runaway = chain.current.info.small ? new RunawayWatch(endOfReply) : undefined;

  const build = async (budget: Budget) => {
    const prompt = await compiler.compile(scope);
    size = promptTokens(prompt);
    allowance = wide ? budget.longestReply(size) : budget.usualReply;
    return { ...prompt, turnId, maxOutputTokens: allowance, ...(runaway && { mostCalls: MOST_CALLS }) };
  };
  const showText = (text: string) => {
    shown += text;
    if (shown.length > furthest.length) furthest = shown;
    if (text) scope.show({ type: "text_delta", text });
  };
  const show = (event: LiveEvent) => {
    if (event.type === "discard") [gate, shown] = [new CallTextGate(), ""];
    runaway?.see(event);
    if (runaway?.kept !== undefined) return;
    if (event.type === "text_delta") showText(compiler.tools.length ? gate.push(event.text) : event.text);
    else scope.show(event);
  };
  const record = (message: Omit<MessageEvent, "type" | "route">) =>
    scope.record({ type: "message", ...message, route: chain.current.info.provider, max_tokens: allowance });

  let rejection: string | undefined;
  const signal = runaway ? AbortSignal.any([scope.signal, runaway.signal]) : scope.signal;
  const reply = await chain.complete(build, { ...scope, show, signal }).catch((error): ModelReply => {
    const model = chain.current.info.id;
    if (runaway?.kept !== undefined && !scope.signal.aborted) {
      const usage = { input: chain.budget.corrected(size), output: estimateTokens(runaway.kept) };
      const stopped: ModelReply = {
        text: runaway.kept,
        toolCalls: [],
        finish: "stop",
        model,
        usage,
        costUsd: 0,
      };
      counts.charge(stopped);
      return stopped;
    }
    if (!(error instanceof ModelError) || error.kind !== "bad_tool_call") {
      if (furthest.trim()) record({ text: furthest, tool_calls: [], model, stopped: true });
      throw error;
    }
    rejection = error.message;
    const text = error.details.failedGeneration ?? "";
    return {
      text,
      toolCalls: [],
      finish: mayBeCutOff(rejection, text) ? "length" : "stop",
      model,
      costUsd: 0,
    };
  });

  const { calls, ...said } = await read(reply, compiler);
  const { model, usage, reasoning, native, turnsRemaining, tokensRemaining } = reply;
  const text = rejection !== undefined && calls.length === 0 ? "" : said.text;
  if (compiler.tools.length) showText(gate.rest(text));

  const tool_calls = calls.map(({ id, name, input }) => ({ id, name, arguments: JSON.stringify(input) }));
  counts.answeredBy = model;
  record({
    text,
    tool_calls,
    model,
    ...(usage && { usage }),
    ...(reasoning && calls.length > 0 && { reasoning }),
  });
  if (native) conversation.attachNative(native);
  scope.show({
    type: "status",
    context_tokens: usage ? usage.input + usage.output : chain.budget.corrected(size),
    context_budget: chain.budget.total,
    ...(turnsRemaining !== undefined && { turns_remaining: turnsRemaining }),
    ...(tokensRemaining !== undefined && { tokens_remaining: tokensRemaining }),
  });
  const cutOff = reply.finish === "length" || calls.some((call) => "problem" in call && call.cutOff);
  return { model, text, calls, cutOff, rejection, ranAway: runaway?.kept !== undefined };
}

/** Groq reports a call that ran out of room as one that does not parse, and adds `"}` so that it looks closed. */
function mayBeCutOff(complaint: string, generation: string): boolean {
  return /\bpars(?:e|ing)\b|\bmax_\w*tokens/i.test(complaint) || generation.trimEnd().endsWith('"}');
}

/** Repair is loaded only for a reply that may need it. */
async function read(
  reply: ModelReply,
  { tools, callable }: ContextCompiler,
): Promise<Pick<Reply, "text" | "calls">> {
  const hasCalls = reply.toolCalls.length > 0 || mayHoldCall(reply.text);
  if (!hasCalls || tools.length === 0) return { text: reply.text, calls: [] };
  const { readReply } = await import("./dialects/repair.ts");
  return readReply(reply, callable, tools);
}
