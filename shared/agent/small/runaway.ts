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
  #text = "";
  readonly #stop = new AbortController();

  constructor(private readonly endOfReply?: (text: string) => number | undefined) {}

  get signal(): AbortSignal {
    return this.#stop.signal;
  }

  see(event: LiveEvent): void {
    if (event.type === "discard") this.#text = "";
    if (event.type !== "text_delta" || this.kept !== undefined) return;
    this.#text += event.text;
    const length = this.endOfReply?.(this.#text) ?? endOfCalls(this.#text) ?? endOfFirstCircle(this.#text);
    if (length === undefined) return;
    this.kept = this.#text.slice(0, length);
    this.#stop.abort();
  }
}

function endOfCalls(text: string): number | undefined {
  const written = [...text.matchAll(WRITTEN_CALL)];
  const calls = written.map(([, body = ""]) => ({ name: "", arguments: body.trim() }));
  return written.find((_, at) => callsRunAway(calls.slice(0, at + 1), MOST_CALLS))?.index;
}

function endOfFirstCircle(text: string): number | undefined {
  const probeAt = text.length - PROBE_CHARS;
  const earlier = probeAt > 0 ? text.lastIndexOf(text.slice(probeAt), probeAt - 1) : -1;
  const period = probeAt - earlier;
  const span = Math.max(CIRCLING_CHARS, period * 3);
  const circles =
    earlier !== -1 && span <= text.length && text.slice(-span, -period) === text.slice(period - span);
  return circles ? text.length - span + period : undefined;
}
