import * as z from "zod/mini";
import type { ToolOutput } from "../../shared/agent/tool.ts";

/** Longer lines are folded, or the end of one that does not fit a result could never be reached. */
const LONG_LINE = /^.{1001,}/gm;

export const offsetSchema = z.optional(z.int().check(z.nonnegative()));

export function foldLongLines(text: string): string {
  return text.replace(LONG_LINE, (line) => line.match(/.{1,1000}/gu)?.join("\n") ?? line);
}

/** A text from line `offset` on. When the pipeline cuts it, the model is told how to call `tool` for the rest. */
export function linesFrom(text: string, offset: number | undefined, tool: string): ToolOutput {
  const lines = foldLongLines(text).split("\n");
  const first = offset || 1;
  if (first > lines.length) throw new Error(`It has only ${lines.length} lines.`);
  return {
    text: lines.slice(first - 1).join("\n"),
    howToGetRest: (linesKept) => `Call ${tool} again with offset ${first + Math.max(1, linesKept)}.`,
  };
}
