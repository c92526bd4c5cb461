import { callsRunAway } from "../../models/adapter.ts";
import type { LiveEvent } from "../events.ts";

export const MOST_CALLS = 10;
/** So much text that goes round in one circle, three times at least, is no answer. */
const CIRCLING_CHARS = 300;
const PROBE_CHARS = 40;
const WRITTEN_CALL = /<tool_call>([\s\S]*?)<\/tool_call>/g;

/** Stops a small model's reply once it has said enough, or has shown that it will not stop by itself. */
export class RunawayWatch {
  /** What was worth keeping of a reply that was stopped. */
  kept?: string;
  #reply = new GrowingReply();
  readonly #stop = new AbortController();

  constructor(private readonly endOfReply?: (text: string) => number | undefined) {}

  get signal(): AbortSignal {
    return this.#stop.signal;
  }

  see(event: LiveEvent): void {
    if (event.type === "discard") this.#reply = new GrowingReply();
    if (event.type !== "text_delta" || this.kept !== undefined) return;
    const reply = this.#reply;
    reply.add(event.text);
    const length = this.endOfReply?.(reply.text) ?? reply.endOfCalls() ?? reply.endOfFirstCircle();
    if (length === undefined) return;
    this.kept = reply.text.slice(0, length);
    this.#stop.abort();
  }
}

/** Looks at each piece of a reply once, so that a long reply costs no more for each piece than a short one. */
class GrowingReply {
  text = "";
  /** The newest piece, and enough before it for a probe or a closing tag that it completes. */
  #recent = "";
  readonly #calls: { name: string; arguments: string }[] = [];
  #callsEnd = 0;
  /** Where each stretch of a probe's length last began, the final one aside. */
  readonly #lastSeen = new Map<string, number>();

  add(piece: string): void {
    this.text += piece;
    this.#recent = this.#recent.slice(-PROBE_CHARS) + piece;
    const offset = this.text.length - this.#recent.length;
    for (let at = 0; at + PROBE_CHARS < this.#recent.length; at++)
      this.#lastSeen.set(this.#recent.slice(at, at + PROBE_CHARS), offset + at);
  }

  endOfCalls(): number | undefined {
    if (!this.#recent.includes("</tool_call>")) return undefined;
    const offset = this.#callsEnd;
    for (const { index, 0: whole, 1: body = "" } of this.text.slice(offset).matchAll(WRITTEN_CALL)) {
      this.#calls.push({ name: "", arguments: body.trim() });
      if (callsRunAway(this.#calls, MOST_CALLS)) return offset + index;
      this.#callsEnd = offset + index + whole.length;
    }
    return undefined;
  }

  endOfFirstCircle(): number | undefined {
    const { text } = this;
    const earlier = this.#lastSeen.get(this.#recent.slice(-PROBE_CHARS));
    if (earlier === undefined) return undefined;
    const period = text.length - PROBE_CHARS - earlier;
    const span = Math.max(CIRCLING_CHARS, period * 3);
    const circles = span <= text.length && text.slice(-span, -period) === text.slice(period - span);
    return circles ? text.length - span + period : undefined;
  }
}
