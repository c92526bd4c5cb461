// Decides what leaves a conversation first when room runs out.
import { splitLines } from "../../files/text.ts";
import { stringAt, tryParseJson } from "../../json.ts";
import { estimateTokens, messagesTokens } from "../../models/tokens.ts";
import { type Conversation, messagesOfTurn, type ToolMessage, type Turn } from "./conversation.ts";

/** Output this short costs less than looking it up again would. */
const SHORT_OUTPUT_CHARS = 200;
/** The work in hand: the files that were changed last, and those that were looked at last. */
const FILES_BEING_EDITED = 2;
const FILES_BEING_READ = 3;

/** A result in the window. */
interface Output {
  result: ToolMessage;
  turn: Turn;
  step: number;
  call: number;
  /** Equal for calls that ask the same. */
  asked: string;
  path?: string;
}

/** What has been chosen to go. */
export interface Shedding {
  dropped: { step: number; call: number; text: string }[];
  keptTurns: number;
}

export function isDroppable(result: ToolMessage, { pinned }: Conversation): boolean {
  return result.text.length > SHORT_OUTPUT_CHARS && !pinned.has(result);
}

/**
 * Frees `tokens`, if it can. Everything superseded goes, and then only as much as is needed, oldest first. The work
 * in hand and the previous turn go only when `reach` says so, and the newest step never does.
 */
export function shed(conversation: Conversation, tokens: number, reach: "stale" | "all"): Shedding {
  const { window, lastChanges } = conversation;
  const outputs = outputsOf(conversation);
  const newest = conversation.turn?.steps.at(-1)?.results ?? [];
  const left = new Set(
    outputs.filter(({ result }) => isDroppable(result, conversation) && !newest.includes(result)),
  );
  const shedding: Shedding = { dropped: [], keptTurns: window.length };
  const turnTokens = new Map(window.map((turn) => [turn, messagesTokens(messagesOfTurn(turn))]));
  let needed = tokens;

  function drop(output: Output, why: string): void {
    const { result, turn, step, call, path } = output;
    const text = `[${splitLines(result.text).length} lines${path ? ` of ${path}` : ""} dropped ${why}.]`;
    const saved = messagesTokens([result]) - estimateTokens(text);
    shedding.dropped.push({ step, call, text });
    turnTokens.set(turn, (turnTokens.get(turn) ?? 0) - saved);
    needed -= saved;
    left.delete(output);
  }
  function dropOldest(matches: (output: Output) => boolean): void {
    for (const output of left) if (needed > 0 && matches(output)) drop(output, "to save room");
  }
  function retire(turns: readonly Turn[]): void {
    for (const turn of turns) {
      dropOldest((output) => output.turn === turn);
      if (needed <= 0) return;
      needed -= turnTokens.get(turn) ?? 0;
      shedding.keptTurns--;
    }
  }

  const edited = [...lastChanges.keys()].slice(-FILES_BEING_EDITED);
  const lastAsked = new Map(outputs.map((output) => [output.asked, output]));
  const order = new Map(outputs.map(({ result }, at) => [result, at]));
  const changedSince = ({ path = "", result }: Output) => {
    const change = lastChanges.get(path);
    return change !== undefined && (order.get(change) ?? -1) > (order.get(result) ?? 0);
  };
  for (const output of left) {
    const isDoneWith = changedSince(output) && !edited.includes(output.path ?? "");
    if (isDoneWith || lastAsked.get(output.asked) !== output) drop(output, "as out of date");
  }

  const read = [...new Set(outputs.flatMap(({ path }) => path ?? []).reverse())].slice(0, FILES_BEING_READ);
  const inHand = new Set<string | undefined>([...edited, ...read]);
  retire(window.slice(0, -2));
  dropOldest(({ path }) => !inHand.has(path));
  if (reach === "all") {
    retire(window.slice(-2, -1));
    dropOldest(() => true);
  }
  return shedding;
}

function outputsOf({ window }: Conversation): Output[] {
  return window
    .flatMap((turn) => turn.steps.map((step) => ({ turn, ...step })))
    .flatMap(({ turn, reply, results }, step) =>
      results.map((result, call) => {
        const given = reply.toolCalls[call]?.arguments ?? "";
        const path = stringAt(tryParseJson(given), "path")?.replace(/^\.\//, "");
        return { result, turn, step, call, asked: `${result.name} ${given}`, path };
      }),
    );
}
