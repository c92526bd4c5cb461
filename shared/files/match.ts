import { indentUnit, reindent } from "./indent.ts";
import { count, splitLines, toLf } from "./text.ts";

/** Replace `start` up to `end` with `text`. */
export interface Splice {
  start: number;
  end: number;
  text: string;
}

/** Swaps typographic characters for the plain ones that models type. Keeps every offset. */
export function plain(text: string): string {
  return text
    .replace(/[\u2018-\u201b]/g, "'")
    .replace(/[\u201c-\u201f]/g, '"')
    .replace(/[\u2010-\u2015\u2212]/g, "-")
    .replace(/[\u00a0\u2002-\u200a\u202f]/g, " ");
}

/**
 * The places where `oldText` stands in `file`, by the strictest reading that finds any: as written, then with
 * plain punctuation, then as whole lines whatever their margins. Words are never forgiven. Both texts use LF.
 * Unless `all` are wanted, places that overlap count too, since they make an edit ambiguous.
 */
export function findSplices(file: string, oldText: string, newText: string, all: boolean): Splice[] {
  const view = toLf(file);
  const stride = all ? oldText.length : undefined;
  let found = occurrences(view, oldText, stride);
  if (found.length === 0) found = occurrences(plain(view), plain(oldText), stride);
  const change = difference(oldText, newText);
  const splices =
    found.length > 0 ? found.map((at) => shift(change, at)) : inLines(view, oldText, newText, all);

  const [startInFile, endInFile, endingAt] = [offsetsIn(file), offsetsIn(file), endingsIn(file)];
  return splices.map(({ start, end, text }) => ({
    start: startInFile(start),
    end: endInFile(end),
    text: text.replaceAll("\n", endingAt(startInFile(start))),
  }));
}

/** Overlapping places are only ever listed in a refusal, so a few are enough. */
const MAX_OVERLAPPING = 10;

function occurrences(text: string, part: string, stride: number | undefined): number[] {
  const most = stride ? Number.POSITIVE_INFINITY : MAX_OVERLAPPING;
  const found: number[] = [];
  for (
    let at = text.indexOf(part);
    at >= 0 && found.length < most;
    at = text.indexOf(part, at + (stride ?? 1))
  )
    found.push(at);
  return found;
}

/** How many items two sequences share at the start, and then at the end. Those keep the file's own bytes. */
function sharedEnds<T>(a: ArrayLike<T>, b: ArrayLike<T>): [number, number] {
  const most = Math.min(a.length, b.length);
  let [head, tail] = [0, 0];
  while (head < most && a[head] === b[head]) head++;
  while (tail < most - head && a[a.length - 1 - tail] === b[b.length - 1 - tail]) tail++;
  return [head, tail];
}

/** The smallest splice that turns one text into the other. */
function difference(before: string, after: string): Splice {
  const [head, tail] = sharedEnds(before, after);
  return { start: head, end: before.length - tail, text: after.slice(head, after.length - tail) };
}

function shift({ start, end, text }: Splice, by: number): Splice {
  return { start: start + by, end: end + by, text };
}

function inLines(view: string, oldText: string, newText: string, all: boolean): Splice[] {
  const [quoted, replacement] = withoutBlankEnds(splitLines(oldText), splitLines(newText));
  if (quoted.length === 0) return [];
  const lines = view.split("\n");
  const bare = (some: string[]) => `\n${some.map((line) => plain(line).trim()).join("\n")}\n`;
  const [text, sought] = [bare(lines), bare(quoted)];
  const found = occurrences(text, sought, all ? sought.length - 1 : undefined);
  if (found.length === 0) return [];

  const starts = [0];
  for (const line of lines) starts.push((starts.at(-1) ?? 0) + line.length + 1);
  const unit = indentUnit(lines);
  const [head, tail] = sharedEnds(quoted, replacement);
  const splices: Splice[] = [];
  let [first, scanned] = [0, 0];
  for (const at of found) {
    first += count(text.slice(scanned, at), "\n");
    scanned = at;
    const actual = lines.slice(first, first + quoted.length);
    const moved = reindent(replacement, quoted, actual, unit);
    if (!moved) return [];
    const written = [
      ...actual.slice(0, head),
      ...moved.slice(head, moved.length - tail),
      ...actual.slice(actual.length - tail),
    ];
    // Lines that are deleted take their last ending with them.
    const ending = written.length === 0 && first + actual.length < lines.length ? "\n" : "";
    splices.push(shift(difference(actual.join("\n") + ending, written.join("\n")), starts[first] ?? 0));
  }
  return splices;
}

/** Drops the blank lines around the old text, and as many of those around the new. */
function withoutBlankEnds(quoted: string[], replacement: string[]): [string[], string[]] {
  const filled = (line: string) => line.trim() !== "";
  if (!quoted.some(filled)) return [[], replacement];
  const leading = (lines: string[]) => (lines.some(filled) ? lines.findIndex(filled) : lines.length);
  const trailing = (lines: string[]) => lines.length - 1 - lines.findLastIndex(filled);
  const [top, bottom] = [leading(quoted), trailing(quoted)];
  const trim = (lines: string[]) =>
    lines.slice(Math.min(top, leading(lines)), lines.length - Math.min(bottom, trailing(lines)));
  return [trim(quoted), trim(replacement)];
}

/** The ending of the line at each of some rising offsets. A last line that has none goes by the one before it. */
function endingsIn(file: string): (offset: number) => string {
  const last = file.lastIndexOf("\n");
  let end = -1;
  return (offset) => {
    if (end < offset) end = offset > last ? last : file.indexOf("\n", offset);
    return file[end - 1] === "\r" ? "\r\n" : "\n";
  };
}

/** Maps rising offsets in `toLf(file)` back to `file`. */
function offsetsIn(file: string): (offset: number) => number {
  let skipped = 0;
  let next = file.indexOf("\r\n");
  return (offset) => {
    while (next >= 0 && next < offset + skipped) {
      skipped++;
      next = file.indexOf("\r\n", next + 2);
    }
    return offset + skipped;
  };
}
