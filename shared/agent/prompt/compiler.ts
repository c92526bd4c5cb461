import type { Budget } from "../../models/budget.ts";
import { type Model, ModelError } from "../../models/model.ts";
import { messagesTokens, promptTokens } from "../../models/tokens.ts";
import type { TurnDigest } from "../events.ts";
import { type Scope, sideRequest } from "../scope.ts";
import type { Tool } from "../tool.ts";
import { compact, summarise } from "./compaction.ts";
import type { Conversation, Turn } from "./conversation.ts";
import { type Frame, Layout, type Prompt, type Surround } from "./layout.ts";
import { recall } from "./recall.ts";
import { SELECTION_PROMPT } from "./wording.ts";

export interface Briefing {
  /** The frame for a request budget. It must be the same whenever the budget is. */
  frameFor(budget: number): Frame;
  /** Advice for this kind of task, placed after the prompt. */
  guidance?: string;
  /** Turns of the project's other sessions, oldest first. */
  otherSessions?: readonly TurnDigest[];
  selector?: Model;
}

// Shares of the room for a prompt.
const HISTORY_SHARE = 0.5;
const RECALL_SHARE = 0.12;
const MOST_RECALL_TOKENS = 4_000;
/** However large the budget, older turns are recalled by relevance rather than sent whole. */
const MOST_WHOLE_TURNS = 40;

/** Decides what the model sees. Each request extends the one before, so that caches hit, until room runs out. */
export class ContextCompiler {
  #briefing: Briefing = { frameFor: () => ({ system: "", tools: [] }) };
  #layout?: Layout;
  #previous?: Prompt;
  #compactionRequested = false;
  readonly #surrounds = new WeakMap<Turn, Surround>();

  constructor(private readonly conversation: Conversation) {}

  /** The tools that the newest request offered. */
  get tools(): readonly Tool[] {
    return this.#previous?.tools ?? [];
  }

  get partsRead(): { read: number; total: number } {
    return this.#layout?.parts.progressOf(this.conversation.turn?.prompt) ?? { read: 0, total: 0 };
  }

  requestCompaction(): void {
    this.#compactionRequested = true;
  }

  /** Chooses the history for the turn whose prompt has just been recorded. */
  async beginTurn(briefing: Briefing, scope: Scope): Promise<void> {
    const { turn } = this.conversation;
    if (!turn) return;
    const { budget } = scope.chain;
    this.#briefing = briefing;
    this.#layout = undefined;
    this.#retireOldTurns(turn, budget);

    const inView = this.conversation.window.flatMap((old) => this.#surrounds.get(old)?.recalledTurns ?? []);
    const unseen = (digest: TurnDigest) =>
      !inView.some(({ time, prompt }) => time === digest.time && prompt === digest.prompt);
    const { selector, otherSessions = [], guidance } = briefing;
    const { text, turns } = await recall(
      turn.prompt.text,
      {
        own: this.conversation.earlier.filter(unseen),
        others: otherSessions.filter(unseen),
        choose: selector && ((question) => askSelector(scope, selector, question)),
      },
      Math.min(budget.promptRoom * RECALL_SHARE, MOST_RECALL_TOKENS),
    );
    this.#surrounds.set(turn, { recalled: text, recalledTurns: turns, guidance });
    this.#layout = undefined;
  }

  /** The next request's prompt, compacted if it would not fit. */
  async compile(scope: Scope, budget: Budget): Promise<Prompt> {
    const room = budget.promptRoom;
    const layout = this.#layoutFor(budget);
    const size = () => promptTokens(layout.assemble());
    if (this.#compactionRequested) await this.summariseAll(scope);
    if (size() > room) {
      const fixed = layout.fixedParts().reduce((sum, { tokens }) => sum + tokens, 0);
      if (fixed <= room) await compact(scope, room, size);
      if (size() > room) throw tooBig(layout, budget);
    }
    // Signed reasoning is bound to everything before it, so it cannot outlive a change to the prefix.
    if (this.#previous && !startsWith(layout.assemble(), this.#previous)) this.conversation.dropNative();
    this.#previous = layout.assemble();
    return this.#previous;
  }

  async summariseAll(scope: Scope): Promise<void> {
    const { budget } = scope.chain;
    const size = promptTokens(this.#layoutFor(budget).assemble());
    this.#compactionRequested = false;
    await summarise(scope, { room: budget.promptRoom, keep: 0, size });
  }

  #retireOldTurns(turn: Turn, budget: Budget): void {
    const { conversation } = this;
    const tooLong = () => {
      const layout = this.#layoutFor(budget);
      const earlier = conversation.window.slice(0, -1).flatMap((old) => layout.messagesOf(old));
      return messagesTokens(earlier) > budget.promptRoom * HISTORY_SHARE;
    };
    if (conversation.window.length > MOST_WHOLE_TURNS) conversation.retire(MOST_WHOLE_TURNS / 2);
    if (tooLong()) conversation.retire(2);
    // Unfinished work is left for compaction, which keeps notes on it.
    if (tooLong() && !turn.earlierTask) conversation.retire(1);
  }

  #layoutFor(budget: Budget): Layout {
    // A larger budget changes nothing within a turn: the prefix is worth more than the extra room.
    if (!this.#layout || budget.total < this.#layout.total) {
      this.#layout = new Layout(
        this.conversation,
        this.#briefing.frameFor(budget.total),
        this.#surrounds,
        budget,
      );
    }
    return this.#layout;
  }
}

function tooBig(layout: Layout, budget: Budget): Error {
  const sizes = layout.fixedParts().map(({ name, tokens }) => `${name} (about ${tokens} tokens)`);
  return new Error(
    `This cannot fit in the ${budget.total} tokens that the model admits in one request, reply included. ` +
      `Largest first: ${sizes.join(", ")}. Shorten the first, or use a model or key with more room.`,
  );
}

function startsWith(next: Prompt, previous: Prompt): boolean {
  const toolNames = ({ tools }: Prompt) => tools.map(({ name }) => name).join();
  return (
    next.system === previous.system &&
    toolNames(next) === toolNames(previous) &&
    previous.messages.every((message, at) => message.text === next.messages[at]?.text)
  );
}

/** Selection by a model is a refinement: when it fails, the lexical order stands. */
async function askSelector(scope: Scope, selector: Model, text: string): Promise<string> {
  try {
    const request = { system: SELECTION_PROMPT, tools: [], maxOutputTokens: 1_000 };
    return (await sideRequest(scope, { ...request, messages: [{ role: "user", text }] }, selector)).text;
  } catch (error) {
    if (error instanceof ModelError) return "";
    throw error;
  }
}
