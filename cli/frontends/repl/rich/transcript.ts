import { describeChanged } from "../../../../shared/agent/describe.ts";
import type { AgentEvent, ShownEvent, ToolCallEvent, TurnEndEvent } from "../../../../shared/agent/events.ts";
import { checklist } from "../../../../shared/agent/plan.ts";
import { oneLine } from "../../../../shared/terminal-text.ts";
import type { Tone } from "../view.ts";
import { counted, inReplTerms } from "../words.ts";
import { MarkdownStream, renderBlock } from "./markdown.ts";
import { bold, dim, italic, type Paint, PROMPT, plain, red, wrapped, yellow } from "./paint.ts";
import { resultLines, runningLines } from "./tool-lines.ts";

const TONES: Record<Tone, Paint> = { plain, quiet: dim, warning: yellow, error: red };
const REPLAYED_TURNS = 10;
const ECHOED_LINES = 20;
const KEPT_OUTPUT = 4_000;

const thought: Paint = (text) => dim(italic(text));

export interface Paper {
  width(): number;
  print(lines: readonly string[]): void;
}

/** Turns a session's events into finished lines, and keeps the few that are still changing. */
export class Transcript {
  #answer = new MarkdownStream();
  #answerShown = false;
  #reasoning = "";
  #lastReasoning = "";
  #showsReasoning = false;
  readonly #calls = new Map<string, { call: ToolCallEvent; output: string }>();
  /** Neighbours of one kind need no blank line between them. */
  #lastKind?: string;

  constructor(private readonly paper: Paper) {}

  add(lines: readonly string[], kind?: string): void {
    if (lines.length === 0) return;
    this.paper.print(kind && kind === this.#lastKind ? lines : ["", ...lines]);
    this.#lastKind = kind;
  }

  say(text: string, tone: Tone = "plain"): void {
    this.add(wrapped(text, this.paper.width(), TONES[tone]), "words");
  }

  echo(typed: string): void {
    const lines = wrapped(typed.slice(0, 10_000), this.paper.width(), bold, PROMPT);
    this.add(lines.length > ECHOED_LINES ? [...lines.slice(0, ECHOED_LINES), dim("  …")] : lines);
    this.#lastKind = "words";
  }

  toggleReasoning(): void {
    this.#showsReasoning = !this.#showsReasoning;
    this.say(`Reasoning is ${this.#showsReasoning ? "shown" : "hidden"}.`, "quiet");
    if (this.#showsReasoning && !this.#reasoning) this.#printReasoning();
  }

  /** Shows the last turns of a resumed session. */
  replay(past: readonly ShownEvent[]): void {
    const starts = past.flatMap((event, index) => (event.type === "prompt" && !event.steering ? index : []));
    const hidden = Math.max(0, starts.length - REPLAYED_TURNS);
    if (hidden) this.add(wrapped(`${counted(hidden, "earlier turn")} not shown.`, this.paper.width(), dim));
    for (const event of past.slice(starts[hidden])) {
      if (event.type === "prompt") this.echo(event.text);
      if (event.type === "message" && !event.agent) this.onEvent({ type: "text_delta", text: event.text });
      this.onEvent(event);
    }
    this.#calls.clear();
  }

  onEvent(event: AgentEvent): void {
    switch (event.type) {
      case "prompt":
        for (const { name } of event.attachments ?? []) this.say(`+ ${oneLine(name)}`, "quiet");
        break;
      case "reasoning_delta":
        this.#reasoning += event.text;
        break;
      case "text_delta":
        this.#endReasoning();
        this.#printBlocks(this.#answer.push(event.text));
        break;
      case "message":
        this.#endMessage();
        break;
      case "discard":
        if (this.#answerShown) this.say("The answer above broke off, and starts again.", "warning");
        this.#answer = new MarkdownStream();
        this.#answerShown = false;
        this.#reasoning = "";
        break;
      case "tool_call":
        this.#calls.set(keyOf(event), { call: event, output: "" });
        break;
      case "tool_output": {
        const running = [...this.#calls.values()].findLast(({ call }) => call.call_id === event.call_id);
        if (running) running.output = (running.output + event.text).slice(-KEPT_OUTPUT);
        break;
      }
      case "tool_result": {
        const call = this.#calls.get(keyOf(event))?.call;
        this.#calls.delete(keyOf(event));
        if (call) this.add(resultLines(call, event, this.paper.width()), "tool");
        break;
      }
      case "plan":
        this.add(wrapped(checklist(event), this.paper.width()));
        break;
      case "compaction": {
        const text = event.stage === "summary" ? "Summarised the earlier steps." : "Dropped old tool output.";
        // Making room may take several rounds, which are one piece of news.
        if (this.#lastKind !== text) this.add(wrapped(text, this.paper.width(), dim), text);
        break;
      }
      case "notice":
        this.say(event.text, event.level === "warning" ? "warning" : "quiet");
        break;
      case "turn_end":
        this.#endTurn(event);
        break;
    }
  }

  live(width: number): string[] {
    const reasoning = this.#showsReasoning ? this.#reasoning.slice(-KEPT_OUTPUT).trim() : "";
    const calls = [...this.#calls.values()].flatMap(({ call, output }) => runningLines(call, output, width));
    const prose = reasoning ? wrapped(reasoning, width, thought) : this.#answer.preview(width);
    const continuesCalls = prose.length === 0 && this.#lastKind === "tool";
    return prose.length + calls.length === 0 || continuesCalls ? calls : ["", ...prose, ...calls];
  }

  #printBlocks(blocks: string[]): void {
    for (const block of blocks) this.add(renderBlock(block, this.paper.width()));
    this.#answerShown ||= blocks.length > 0;
  }

  #endReasoning(): void {
    if (!this.#reasoning) return;
    this.#lastReasoning = this.#reasoning.trim();
    this.#reasoning = "";
    if (this.#showsReasoning) this.#printReasoning();
  }

  #printReasoning(): void {
    if (this.#lastReasoning) this.add(wrapped(this.#lastReasoning, this.paper.width(), thought));
    this.#lastReasoning = "";
  }

  #endMessage(): void {
    this.#endReasoning();
    this.#printBlocks(this.#answer.end());
    this.#answerShown = false;
  }

  #endTurn({ stop_reason, result, is_error, changed_files }: TurnEndEvent): void {
    this.#endMessage();
    this.#calls.clear();
    if (stop_reason === "needs_input") this.add(renderBlock(result, this.paper.width()));
    else if (is_error) this.say(inReplTerms(result), stop_reason === "interrupted" ? "warning" : "error");
    if (changed_files?.length) this.say(describeChanged(changed_files), "quiet");
  }
}

/** A sub-agent's model may give a call the id of the one that started it. */
function keyOf({ agent = "", call_id }: { agent?: string; call_id: string }): string {
  return `${agent} ${call_id}`;
}
