import { count } from "../../files/text.ts";
import { estimateTokens, fits, lengthWithin } from "../../models/tokens.ts";
import type { ToolOutput } from "../tool.ts";

/** Left free for the line that says what was cut. */
const NOTE_TOKENS = 50;
/** No text is sparser than this, which bounds how much of a huge one is looked at. */
const MOST_CHARS_PER_TOKEN = 12;

/** The start of `text` that fits in `tokens`, ending at a line break where there is one. */
export function head(text: string, tokens: number): string {
  const length = lengthWithin(text.slice(0, (tokens + 1) * MOST_CHARS_PER_TOKEN), tokens);
  if (length === text.length) return text;
  return text.slice(0, text.lastIndexOf("\n", length - 1) + 1 || length);
}

/** The end of `text` that fits in `tokens`, starting at a line's start where there is one. */
export function tail(text: string, tokens: number): string {
  let end = text.slice(-Math.max(1, Math.floor(tokens * MOST_CHARS_PER_TOKEN)));
  for (let size = estimateTokens(end); size > tokens; size = estimateTokens(end)) {
    end = end.slice(lengthWithin(end, size - tokens) + 1);
  }
  if (end.length === text.length) return text;
  return end.slice(end.trimEnd().indexOf("\n") + 1).toWellFormed();
}

/** `text` within `tokens`, with an ellipsis where it goes on. */
export function shorten(text: string, tokens: number): string {
  return fits(text, tokens) ? text : `${text.slice(0, lengthWithin(text, tokens - 1))}…`;
}

/** A tool's output within `tokens`, saying what is missing and how to get it. */
export function cutOutput({ text, keep, howToGetRest }: ToolOutput, tokens: number): string {
  if (fits(text, tokens)) return text;
  const room = Math.max(tokens - NOTE_TOKENS, NOTE_TOKENS);
  const start = head(text, keep === "ends" ? room * 0.25 : room);
  const end = keep === "ends" ? tail(text.slice(start.length), room * 0.75) : "";
  const missing = text.slice(start.length, text.length - end.length);
  if (!missing) return text;
  const lines = count(missing, "\n");
  const amount = lines > 1 ? `${lines} lines` : `${missing.length} characters`;
  const advice = howToGetRest?.(count(start, "\n")) ?? "Ask for less at a time to see them.";
  return `${start}${start.endsWith("\n") ? "" : "\n"}[${amount} cut. ${advice}]${end && `\n${end}`}`;
}
