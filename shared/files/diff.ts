import { structuredPatch } from "diff";
import { clip, linesThatFit } from "./limits.ts";
import { splitLines, toLf } from "./text.ts";

const MAX_DIFF_CHARS = 20_000;
const MAX_LINE_CHARS = 500;
/** Finding the shortest diff takes time quadratic in this many changed lines. */
const MAX_EDIT_LENGTH = 1000;

/** A unified diff for people, bounded in time and size. */
export function boundedDiff(path: string, before: string, after: string): string {
  const options = { context: 3, maxEditLength: MAX_EDIT_LENGTH };
  const hunks = structuredPatch(path, path, toLf(before), toLf(after), "", "", options)?.hunks ?? [
    wholeRewrite(splitLines(before), splitLines(after)),
  ];
  const lines = hunks.flatMap(({ oldStart, oldLines, newStart, newLines, lines }) => [
    `@@ -${range(oldStart, oldLines)} +${range(newStart, newLines)} @@`,
    ...lines.map((line) => clip(line, MAX_LINE_CHARS)),
  ]);
  const shown = linesThatFit(lines, MAX_DIFF_CHARS);
  if (shown.length < lines.length) shown.push(`[… ${lines.length - shown.length} more lines]`);
  return [`--- a/${path}`, `+++ b/${path}`, ...shown].join("\n");
}

function wholeRewrite(before: string[], after: string[]) {
  const lines = [...before.map((line) => `-${line}`), ...after.map((line) => `+${line}`)];
  return { oldStart: 1, oldLines: before.length, newStart: 1, newLines: after.length, lines };
}

/** The format numbers an empty range by the line before it. */
function range(start: number, length: number): string {
  return `${length === 0 ? start - 1 : start},${length}`;
}
