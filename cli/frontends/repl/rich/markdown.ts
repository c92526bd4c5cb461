import { Markdown, type MarkdownTheme } from "@earendil-works/pi-tui/dist/components/markdown.js";
import { Lexer } from "marked";
import { highlight } from "./highlight.ts";
import {
  blue,
  bold,
  cyan,
  dim,
  italic,
  MARGIN,
  plain,
  printable,
  struck,
  underline,
  wrapped,
} from "./paint.ts";

const THEME: MarkdownTheme = {
  heading: bold,
  link: blue,
  linkUrl: dim,
  code: cyan,
  codeBlock: plain,
  codeBlockBorder: dim,
  codeBlockIndent: "",
  quote: plain,
  quoteBorder: dim,
  hr: dim,
  listBullet: dim,
  bold,
  italic,
  strikethrough: struck,
  underline,
  highlightCode: highlight,
};

/** Past these, parsing could hold up the keyboard or overflow the stack, so the block is shown as plain text. */
const LONGEST_BLOCK = 100_000;
const TOO_TANGLED = /^(?:[ \t]*(?:>|[-+*] |\d+[.)] )){20}|^.{5000}|^ {200}/m;
/** More than a screen shows of an unfinished block. */
const PREVIEW = { lines: 80, characters: 8_000 };
/** A long block is parsed again only when it has grown by this share, so that the time stays in proportion. */
const REPARSE = { from: 2_000, growth: 1.25 };
const FENCE = /^ {0,3}(```|~~~).*\n/;

/** Splits streamed Markdown into the blocks that can no longer change, and the one that still can. */
export class MarkdownStream {
  #open = "";
  #parseAt = 0;

  /** The blocks that this text has finished. */
  push(text: string): string[] {
    this.#open += text;
    if (!text.includes("\n") || this.#open.length < this.#parseAt) return [];
    const source = this.#open.replaceAll("\r\n", "\n");
    // Half a line may yet turn out to belong to the block before it.
    const lines = source.slice(0, source.lastIndexOf("\n") + 1);
    const blocks = isUnwieldy(source) ? [] : blocksOf(lines).slice(0, -1);
    this.#open = source.slice(blocks.join("").length);
    this.#parseAt = this.#open.length < REPARSE.from ? 0 : this.#open.length * REPARSE.growth;
    return blocks;
  }

  /** All that is left. */
  end(): string[] {
    const rest = this.#open.replaceAll("\r\n", "\n");
    this.#open = "";
    this.#parseAt = 0;
    return isUnwieldy(rest) ? [rest] : blocksOf(rest);
  }

  /** The end of the unfinished block. */
  preview(width: number): string[] {
    const tail = this.#open.slice(-PREVIEW.characters).split("\n").slice(-PREVIEW.lines).join("\n");
    const fence = tail.length < this.#open.length ? FENCE.exec(this.#open)?.[0] : undefined;
    return renderBlock((fence ?? "") + tail, width);
  }
}

/** Cuts the source where each top-level block starts. The pieces join up to it again. */
function blocksOf(source: string): string[] {
  const starts: number[] = [];
  let searched = 0;
  for (const { type, raw } of new Lexer().blockTokens(source, [])) {
    const found = type === "space" ? -1 : source.indexOf(raw.trim(), searched);
    if (found === -1) continue;
    starts.push(starts.length === 0 ? 0 : source.lastIndexOf("\n", found) + 1);
    searched = found + raw.trim().length;
  }
  if (starts.length === 0) return source.trim() ? [source] : [];
  return starts.map((start, index) => source.slice(start, starts[index + 1]));
}

function isUnwieldy(source: string): boolean {
  return source.length > LONGEST_BLOCK || TOO_TANGLED.test(source);
}

export function renderBlock(source: string, width: number): string[] {
  if (!source.trim()) return [];
  if (isUnwieldy(source)) return wrapped(source.trimEnd(), width);
  const markdown = new Markdown(printable(source).trimEnd(), 0, 0, THEME, undefined, { renderLatex: false });
  const lines = markdown.render(Math.max(4, width - MARGIN.length)).map((line) => line.trimEnd());
  // A link's definition or a comment would show as nothing at all.
  if (!lines.some(Boolean)) return wrapped(source.trim(), width, dim);
  return lines.slice(lines.findIndex(Boolean)).map((line) => line && MARGIN + line);
}
