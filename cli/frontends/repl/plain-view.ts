import type { AgentEvent } from "../../../shared/agent/events.ts";
import { harmless, oneLine } from "../../../shared/terminal-text.ts";
import type { Approver } from "../../safety/approval.ts";
import { Activity } from "../print/activity.ts";
import { AnswerWriter } from "../print/answer.ts";
import { terminalApprover } from "../questions.ts";
import { askLine, askMasked, askYesNo, Cancelled, type Terminal } from "../terminal.ts";
import type { Choice, Controls, View } from "./view.ts";
import { counted, folderOf, inReplTerms, routeOf, TITLE } from "./words.ts";

/** Lines that arrive closer together than this were pasted, and are one message. */
const PASTE_GAP_MS = 50;
const MOST_CHOICES = 20;

/** For a terminal that cannot move its cursor, or output that goes to a pipe. The terminal's driver edits the line. */
export class PlainView implements View {
  readonly keys = [
    ["Ctrl-C", "stop the turn; twice, leave"],
    ["Ctrl-D", "leave"],
  ] as const;
  readonly #activity: Activity;
  readonly #answer: AnswerWriter;
  #controls!: Controls;
  #typed = "";
  #gap?: NodeJS.Timeout;
  #state: "idle" | "busy" | "lent" | "closed" = "idle";
  #aboutToLeave = false;
  #showsReasoning = false;
  #reasoning = "";

  constructor(private readonly terminal: Terminal) {
    this.#activity = new Activity(terminal.stderr, terminal.env, () => this.#answer.endLine());
    this.#answer = new AnswerWriter(terminal.stdout, (text) => this.#activity.say(text));
  }

  start(controls: Controls): void {
    this.#controls = controls;
    this.terminal.stdin.setEncoding("utf8").on("end", () => {
      if (this.#typed.trim()) this.#submit();
      if (this.#state === "idle") controls.leave();
      else controls.finish();
    });
    process.on("SIGINT", this.#onInterrupt);
  }

  showSession(): void {
    const { session, tally } = this.#controls;
    this.say(`${TITLE}\n${routeOf(session)}\n${folderOf(session)}\n/help lists the commands.`);
    const last = session.past.findLast((event) => event.type === "turn_end");
    if (last) this.say(`Resumed after ${counted(tally.turns, "turn")}: ${oneLine(last.result, 500)}`);
  }

  onEvent(event: AgentEvent): void {
    if (event.type === "reasoning_delta") this.#reasoning += event.text;
    else {
      if (this.#showsReasoning && this.#reasoning) this.say(`(${this.#reasoning.trim()})`);
      this.#reasoning = "";
    }
    this.#activity.onEvent(event);
    this.#answer.onEvent(event);
    if (event.type === "turn_end" && event.is_error) this.say(inReplTerms(event.result));
  }

  say(text: string): void {
    this.#activity.say(text, { dim: false });
  }

  showDiff(_path: string, diff: string): void {
    this.say(diff);
  }

  list(rows: readonly (readonly [string, string])[]): void {
    const width = Math.max(...rows.map(([name]) => name.length));
    this.say(rows.map(([name, meaning]) => `${name.padEnd(width)}  ${meaning}`).join("\n"));
  }

  setBusy(busy: boolean): void {
    if (this.#state === "closed") return;
    this.#state = busy ? "busy" : "idle";
    this.#stopReading();
    if (busy) return;
    this.#prompt();
    this.terminal.stdin.on("data", this.#onData).resume();
  }

  toggleReasoning(): void {
    this.#showsReasoning = !this.#showsReasoning;
    this.say(`Reasoning is ${this.#showsReasoning ? "shown" : "hidden"}.`);
  }

  // The terminal has shown the line already, and cannot take anything back.
  echo(): void {}
  refresh(): void {}
  clear(): void {}

  approve: Approver = async (request, signal) =>
    this.terminal.stdin.readableEnded
      ? { answer: "no" }
      : terminalApprover(this.terminal, () => this.#controls.interrupt())(request, signal);

  async askLine(question: string, signal: AbortSignal): Promise<string | undefined> {
    if (this.terminal.stdin.readableEnded) return undefined;
    return unlessCancelled(askLine(`${question}: `, this.terminal, { signal }));
  }

  askSecret(question: string): Promise<string | undefined> {
    return unlessCancelled(askMasked(`${question}: `, this.terminal));
  }

  confirm(question: string): Promise<boolean | undefined> {
    return unlessCancelled(askYesNo(harmless(question), this.terminal));
  }

  async pick(title: string, choices: Choice[]): Promise<string | undefined> {
    const shown = choices.slice(0, MOST_CHOICES);
    this.list(shown.map(({ label, description = "" }, index) => [`${index + 1}  ${label}`, description]));
    const answer = await unlessCancelled(askLine(`${title} (a number, or Enter for none): `, this.terminal));
    return shown[Number(answer) - 1]?.value;
  }

  lend<Result>(use: () => Promise<Result>): Promise<Result> {
    this.#state = "lent";
    return use();
  }

  close(): void {
    if (this.#state === "idle") this.terminal.stderr.write("\n");
    this.#state = "closed";
    process.off("SIGINT", this.#onInterrupt);
    this.#stopReading();
  }

  readonly #onData = (chunk: string) => {
    this.#aboutToLeave = false;
    this.#typed += chunk;
    clearTimeout(this.#gap);
    this.#gap = setTimeout(() => this.#submit(), PASTE_GAP_MS);
  };

  #submit(): void {
    const text = this.#typed.trim();
    this.#typed = "";
    if (!text) this.#prompt();
    else if (!this.#controls.submitAhead(text)) this.#controls.submit({ typed: text, text });
  }

  readonly #onInterrupt = () => {
    if (this.#state === "lent") return;
    if (this.#aboutToLeave) this.#controls.leave();
    else if (this.#state === "busy") this.#controls.interrupt();
    else {
      this.say("\nPress Ctrl-C again to leave.");
      this.#prompt();
    }
    this.#aboutToLeave = true;
  };

  #prompt(): void {
    this.terminal.stderr.write("\n> ");
  }

  #stopReading(): void {
    clearTimeout(this.#gap);
    this.terminal.stdin.off("data", this.#onData).pause();
  }
}

async function unlessCancelled<Answer>(question: Promise<Answer>): Promise<Answer | undefined> {
  try {
    return await question;
  } catch (error) {
    if (error instanceof Cancelled) return undefined;
    throw error;
  }
}
