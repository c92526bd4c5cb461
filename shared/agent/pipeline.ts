import { messageOf } from "../errors.ts";
import type { JsonObject } from "../json.ts";
import type { CheckedCall } from "./dialects/repair.ts";
import type { Approval, ToolResultEvent } from "./events.ts";
import { cutOutput } from "./prompt/cut.ts";
import { type Scope, sideRequest } from "./scope.ts";
import type { Grant, GuardedCall, Tool, ToolContext, ToolOutput } from "./tool.ts";

/** What the calls of one step share. */
export interface StepContext {
  scope: Scope;
  /** The tokens that each result may take. */
  room: number;
  requestCompaction(): void;
}

type ReadyCall = Extract<CheckedCall, { tool: Tool }>;

const INTERRUPTED = "Interrupted by the user.";
const MOST_LIVE_CHARS = 1_000_000;
const MOST_DIFF_CHARS = 20_000;

const failure = (text: string): ToolOutput => ({ text, isError: true });

/** Permits, runs, redacts, cuts and records one call. It never throws for the call's sake: every call gets a result. */
export async function runCall(call: CheckedCall, step: StepContext): Promise<ToolResultEvent> {
  return recordResult(call, await outputOf(call, step), step);
}

/** Validates a call that no model made. */
export function ownCall(id: string, tool: Tool, input: JsonObject): CheckedCall {
  const call = { id, name: tool.name, input };
  try {
    return { ...call, tool, prepared: tool.prepare(input), repaired: false };
  } catch (error) {
    return { ...call, problem: messageOf(error) };
  }
}

function recordResult(call: CheckedCall, output: ToolOutput, { scope, room }: StepContext): ToolResultEvent {
  const { change, whole, files, diff, changes, pinned, isError = false } = output;
  const event: ToolResultEvent = {
    type: "tool_result",
    call_id: call.id,
    name: call.name,
    text: cutOutput(output, room) || "(no output)",
    is_error: isError,
    ...(change && { change }),
    ...(whole && { whole }),
    ...(files && { files }),
    ...(diff && { diff: scope.guard.redact(diff).slice(0, MOST_DIFF_CHARS).toWellFormed() }),
    ...(pinned && { pinned }),
  };
  scope.record(event);
  if (changes) scope.record({ type: "changes", cause: "call", call_id: call.id, ...changes });
  return event;
}

async function outputOf(call: CheckedCall, step: StepContext): Promise<ToolOutput> {
  const { scope } = step;
  const { guard, signal, counts } = scope;
  const { id, name, input } = call;
  const recordCall = (approval: Approval) => {
    const repaired = "tool" in call && call.repaired;
    scope.record({
      type: "tool_call",
      call_id: id,
      name,
      arguments: input,
      approval,
      ...(repaired && { repaired }),
    });
  };
  const failed = (error: unknown) => failure(signal.aborted ? INTERRUPTED : guard.redact(messageOf(error)));

  if ("problem" in call) {
    recordCall("invalid");
    return failure(call.problem);
  }
  // A write that the model has not seen enough for is refused before anyone is asked about it.
  const effects = call.prepared.effects.map((effect) => {
    const preview = effect.type === "write" && effect.preview;
    return preview ? { ...effect, preview: () => preview(scope.conversation.seen) } : effect;
  });
  const guarded: GuardedCall = { id, name, input, ...call.prepared, effects, onlyReads: call.tool.onlyReads };
  let grant: Grant;
  try {
    signal.throwIfAborted();
    const admission = await guard.admitCall(guarded, signal);
    if ("reason" in admission) {
      counts.denied++;
      recordCall(admission.approval);
      return failure(guard.redact(admission.reason));
    }
    grant = admission.grant;
    recordCall(admission.approval);
  } catch (error) {
    recordCall("invalid");
    return failed(error);
  }

  const ran = await run(call, grant, step).catch(failed);
  const reviewed = await guard
    .reviewResult(guarded, { ...ran, text: guard.redact(ran.text) }, signal)
    .catch(failed);
  // Whatever a hook makes of the result, the file did change.
  return { ...reviewed, change: ran.change, whole: ran.whole, files: ran.files, diff: ran.diff };
}

async function run(
  { id, name, tool, prepared }: ReadyCall,
  grant: Grant,
  step: StepContext,
): Promise<ToolOutput> {
  const { scope, requestCompaction } = step;
  const redactor = scope.guard.redactStream();
  const showOutput = (text: string) => text && scope.show({ type: "tool_output", call_id: id, text });
  let innerCalls = 0;
  let liveChars = 0;
  const context: ToolContext = {
    signal: scope.signal,
    grant,
    seen: scope.conversation.seen,
    room: step.room,
    async amend(input) {
      const admission = await scope.guard.admitCall(
        { id, name, input, ...tool.prepare(input) },
        scope.signal,
      );
      if ("reason" in admission) throw new Error(admission.reason);
    },
    onOutput(text) {
      if (liveChars < MOST_LIVE_CHARS) showOutput(redactor.push(text));
      liveChars += text.length;
    },
    complete: (request, model) => sideRequest(scope, request, model),
    delegate: scope.delegate,
    requestCompaction,
    async callTool(tool, input) {
      const { text, is_error } = await runCall(ownCall(`${id}.${++innerCalls}`, tool, input), step);
      return { text, isError: is_error };
    },
  };
  try {
    return await prepared.run(context);
  } finally {
    // What the limit cut in two may be a secret that is no longer recognised.
    if (liveChars < MOST_LIVE_CHARS) showOutput(redactor.end());
  }
}
