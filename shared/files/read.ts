import type { ToolOutput } from "../agent/tool.ts";
import { clip, linesThatFit, type ToolLimits } from "./limits.ts";
import { splitLines } from "./text.ts";

const MAX_LINE_CHARS = 2000;

/** A range of lines, bare so that they can be copied into an edit. A partial range ends with where it lies. */
export function showLines(
  text: string,
  range: { offset?: number; limit?: number },
  limits: ToolLimits,
): ToolOutput {
  const lines = splitLines(limits.redact(text));
  if (lines.length === 0) return { text: "[empty file]" };
  const skipped = Math.max((range.offset ?? 1) - 1, 0);
  if (skipped >= lines.length) throw new Error(`offset is past the end: the last line is ${lines.length}.`);

  const wanted = lines.slice(skipped, range.limit ? skipped + range.limit : undefined);
  const lineChars = Math.min(limits.maxOutputChars, wanted.length > 1 ? MAX_LINE_CHARS : Infinity);
  const shown = linesThatFit(
    wanted.map((line) => clip(line, lineChars)),
    limits.maxOutputChars,
  );
  const position = (kept: number) => {
    const last = skipped + Math.min(Math.max(kept, 1), shown.length);
    const next = last < lines.length ? ` Continue with offset ${last + 1}.` : "";
    return `Lines ${skipped + 1}-${last} of ${lines.length}.${next}`;
  };
  const footer = shown.length < lines.length ? `\n[${position(shown.length)}]` : "";
  return { text: shown.join("\n") + footer, howToGetRest: position };
}
