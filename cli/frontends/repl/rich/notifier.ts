import type { Terminal } from "../../terminal.ts";

/** The terminals that show OSC 9 as a desktop notification. */
const NOTIFYING = /iterm|wezterm|ghostty|kitty/i;

/** Calls back a user who has not touched the keyboard for a while. It never repeats a model's words. */
export class Notifier {
  #lastKey = performance.now();
  #timer?: NodeJS.Timeout;

  constructor(
    private readonly terminal: Pick<Terminal, "env" | "stdout">,
    /** How long the user must have been away. Zero is never. */
    private readonly awaySeconds: () => number,
  ) {}

  get #untilAway(): number {
    return this.#lastKey + (this.awaySeconds() || Number.POSITIVE_INFINITY) * 1000 - performance.now();
  }

  onKey(): void {
    this.#lastKey = performance.now();
    clearTimeout(this.#timer);
  }

  turnEnded(): void {
    if (this.#untilAway <= 0) this.#ring("polycode has finished");
  }

  /** A question that comes early rings later, if it is still open. */
  async asking<Answer>(question: Promise<Answer>): Promise<Answer> {
    const wait = this.#untilAway;
    if (wait < 2 ** 31)
      this.#timer = setTimeout(() => this.#ring("polycode needs an answer"), Math.max(0, wait));
    return question.finally(() => clearTimeout(this.#timer));
  }

  #ring(text: string): void {
    const { TERM, TERM_PROGRAM, LC_TERMINAL } = this.terminal.env;
    const notifies = NOTIFYING.test([TERM, TERM_PROGRAM, LC_TERMINAL].join());
    this.terminal.stdout.write(`${notifies ? `\x1b]9;${text}\x07` : ""}\x07`);
  }
}
