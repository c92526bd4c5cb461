const PASTE = { start: "\x1b[200~", end: "\x1b[201~" };
const TEXT = /^[\P{Cc}\t\r\n]+$/u;
/** How long the rest of an unmarked paste may take to come. */
const PASTE_GAP_MS = 25;
/** Nobody types this many characters between two reads. */
const LONGEST_TYPED = 200;

export interface KeyboardListener {
  onKey(key: string): void;
  onPaste(text: string): void;
}

/** Tells keys from pastes. Where the terminal does not mark a paste, lines that arrive at once are one. */
export class Keyboard {
  #burst = "";
  #gap?: NodeJS.Timeout;

  constructor(private readonly listener: KeyboardListener) {}

  /** Takes one character, escape sequence or marked paste. Those of one read come in the same tick. */
  push(input: string): void {
    if (TEXT.test(input)) {
      if (!this.#burst) queueMicrotask(() => this.#afterRead());
      this.#burst += input;
      this.#gap?.refresh();
      return;
    }
    this.#flush();
    if (input.startsWith(PASTE.start))
      this.listener.onPaste(input.slice(PASTE.start.length, -PASTE.end.length));
    else this.listener.onKey(input);
  }

  #afterRead(): void {
    const { length } = this.#burst;
    const mayBePaste = length > LONGEST_TYPED || (length > 1 && /[\r\n]/.test(this.#burst));
    if (mayBePaste) this.#gap ??= setTimeout(() => this.#flush(), PASTE_GAP_MS);
    else this.#flush();
  }

  #flush(): void {
    const burst = this.#burst;
    clearTimeout(this.#gap);
    this.#gap = undefined;
    this.#burst = "";
    const line = burst.replace(/\r?\n$|\r$/, "");
    if (line.length > LONGEST_TYPED || /[^\r\n][\r\n]+[^\r\n]/.test(burst)) this.listener.onPaste(burst);
    // A line typed before the terminal was ours ends in a line feed.
    else for (const key of line && line !== burst ? `${line}\r` : burst) this.listener.onKey(key);
  }
}
