import type { AgentEvent, StopReason } from "../../../shared/agent/events.ts";
import type { Image } from "../../../shared/models/model.ts";
import type { Quota } from "../../../shared/protocol/wire.ts";
import type { Approver } from "../../safety/approval.ts";
import type { Session } from "../../session/session.ts";
import type { InputHistory } from "./input-history.ts";

export type Tone = "plain" | "quiet" | "warning" | "error";

export interface Submission {
  /** As it stood in the editor, with each paste still folded. */
  typed: string;
  text: string;
  /** Those from the clipboard. */
  images?: Image[];
}

export interface Choice {
  value: string;
  label: string;
  description?: string;
}

/** The REPL, as a view reads and works it. */
export interface Controls {
  readonly session: Session;
  readonly tally: Tally;
  readonly history: InputHistory;
  /** What was typed during a turn, and has not been taken up yet. */
  readonly waiting: readonly string[];
  submit(submission: Submission): void;
  /** Runs lines that came at once one after another, if they were typed ahead. Returns whether they were. */
  submitAhead(text: string): boolean;
  /** Leaves when all that was submitted is done. */
  finish(): void;
  /** Stops what is running, if anything is. */
  interrupt(): void;
  /** These two wait for whatever is running. `typedAhead` holds the shell's first lines. */
  openShell(typedAhead: string): void;
  openEditor(draft: { whole: string }): void;
  leave(exitCode?: number): void;
}

/** One way to show the REPL. Every text that it is given is untrusted. A question resolves to undefined when dismissed. */
export interface View {
  /** Takes over the terminal. */
  start(controls: Controls): void;
  /** Introduces the session that has just been opened, and shows how far it had got. */
  showSession(): void;
  onEvent(event: AgentEvent): void;
  echo(typed: string): void;
  say(text: string, tone?: Tone): void;
  /** Shows a unified diff of one file. */
  showDiff(path: string, diff: string): void;
  /** Puts text in the editor, where there is one and it is empty. */
  draft?(text: string): void;
  /** Two columns: names, and what they are for. */
  list(rows: readonly (readonly [string, string])[]): void;
  /** The keys that it understands, for the help. */
  readonly keys: readonly (readonly [string, string])[];
  setBusy(busy: boolean): void;
  /** Draws again what shows the tally. */
  refresh(): void;
  toggleReasoning(): void;
  clear(): void;
  approve: Approver;
  askLine(question: string, signal: AbortSignal): Promise<string | undefined>;
  askSecret(question: string): Promise<string | undefined>;
  confirm(question: string): Promise<boolean | undefined>;
  pick(title: string, choices: Choice[], current?: string): Promise<string | undefined>;
  /** Hands the terminal to another program for a while. */
  lend<Result>(use: () => Promise<Result>): Promise<Result>;
  /** Gives the terminal back as it was found. */
  close(): void;
}

/** What a session has used so far. */
export class Tally {
  turns = 0;
  costUsd = 0;
  readonly tokens = { input: 0, output: 0 };
  /** The share of the request budget that the last request took. */
  contextShare?: number;
  turnsLeft?: number;
  /** Only when they will run out first. */
  tokensLeft?: number;
  /** What the proxy said when it was last asked, until a reply says otherwise. */
  isProxyFailing = false;
  isNetworkTighter = false;
  /** Tells a quota that a reply has overtaken. */
  replies = 0;
  /** The model that last answered, which a proxy or a failover may have chosen. */
  model?: string;
  lastStop?: StopReason;
  lastAnswer?: string;

  constructor(past: readonly AgentEvent[] = []) {
    for (const event of past) this.onEvent(event);
  }

  noteQuota(quota: Quota | undefined): void {
    const { remaining, state = "serving", tighter_limit: tighter } = quota ?? {};
    this.isNetworkTighter = tighter?.unit === "network_turns";
    this.turnsLeft = this.isNetworkTighter ? tighter?.remaining : remaining;
    this.tokensLeft = tighter?.unit === "tokens" ? tighter.remaining : undefined;
    this.isProxyFailing = state !== "serving" && state !== "budget_spent";
  }

  onEvent(event: AgentEvent): void {
    if (event.type === "status") {
      this.contextShare = event.context_tokens / event.context_budget;
      this.turnsLeft = event.turns_remaining ?? this.turnsLeft;
      this.tokensLeft = event.tokens_remaining;
      this.isProxyFailing = false;
      this.replies++;
    } else if (event.type === "message" && !event.agent) this.model = event.model;
    else if (event.type === "turn_end") {
      this.turns++;
      this.lastStop = event.stop_reason;
      if (!event.is_error && event.result) this.lastAnswer = event.result;
      this.costUsd += event.cost_usd;
      this.tokens.input += event.tokens.input;
      this.tokens.output += event.tokens.output;
    }
  }
}
