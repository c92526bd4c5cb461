import type { Budget } from "../../models/budget.ts";
import type { Message } from "../../models/model.ts";
import { estimateTokens, fits, messagesTokens, promptTokens, toolsTokens } from "../../models/tokens.ts";
import type { EventOf } from "../events.ts";
import type { Scope } from "../scope.ts";
import { offeredTo, type Tool } from "../tool.ts";
import { compact, drop, type Room, summarise } from "./compaction.ts";
import { digestOf, type Turn } from "./conversation.ts";
import { MOST_IMAGES, withImages } from "./images.ts";
import { Parts, withAttachments } from "./parts.ts";
import { type RecallOptions, recall } from "./recall.ts";
import { withoutThinking } from "./wording.ts";

/** The stable start of every request. */
export interface Frame {
  system: string;
  tools: readonly Tool[];
  /** A calling program's own. They end the system prompt, and only their hash is logged. */
  instructions?: string;
}

export interface Prompt extends Omit<Frame, "instructions"> {
  messages: readonly Message[];
}

export interface TurnContext extends RecallOptions {
  /** The frame for a request budget. It is asked for at each step, and any change is a cache miss. */
  frameFor(budget: number): Frame;
  /** What was read and run for a small model, placed before the prompt. */
  findings?: string;
  /** Advice for this kind of task, placed after the prompt. */
  guidance?: string;
  /** A sub-agent's task, which no prompt event holds. */
  isTask?: boolean;
}

// Shares of the room for a prompt, and for an input, of what the frame and the last answer leave of it.
const RESULT_SHARE = 0.3;
const RECALL_SHARE = 0.12;
const WHOLE_INPUT_SHARE = 0.85;
const ABRIDGED_INPUT_SHARE = 0.5;

const LARGEST_RESULT = 25_000;
const MOST_RECALL_TOKENS = 4_000;
/** However large the budget, older turns are recalled by relevance rather than sent whole. */
const MOST_WHOLE_TURNS = 40;

/**
 * Fits a conversation into a model's budget, and records each choice that it makes. Each request extends the one
 * before, so that caches hit, until room runs out.
 */
export class ContextCompiler {
  #context: TurnContext = { frameFor: () => ({ system: "", tools: [] }) };
  #frame: Frame = { system: "", tools: [] };
  #callable: readonly Tool[] = [];
  /** The budget that the frame and the prompt were laid out for. */
  #total = 0;
  #recalled: Pick<EventOf<"briefing">, "recalled" | "other_sessions"> = {};
  #parts?: Parts;
  #previous?: Prompt;
  #compactionRequested = false;

  get tools(): readonly Tool[] {
    return this.#frame.tools;
  }

  /** `tools`, and those that are not on offer. */
  get callable(): readonly Tool[] {
    return this.#callable;
  }

  requestCompaction(): void {
    this.#compactionRequested = true;
  }

  /** How much of this turn's prompt the model has read, when it came in parts. */
  partsRead({ conversation }: Scope): Parts["progress"] | undefined {
    return this.#parts?.prompt === conversation.turn?.prompt ? this.#parts?.progress : undefined;
  }

  /** The most tokens that one tool result may take. */
  resultRoom(scope: Scope): number {
    const usual = usualResultRoom(scope.chain.budget);
    return this.#parts ? usual : Math.min(usual, this.#room(scope).spare * 0.6);
  }

