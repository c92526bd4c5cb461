import type { ToolOutput } from "../agent/tool.ts";
import { clip, linesThatFit, type ToolLimits } from "./limits.ts";
import { count, splitLines } from "./text.ts";

const MAX_LINE_CHARS = 2000;

/** A range of lines, bare so that they can be copied into an edit. A partial range ends with where it lies. */
export function showLines(
  text: string,
  range: { offset?: number; limit?: number },
  limits: ToolLimits,
  /** Set when `text` is only a part of the file: the number of lines before it. */
  linesBefore?: number,
): ToolOutput {
  const lines = splitLines(limits.redact(text));
  const before = linesBefore ?? 0;
  if (lines.length === 0 && !before) return { text: "[empty file]" };
  const skipped = Math.max((range.offset ?? 1) - 1, 0) - before;
  if (skipped >= lines.length)
    throw new Error(`offset is past the end: the last line is ${before + lines.length}.`);

  const wanted = lines.slice(skipped, range.limit ? skipped + range.limit : undefined);
  const lineChars = Math.min(limits.maxOutputChars, wanted.length > 1 ? MAX_LINE_CHARS : Infinity);
  const shown = linesThatFit(
    wanted.map((line) => clip(line, lineChars)),
    limits.maxOutputChars,
  );
  const position = (kept: number) => {
    const last = skipped + Math.min(Math.max(kept, 1), shown.length);
    const next = last < lines.length ? ` Continue with offset ${before + last + 1}.` : "";
    const whole = linesBefore === undefined ? lines.length : "a large file";
    return `Lines ${before + skipped + 1}-${before + last} of ${whole}.${next}`;
  };
  const footer = before || shown.length < lines.length ? `\n[${position(shown.length)}]` : "";
  return { text: shown.join("\n") + footer, howToGetRest: position };
}

/** Read on both sides of a range, since a secret of several lines is known only by its ends. */
const MARGIN_LINES = 200;
const MOST_LINES = 2000;
const MOST_HELD_CHARS = 4_000_000;

/** The same for a file that is too large to hold, which is read only as far as the range. */
export async function showLinesOfLarge(
  chunks: AsyncIterable<Uint8Array>,
  range: { offset?: number; limit?: number },
  limits: ToolLimits,
): Promise<ToolOutput> {
  const skipped = Math.max((range.offset ?? 1) - 1, 0);
  const limit = Math.min(range.limit || MOST_LINES, MOST_LINES);
  const decoder = new TextDecoder();
  let [before, held, text] = [0, 0, ""];
  for await (const chunk of chunks) {
    const piece = decoder.decode(chunk, { stream: true });
    let start = 0;
    while (before < skipped - MARGIN_LINES && start < piece.length) {
      const end = piece.indexOf("\n", start);
      start = end < 0 ? piece.length : end + 1;
      if (end >= 0) before++;
    }
    text += piece.slice(start);
    held += count(piece.slice(start), "\n");
    if (text.includes("\0")) throw new Error("It is binary or UTF-16, not UTF-8 text. Use bash.");
    if (before + held > skipped + limit + MARGIN_LINES) break;
    if (text.length > MOST_HELD_CHARS)
      throw new Error("Its lines are too long. Ask for fewer, or use grep or bash.");
  }
  return showLines(text, { ...range, limit }, limits, before);
}
