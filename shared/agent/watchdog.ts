import type { CheckedCall } from "./dialects/repair.ts";
import type { ToolResultEvent } from "./events.ts";

const MOST_FAILURES = 3;
const REPEATS_BEFORE_WARNING = 2;
const MOST_REPEATS = 4;
/** Durations differ between runs of a command that is otherwise saying the same thing. */
const DURATION = /\b\d[\d.]{0,12} ?m?s\b|duration_ms:? [\d.]+/g;

/** Notices a model that keeps failing to make a valid call, or goes round in a circle. */
export class Watchdog {
  #failures = 0;
  readonly #seen = new Set<string>();
  /** How often each known step has come again since the last new one. */
  readonly #repeats = new Map<string, number>();

  get #mostRepeated(): number {
    return Math.max(0, ...this.#repeats.values());
  }

  get repeating(): boolean {
    return this.#mostRepeated >= REPEATS_BEFORE_WARNING;
  }

  /** Why the model should be given up on, if it should. */
  get complaint(): string | undefined {
    if (this.#failures >= MOST_FAILURES) return `gave ${MOST_FAILURES} unusable replies in a row`;
    return this.#mostRepeated >= MOST_REPEATS ? "kept repeating the same call" : undefined;
  }

  sawFailure(): void {
    this.#failures++;
  }

  sawStep(calls: readonly CheckedCall[], results: readonly ToolResultEvent[]): void {
    this.#failures = calls.every((call) => "problem" in call) ? this.#failures + 1 : 0;
    const step = JSON.stringify([
      calls.map(({ name, input }) => [name, input]),
      results.map(({ text, change }) => change?.after ?? text.replace(DURATION, "")),
    ]);
    if (this.#seen.has(step)) this.#repeats.set(step, (this.#repeats.get(step) ?? 0) + 1);
    else this.#repeats.clear();
    this.#seen.add(step);
  }
}