  /** Chooses what goes with the turn whose prompt has just been recorded. */
  async beginTurn(context: TurnContext, scope: Scope): Promise<void> {
    const { conversation, chain } = scope;
    this.#context = context;
    if (conversation.window.length > MOST_WHOLE_TURNS)
      drop(scope, this.#room(scope), { dropped: [], keptTurns: MOST_WHOLE_TURNS / 2 });
    const room = Math.min(chain.budget.promptRoom * RECALL_SHARE, MOST_RECALL_TOKENS);
    this.#recalled = await recall(scope, context, room);
    await this.#layOut(scope);
  }

  /** The next request's prompt, compacted if it would not fit. */
  async compile(scope: Scope): Promise<Prompt> {
    // A larger budget changes nothing within a turn: the prefix is worth more than the extra room.
    if (scope.chain.budget.total < this.#total) await this.#layOut(scope);
    else if (this.#renewFrame(scope)) await recordFrame(this.#frame, scope);
    if (this.#compactionRequested) await this.summariseAll(scope);
    const room = this.#room(scope);
    if (room.used() > room.total) {
      if (room.spare >= 0) await compact(scope, room);
      if (room.used() > room.total) throw this.#tooBig(scope);
    }
    // Signed reasoning is bound to everything before it, so it cannot outlive a change to the prefix.
    if (this.#previous && !startsWith(this.#assemble(scope), this.#previous)) scope.conversation.dropNative();
    this.#previous = this.#assemble(scope);
    return this.#previous;
  }

  async summariseAll(scope: Scope): Promise<void> {
    this.#compactionRequested = false;
    await summarise(scope, this.#room(scope), 0);
  }

  #assemble({ conversation, chain }: Scope): Prompt {
    const { system, instructions, tools } = this.#frame;
    return {
      system: instructions ? `${system}\n\n${instructions}` : system,
      tools,
      messages: withImages(conversation.messages(), chain.current.info.vision ? MOST_IMAGES : 0),
    };
  }

  #room(scope: Scope): Room {
    const total = scope.chain.budget.promptRoom;
    const { turn } = scope.conversation;
    const fixed = promptTokens({ ...this.#assemble(scope), messages: turn ? [turn.opening] : [] });
    return { total, spare: total - fixed, used: () => promptTokens(this.#assemble(scope)) };
  }

  /** Tools come and go with the model, the mode and the jobs. True when the frame is not what it was. */
  #renewFrame({ chain }: Scope): boolean {
    const { info } = chain.current;
    const [old, frame] = [this.#frame, this.#context.frameFor(this.#total)];
    this.#callable = this.#parts ? [...frame.tools, this.#parts.tool] : frame.tools;
    this.#frame = {
      ...frame,
      system: withoutThinking(frame.system, info),
      tools: offeredTo(info, this.#callable),
    };
    return !hasSameStart(old, this.#frame);
  }

  async #layOut(scope: Scope): Promise<void> {
    const { conversation, chain, record } = scope;
    const { turn, window } = conversation;
    if (!turn) return;
    const { findings, guidance, isTask } = this.#context;
    const { total, promptRoom } = chain.budget;
    this.#total = total;
    this.#parts = undefined;
    this.#renewFrame(scope);

    const lastAnswer = window.map((each) => digestOf(each).answer).findLast(Boolean) ?? "";
    const free =
      promptRoom -
      promptTokens({ ...this.#assemble(scope), messages: [] }) -
      estimateTokens([this.#recalled.recalled, findings, guidance].join("")) -
      Math.min(estimateTokens(lastAnswer), promptRoom / 2);
    const isWhole = fits(withAttachments(turn.prompt), free * WHOLE_INPUT_SHARE);
    // A follow-up can go on reading the parts of a prompt that is still in view.
    const inParts = isWhole ? window.slice(0, -1).findLast(wasAbridged) : turn;
    this.#parts =
      inParts && new Parts(inParts.prompt, free * ABRIDGED_INPUT_SHARE, usualResultRoom(chain.budget) * 0.85);
    if (this.#parts) this.#renewFrame(scope);

    const request = isWhole ? (isTask ? turn.prompt.text : undefined) : this.#parts?.abridged;
    const briefing = {
      ...this.#recalled,
      ...(findings && { findings }),
      ...(request && { request }),
      ...(guidance && { guidance }),
    };
    if (turn.briefing || Object.keys(briefing).length > 0) record({ type: "briefing", ...briefing });
    await recordFrame(this.#frame, scope);
  }

  #tooBig(scope: Scope): Error {
    const { system, tools } = this.#assemble(scope);
    const { turn } = scope.conversation;
    const sizes = Object.entries({
      "the system prompt and standing instructions": estimateTokens(system),
      "the tool definitions": toolsTokens(tools),
      "your request": turn ? messagesTokens([turn.opening]) : 0,
    })
      .sort(([, a], [, b]) => b - a)
      .map(([name, tokens]) => `${name} (about ${tokens} tokens)`);
    return new Error(
      `This cannot fit in the ${scope.chain.budget.total} tokens that the model admits in one request, reply included. ` +
        `Largest first: ${sizes.join(", ")}. Shorten the first, or use a model or key with more room.`,
    );
  }
}

function usualResultRoom({ promptRoom }: Budget): number {
  return Math.floor(Math.min(promptRoom * RESULT_SHARE, LARGEST_RESULT));
}

function wasAbridged({ briefing }: Turn): boolean {
  return briefing?.request !== undefined;
}

/** Logs a frame that differs from the one in force. Each text is stored once in a session, and then named by its hash. */
async function recordFrame(frame: Frame, { conversation, record, sha256 }: Scope): Promise<void> {
  const texts: Record<string, string> = {};
  const named = async (text: string) => {
    const hash = await sha256(text);
    if (!conversation.texts.has(hash)) texts[hash] = text;
    return hash;
  };
  const specs = frame.tools.map(({ name, description, parameters }) => ({ name, description, parameters }));
  const system = await named(frame.system);
  const tools = await named(JSON.stringify(specs));
  const instructions = frame.instructions ? await sha256(frame.instructions) : undefined;
  const old = conversation.frame;
  if (old?.system === system && old.tools === tools && old.instructions === instructions) return;
  record({ type: "frame", system, tools, ...(instructions && { instructions }), texts });
}

function hasSameStart(a: Frame, b: Frame): boolean {
  const toolNames = ({ tools }: Frame) => tools.map(({ name }) => name).join();
  return a.system === b.system && a.instructions === b.instructions && toolNames(a) === toolNames(b);
}

function startsWith(next: Prompt, previous: Prompt): boolean {
  return (
    hasSameStart(next, previous) &&
    previous.messages.every((message, at) => message.text === next.messages[at]?.text)
  );
}
