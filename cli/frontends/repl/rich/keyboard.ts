const PASTE = { start: "\x1b[200~", end: "\x1b[201~" };
/** A Ctrl-D, and what it becomes when it was typed before the terminal was ours. */
const ENDS = ["\x04", "\0"];
/** The lines that are for a shell: up to its `exit`, or else all that are whole. */
const SHELL_LINES = /^.*?(?:^|[\r\n;&])[ \t]*exit(?: \d+)?[ \t]*(?:\r\n?|\n)|^.*[\r\n]/s;
const ESCAPE = "\x1b";
const TEXT = /^[\P{Cc}\t\r\n]+$/u;
/** How long the rest of an unmarked paste may take to come. */
const PASTE_GAP_MS = 25;
/** Nobody types this many characters between two reads. */
const LONGEST_TYPED = 200;

export interface KeyboardListener {
  onKey(key: string): void;
  onPaste(text: string): void;
  /** Is first offered text that came together with its Enter. Returns whether it took it. */
  onLines?(text: string): boolean;
}

/** Tells keys from pastes. Where the terminal does not mark a paste, lines that arrive at once are one. */
export class Keyboard {
  #burst = "";
  #gap?: NodeJS.Timeout;
  #isFirstRead = true;
  #held?: string[];

  constructor(private readonly listener: KeyboardListener & { onEnd(): void }) {}

  /** Takes one character, escape sequence or marked paste. Those of one read come in the same tick. */
  push(input: string): void {
    if (this.#held) return void this.#held.push(input);
    if (this.#isFirstRead) queueMicrotask(() => this.#afterFirstRead());
    if (TEXT.test(input)) {
      if (!this.#burst) queueMicrotask(() => this.#afterRead());
      this.#burst += input;
      this.#gap?.refresh();
      return;
    }
    this.#flush();
    if (input.startsWith(PASTE.start))
      this.listener.onPaste(input.slice(PASTE.start.length, -PASTE.end.length));
    else if (input === ESCAPE + ESCAPE) for (const key of input) this.listener.onKey(key);
    else if (ENDS.includes(input) && this.#isFirstRead) this.listener.onEnd();
    else this.listener.onKey(input);
  }

  /** Keeps what is typed from getting ahead of work that the key in hand has started. */
  holdUntil(work: Promise<unknown>): void {
    const held: string[] = [];
    this.#held = held;
    void work.finally(() => {
      this.#held = undefined;
      for (const input of held) this.push(input);
    });
  }

  /** Once this read is over, gives `open` the lines that followed the key in hand. A shell cannot read them any more. */
  passToShell(open: (lines: string) => void): void {
    const held: string[] = [];
    this.#held = held;
    queueMicrotask(() => {
      this.#held = undefined;
      const firstKey = held.findIndex((input) => !TEXT.test(input));
      const text = held.splice(0, firstKey === -1 ? held.length : firstKey).join("");
      const lines = SHELL_LINES.exec(text)?.[0] ?? "";
      open(lines.replace(/\r\n?/g, "\n").trim());
      for (const input of [...text.slice(lines.length), ...held]) this.push(input);
    });
  }

  #afterFirstRead(): void {
    this.#isFirstRead = false;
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
    // A line typed before the terminal was ours ends in a line feed.
    const isEntered = line !== "" && line !== burst;
    if (isEntered && this.listener.onLines?.(line)) return;
    if (/[^\r\n][\r\n]+[^\r\n]/.test(burst)) return void this.listener.onPaste(burst);
    const text = isEntered ? line : burst;
    if (text.length > LONGEST_TYPED) this.listener.onPaste(text);
    else for (const key of text) this.listener.onKey(key);
    if (isEntered) this.listener.onKey("\r");
  }
}
