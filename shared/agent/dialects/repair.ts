import { messageOf } from "../../errors.ts";
import { type JsonObject, tryParseJson } from "../../json.ts";
import type { ModelReply, ToolCall } from "../../models/model.ts";
import type { PlainCall, PreparedCall, Tool } from "../tool.ts";
import { CUT_OFF, fitArguments, parseArguments, shapeOf, Unrepairable, unwrap } from "./arguments.ts";
import { bareName, findTool } from "./names.ts";
import { callsInText } from "./text-calls.ts";
import { asTrainedExec, trainedTool } from "./trained-tools.ts";

/** A call that is ready for the guard, or the problem to tell the model. */
export type CheckedCall = { id: string; name: string; input: JsonObject } & (
  | { tool: Tool; prepared: PreparedCall; repaired: boolean }
  | { problem: string; cutOff?: boolean }
);

type Reply = Pick<ModelReply, "text" | "toolCalls" | "finish">;

class NoSuchTool extends Unrepairable {}

/** What a call asks for, in terms of our tools. */
function interpret(call: ToolCall, tools: readonly Tool[]): PlainCall {
  const name = bareName(call.name);
  const trained = trainedTool(name);
  if (trained) return trained(unwrap(parseArguments(call.arguments, true), true));
  const tool = findTool(name, tools);
  if (!tool) throw new NoSuchTool();
  const changesThings = !tool.onlyReads;
  const input = unwrap(parseArguments(call.arguments, changesThings), changesThings, tool);
  return asTrainedExec(tool.name, input) ?? { name: tool.name, input };
}

function validate(call: ToolCall, { name, input: given }: PlainCall, tools: readonly Tool[]): CheckedCall {
  const tool = tools.find((candidate) => candidate.name === name);
  if (!tool) throw new NoSuchTool();
  const input = fitArguments(given, tool);
  const asSent = JSON.stringify(tryParseJson(call.arguments || "{}"));
  const repaired = name !== call.name || JSON.stringify(input) !== asSent;
  try {
    return { id: call.id, name, input, tool, prepared: tool.prepare(input), repaired };
  } catch (error) {
    return { id: call.id, name, input, problem: `${messageOf(error)} The shape is ${shapeOf(tool)}.` };
  }
}

function check(
  call: ToolCall,
  tools: readonly Tool[],
  offered: readonly Tool[],
  cutOff: boolean,
): CheckedCall {
  try {
    if (cutOff) throw new Unrepairable(CUT_OFF);
    return validate(call, interpret(call, tools), tools);
  } catch (error) {
    if (!(error instanceof Unrepairable)) throw error;
    const tool = findTool(bareName(call.name), tools);
    // The call goes back to the provider in the next request, where its name must be well-formed.
    const name =
      tool?.name ??
      (bareName(call.name)
        .replace(/[^\w-]/g, "_")
        .slice(0, 64) ||
        "unknown");
    if (error instanceof NoSuchTool) {
      const names = offered.map((each) => each.name).join(", ");
      return {
        id: call.id,
        name,
        input: {},
        problem: `There is no tool "${name}". The tools are: ${names}.`,
      };
    }
    const problem = tool ? `${error.message} The shape is ${shapeOf(tool)}.` : error.message;
    return { id: call.id, name, input: {}, problem, cutOff: error.message === CUT_OFF };
  }
}

/** A reply's calls, wherever the model put them, each repaired and validated, and its text without them. */
export function readReply(
  reply: Reply,
  tools: readonly Tool[],
  offered = tools,
): { text: string; calls: CheckedCall[] } {
  // A reply that ran out of room had finished every call but its last.
  const checkAll = (calls: readonly ToolCall[]) =>
    calls.map((call, at) =>
      check(call, tools, offered, reply.finish === "length" && at === calls.length - 1),
    );
  if (reply.toolCalls.length) return { text: reply.text, calls: checkAll(reply.toolCalls) };

  const isTool = (name: string) => Boolean(findTool(bareName(name), tools) ?? trainedTool(bareName(name)));
  const { text, calls } = callsInText(reply.text, isTool);
  const checked = checkAll(
    calls.map((call) => ({ ...call, id: `call_${Math.random().toString(36).slice(2, 11)}` })),
  );
  return { text, calls: checked.map((call) => ("tool" in call ? { ...call, repaired: true } : call)) };
}
