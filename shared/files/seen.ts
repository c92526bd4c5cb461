import type { RecordedEvent } from "../agent/events.ts";
import type { SeenFiles } from "../agent/tool.ts";
import { writtenBy } from "./changes.ts";
import { toLf, withoutBom } from "./text.ts";

/** The lines in brackets that a tool or a cut puts around a part of a file. */
const NOTES = /^\[Part \d+ of \d+\]\n|(?:\n\[[^\n]*\.\])+$/g;

/**
 * What one conversation's model has been shown or has written. It goes by content, so a file that was cut, clipped,
 * redacted or changed since does not count, and a resumed conversation knows as much as the one before.
 */
export class Seen implements SeenFiles {
  readonly #texts: string[] = [];
  /** In the conversation, but not yet answered: a call in the same reply as a read has not seen it. */
  #unanswered: string[] = [];
  readonly #hashes = new Set<string>();

  apply(event: RecordedEvent): void {
    if (event.type === "prompt") this.#unanswered.push(...(event.attachments ?? []).map(({ text }) => text));
    else if (event.type === "briefing" && event.request !== undefined)
      this.#unanswered = this.#unanswered.filter((text) => event.request?.includes(text));
    else if (event.type === "message") this.#texts.push(...this.#unanswered.splice(0));
    else if (event.type === "tool_result") {
      const known = writtenBy(event).flatMap(({ after, whole }) => (whole && after) || []);
      for (const hash of known) this.#hashes.add(hash);
      if (known.length === 0 && !event.is_error) this.#unanswered.push(event.text);
    }
  }

  firstUnseenLine(file: string, hash: string): number | undefined {
    if (this.#hashes.has(hash)) return undefined;
    const lines = asLines(file);
    if (lines.trim() === "") return undefined;
    const parts = new Set<string>();
    for (const text of this.#texts) {
      if (asLines(text) === lines) return undefined;
      const part = text.replace(NOTES, "");
      // A last newline either ends a line or is followed by an empty one.
      parts.add(asLines(part)).add(asLines(part, false));
    }

    // Ranges of lines count together when they meet, each taken once.
    let covered = 0;
    for (;;) {
      let [best, reach] = ["", covered];
      for (const part of parts) {
        const at = lines.lastIndexOf(part, covered);
        if (at < 0 && !lines.includes(part)) parts.delete(part);
        else if (at >= 0 && at + part.length - 1 > reach) [best, reach] = [part, at + part.length - 1];
      }
      if (reach === lines.length - 1) return undefined;
      if (!parts.delete(best)) return lines.slice(0, covered + 1).split("\n").length - 1;
      covered = reach;
    }
  }
}

/** With a newline on either side of every line, so that only whole lines match. */
function asLines(text: string, mayBeEnded = true): string {
  const plain = toLf(withoutBom(text));
  return `\n${plain}${mayBeEnded && plain.endsWith("\n") ? "" : "\n"}`;
}
