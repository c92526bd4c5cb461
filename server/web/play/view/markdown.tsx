// Markdown becomes elements straight from its tokens. No HTML is ever made, so none needs cleaning.
import { decodeHTMLStrict } from "entities/decode";
import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";
import { type ComponentChild, h } from "preact";
import { useMemo } from "preact/hooks";
import { Code } from "./code.tsx";

const MAX_CHARS = 100_000;
const MAX_DEPTH = 20;
const MAX_MARKS = 250;

/** Pairing up emphasis takes time quadratic in its marks, so a paragraph with very many stays plain. */
class BoundedLexer extends Lexer {
  override inlineTokens(source: string, tokens: Token[] = []): Token[] {
    if (source.split(/[*_~[]+/).length <= MAX_MARKS) return super.inlineTokens(source, tokens);
    tokens.push({ type: "text", raw: source, text: source });
    return tokens;
  }
}

function viewOf(token: MarkedToken, depth: number): ComponentChild {
  if (depth > MAX_DEPTH) return token.raw;
  const inside = (tokens: Token[] = []) => tokens.map((child) => viewOf(child as MarkedToken, depth + 1));
  const row = (tag: "th" | "td", cells: Tokens.TableCell[]) =>
    h(
      "tr",
      null,
      cells.map(({ tokens, align }) => h(tag, { class: align }, inside(tokens))),
    );

  switch (token.type) {
    case "text":
      return token.tokens ? inside(token.tokens) : decodeHTMLStrict(token.text);
    case "escape":
      return token.text;
    case "paragraph":
      return h("p", null, inside(token.tokens));
    case "heading":
      return h(token.depth < 3 ? "h2" : "h3", null, inside(token.tokens));
    case "strong":
    case "em":
    case "del":
    case "blockquote":
      return h(token.type, null, inside(token.tokens));
    case "br":
    case "hr":
      return h(token.type, null);
    case "codespan":
      return <code>{token.text}</code>;
    case "code":
      return <Code text={token.text} language={token.lang?.split(" ")[0]} />;
    case "list":
      return token.ordered ? (
        <ol start={Number(token.start)}>{inside(token.items)}</ol>
      ) : (
        <ul>{inside(token.items)}</ul>
      );
    case "list_item":
      return <li>{inside(token.tokens)}</li>;
    case "checkbox":
      return token.checked ? "☑ " : "☐ ";
    case "table":
      return (
        <table>
          <thead>{row("th", token.header)}</thead>
          <tbody>{token.rows.map((cells) => row("td", cells))}</tbody>
        </table>
      );
    // A picture is only linked to: loading it would tell its host whatever the model put in the address.
    case "image":
    case "link":
      return /^https?:\/\//i.test(token.href) ? (
        <a href={token.href} title={token.href} target="_blank" rel="noopener noreferrer">
          {token.text ? inside(token.tokens) : token.href}
        </a>
      ) : (
        inside(token.tokens)
      );
    case "html":
      if (/^<br\s*\/?>$/i.test(token.raw)) return <br />;
      return token.block ? <p>{token.raw}</p> : token.raw;
    default:
      return null;
  }
}

function parse(text: string): ComponentChild {
  try {
    if (text.length <= MAX_CHARS)
      return new BoundedLexer().lex(text).map((token) => viewOf(token as MarkedToken, 0));
  } catch {
    // Nested too deeply for the lexer.
  }
  return <pre class="lines">{text}</pre>;
}

export function Markdown({ text }: { text: string }) {
  return <div class="markdown">{useMemo(() => parse(text), [text])}</div>;
}
