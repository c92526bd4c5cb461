import type { Budget } from "../../models/budget.ts";
import type { Message } from "../../models/model.ts";
import { estimateTokens, messagesTokens, promptTokens, toolsTokens } from "../../models/tokens.ts";
import type { TurnDigest } from "../events.ts";
import type { Tool } from "../tool.ts";
import { type Conversation, messagesOf, type Turn } from "./conversation.ts";
import { shorten } from "./cut.ts";
import { Parts } from "./parts.ts";

/** The stable start of every request. */
export interface Frame {
  system: string;
  tools: readonly Tool[];
}

export interface Prompt extends Frame {
  messages: readonly Message[];
}

/** What is set around a turn's prompt. */
export interface Surround {
  recalled: string;
  recalledTurns: readonly TurnDigest[];
  guidance?: string;
}

// Shares of the room for a prompt.
const INPUT_SHARE = 0.6;
const RESULT_SHARE = 0.3;
const LARGEST_RESULT = 25_000;
const MOST_LISTED_FILES = 100;
const EARLIER_TASK_TOKENS = 600;

/** The most tokens that one tool result may take. */
export function resultRoom(budget: Budget): number {
  return Math.floor(Math.min(budget.promptRoom * RESULT_SHARE, LARGEST_RESULT));
}

/** A conversation as messages, for one budget. A turn is laid out once, so it reads the same in every request. */
export class Layout {
  readonly total: number;
  readonly parts: Parts;
  readonly #room: number;
  readonly #resultRoom: number;
  readonly #openings = new WeakMap<Turn, Message>();

  constructor(
    private readonly conversation: Conversation,
    private readonly frame: Frame,
    private readonly surrounds: WeakMap<Turn, Surround>,
    budget: Budget,
  ) {
    this.total = budget.total;
    this.#room = budget.promptRoom;
    this.#resultRoom = resultRoom(budget);
    this.parts = new Parts(this.#resultRoom * 0.85);
  }

  assemble(): Prompt {
    const messages = [
      ...this.#pinned(),
      ...this.conversation.window.flatMap((turn) => this.messagesOf(turn)),
    ];
    return { system: this.frame.system, tools: [...this.frame.tools, ...this.parts.tools], messages };
  }

  messagesOf(turn: Turn): Message[] {
    return [this.#opening(turn), ...this.#summary(turn), ...turn.steps.flatMap(messagesOf)];
  }

  /** What no compaction can shrink, largest first. */
  fixedParts(): { name: string; tokens: number }[] {
    const { system, tools } = this.assemble();
    const { turn } = this.conversation;
    return [
      { name: "the system prompt and standing instructions", tokens: estimateTokens(system) },
      { name: "the tool definitions", tokens: toolsTokens(tools) },
      { name: "your request", tokens: turn ? messagesTokens([this.#opening(turn)]) : 0 },
    ].sort((a, b) => b.tokens - a.tokens);
  }

  #opening(turn: Turn): Message {
    const known = this.#openings.get(turn);
    if (known) return known;
    const { recalled = "", guidance = "" } = this.surrounds.get(turn) ?? {};
    const free =
      this.#room - promptTokens({ ...this.frame, messages: [] }) - estimateTokens(recalled + guidance);
    const request = this.parts.layOut(turn.prompt, free * INPUT_SHARE);
    const message: Message = {
      role: "user",
      text: [recalled, request, guidance].filter(Boolean).join("\n\n"),
    };
    this.#openings.set(turn, message);
    return message;
  }

  /** What must survive the steps that a summary replaced. */
  #summary({ summary, earlierTask }: Turn): Message[] {
    if (!summary) return [];
    const { notes, steering, changedFiles } = summary;
    const unlisted = changedFiles.length - MOST_LISTED_FILES;
    const files =
      changedFiles.slice(-MOST_LISTED_FILES).join(", ") + (unlisted > 0 ? ` and ${unlisted} more` : "");
    const lines = [
      earlierTask && `The user's earlier, unfinished request: ${shorten(earlierTask, EARLIER_TASK_TOKENS)}`,
      ...steering.map((text) => `The user added: ${text}`),
      `Your notes on the work so far:\n${notes}`,
      files && `Files changed so far: ${files}`,
    ];
    return [{ role: "user", text: lines.filter(Boolean).join("\n\n") }];
  }

  /** Pinned results whose steps are gone: as many of the newest as one result's room holds. */
  #pinned(): Message[] {
    const { pinned } = this.conversation;
    if (pinned.size === 0) return [];
    const inView = new Set(this.conversation.steps().flatMap((step) => step.results));
    const kept: Message[] = [];
    let left = this.#resultRoom;
    for (const result of [...pinned].reverse()) {
      if (inView.has(result)) continue;
      left -= messagesTokens([result]);
      if (left < 0 && kept.length > 0) break;
      kept.unshift({ role: "user", text: result.text });
    }
    return kept;
  }
}
