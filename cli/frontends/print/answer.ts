import type { AgentEvent } from "../../../shared/agent/events.ts";
import { harmless } from "../../../shared/terminal-text.ts";

const HOLD_MS = 400;
const MOST_NARRATION_CHARS = 600;
const ANNOUNCES_WORK =
  /^\s*(?:(?:ok(?:ay)?|sure|now|first|next|good|great)\W+)?(?:let me|let's|i'll|i will|i need to|i'm going to)\b|:\s*$/i;

/**
 * Streams the answer to stdout. What a model says on its way to a tool call is not the answer, but shows as
 * such only once the call arrives, so for a pipe the start of each message is held back for a moment.
 */
export class AnswerWriter {
  #held = "";
  #holds = false;
  #flowing = false;
  #lineOpen = false;
  #timer?: NodeJS.Timeout;

  constructor(
    private readonly stdout: NodeJS.WriteStream,
    private readonly narrate: (text: string) => void,
  ) {}

  /** Ends a line that the answer left open, so that what is printed next has its own. */
  endLine(): void {
    if (this.#lineOpen) this.#write("\n");
  }

  onEvent(event: AgentEvent): void {
    if ("agent" in event && event.agent) return;
    switch (event.type) {
      case "prompt":
        this.#holds = event.substrate === "agent" && !this.stdout.isTTY;
        this.endLine();
        break;
      case "text_delta":
        this.#held += event.text;
        if (!this.#holds || this.#flowing || this.#held.length > MOST_NARRATION_CHARS) this.#flow();
        else this.#timer ??= setTimeout(() => ANNOUNCES_WORK.test(this.#held) || this.#flow(), HOLD_MS);
        break;
      case "message":
        if (event.tool_calls.length === 0) this.#flow();
        else if (this.#held.trim()) this.narrate(this.#held.trim());
        this.#endMessage(event.tool_calls.length > 0);
        break;
      case "discard":
        if (this.#flowing) this.narrate("The answer above broke off, and starts again.");
        this.#endMessage(true);
        break;
      case "turn_end":
        if (event.stop_reason === "needs_input") this.#held = event.result;
        this.#flow();
        this.#endMessage(true);
        break;
    }
  }

  #flow(): void {
    this.#flowing = true;
    this.#write(harmless(this.#held));
    this.#held = "";
  }

  #endMessage(endLine: boolean): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#held = "";
    this.#flowing = false;
    if (endLine) this.endLine();
  }

  #write(text: string): void {
    if (!text) return;
    this.stdout.write(text);
    this.#lineOpen = !text.endsWith("\n");
  }
}
