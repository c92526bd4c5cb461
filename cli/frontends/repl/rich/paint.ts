import { truncateToWidth, visibleWidth, wrapTextWithAnsi } from "@earendil-works/pi-tui/dist/utils.js";
import { harmless } from "../../../../shared/terminal-text.ts";

export type Paint = (text: string) => string;

/** Styles nest: where an inner one ends, the outer one starts again. */
function style(on: number, off: number): Paint {
  const [open, close] = [`\x1b[${on}m`, `\x1b[${off}m`];
  return (text) => text && open + text.replaceAll(close, close + open) + close;
}

// Only the terminal's own palette, which suits its background.
export const bold = style(1, 22);
export const dim = style(2, 22);
export const italic = style(3, 23);
export const underline = style(4, 24);
export const struck = style(9, 29);
export const red = style(31, 39);
export const green = style(32, 39);
export const yellow = style(33, 39);
export const blue = style(34, 39);
export const magenta = style(35, 39);
export const cyan = style(36, 39);
export const plain: Paint = (text) => text;

export const LIST_THEME = {
  selectedPrefix: cyan,
  selectedText: cyan,
  description: dim,
  scrollInfo: dim,
  noMatch: dim,
};

export const MARGIN = "  ";
/** Not a dingbat such as ❯: to measure one, pi-tui compiles its emoji pattern, which would slow the start. */
export const PROMPT = `${bold(cyan("›"))} `;

/** Untrusted text, ready to be measured and painted. */
export function printable(text: string): string {
  return harmless(text).replaceAll("\t", "    ");
}

export function fit(line: string, width: number): string {
  return truncateToWidth(line, width, "…");
}

/** Untrusted text as lines that fit. The first starts with `lead`, and the others line up under its text. */
export function wrapped(text: string, width: number, paint = plain, lead = MARGIN): string[] {
  const indent = visibleWidth(lead);
  return wrapTextWithAnsi(printable(text), Math.max(2, width - indent)).map(
    (line, index) => (index === 0 ? lead : " ".repeat(indent)) + paint(line),
  );
}
