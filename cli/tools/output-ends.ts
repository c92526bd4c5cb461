import { count } from "../../shared/files/text.ts";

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

  push(text: string): void {
    this.#chars += text.length;
    this.#newlines += count(text, "\n");
    const room = this.#headChars - this.#head.length;
    this.#head += text.slice(0, room);
    this.#tail += text.slice(room);
    if (this.#tail.length > this.#tailChars * 2) this.#tail = this.#tail.slice(-this.#tailChars);
  }

  /** What was kept, cut between lines where there are any, with a line that says how much is missing. */
  toString(): string {
    if (this.#chars <= this.#headChars + this.#tailChars) return this.#head + this.#tail;
    const end = this.#tail.slice(-this.#tailChars);
    const head = this.#head.slice(0, this.#head.lastIndexOf("\n") + 1) || this.#head;
    const tail = end.slice(end.indexOf("\n") + 1) || end;
    const lines = this.#newlines - count(head + tail, "\n");
    const note = `[… ${lines} lines, ${this.#chars - head.length - tail.length} characters dropped]`;
    return `${head.replace(/\n$/, "")}\n${note}\n${tail}`.toWellFormed();
  }
}
