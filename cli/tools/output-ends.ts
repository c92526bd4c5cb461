import { count } from "../../shared/files/text.ts";

/**
 * Kept beyond each cut, and dropped after redaction, along with any secret that the cut made unrecognisable.
 * That is far cheaper than redacting a middle that nobody will see.
 */
const MARGIN = 16_384;

/** The start and the end of a text of any length, in bounded memory. The end gets more room: errors are there. */
export class OutputEnds {
  readonly #headChars: number;
  readonly #tailChars: number;
  #head = "";
  #tail = "";
  #chars = 0;
  #newlines = 0;

  constructor(maxChars: number) {
    this.#headChars = Math.floor(maxChars / 4);
    this.#tailChars = Math.ceil(maxChars) - this.#headChars;
  }

  /** How many lines of the output a line of `redacted()` stands for. */
  static linesIn(line: string): number {
    return Number(/^\[… (\d+) lines, \d+ characters dropped\./.exec(line)?.[1] ?? 1);
  }

  get lines(): number {
    return this.#newlines;
  }

  push(text: string): void {
    this.#chars += text.length;
    this.#newlines += count(text, "\n");
    const room = this.#headChars + MARGIN - this.#head.length;
    this.#head += text.slice(0, room);
    this.#tail += text.slice(room);
    const kept = this.#tailChars + MARGIN;
    if (this.#tail.length > kept * 2) this.#tail = this.#tail.slice(-kept);
  }

  /** What was kept, cut between lines where there are any, with a line that says how much is missing. */
  redacted(redact: (text: string) => string): string {
    if (this.#head.length + this.#tail.length < this.#chars)
      return this.#join(redact(this.#head).slice(0, -MARGIN), redact(this.#tail).slice(MARGIN));
    const whole = redact(this.#head + this.#tail);
    return whole.length <= this.#headChars + this.#tailChars ? whole : this.#join(whole, whole, whole.length);
  }

  #join(before: string, after: string, chars = this.#chars): string {
    const [start, end] = [before.slice(0, this.#headChars), after.slice(-this.#tailChars)];
    const head = start.slice(0, start.lastIndexOf("\n") + 1) || start;
    const tail = end.slice(end.indexOf("\n") + 1) || end;
    const lines = this.#newlines - count(head + tail, "\n");
    const dropped = `${lines > 0 ? `${lines} lines, ` : ""}${chars - head.length - tail.length} characters`;
    const note = `[… ${dropped} dropped. Filter with grep, head or tail]`;
    return `${head.replace(/\n$/, "")}\n${note}\n${tail}`.toWellFormed();
  }
}
