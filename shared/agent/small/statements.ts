// Finds definitions by their indentation, which serves every common language, and code that does not parse.
import { indentOf } from "../../files/indent.ts";
import { splitLines } from "../../files/text.ts";

export interface Statement {
  /** What it defines or assigns to. */
  name?: string;
  kind: "function" | "class" | "value" | "import" | "other";
  /** Its lines, counted from 0. `end` is the first line after it. */
  start: number;
  end: number;
}

const MODIFIERS = String.raw`(?:(?:export|default|async|pub(?:\(\w+\))?|public|private|protected|static|final) )*`;
const KINDS: [Statement["kind"], RegExp][] = [
  ["import", /^(?:import |from \S+ import |use |(?:const|let|var) [^=]+= require\()/],
  ["class", new RegExp(String.raw`^${MODIFIERS}(?:class|impl) (\w+)`)],
  ["function", new RegExp(String.raw`^${MODIFIERS}(?:def|function\*?|fn|func(?: \([^)]*\))?) (\w+)`)],
  [
    "function",
    new RegExp(
      String.raw`^${MODIFIERS}(?:const |let |var )?([\w.]+) = (?:async )?(?:function\b|\w+ =>|\([^)]*\)[^=]*=>)`,
    ),
  ],
  ["value", new RegExp(String.raw`^${MODIFIERS}(?:const |let |var )?([\w.]+)(?:: [^=]+)? = `)],
  [
    "function",
    new RegExp(
      String.raw`^${MODIFIERS}(?:[\w<>[\]]+ )?(?!(?:if|for|while|switch|catch)\b)(\w+)\([^)]*\)[^=;]*\{$`,
    ),
  ],
];
/** No line of a person's code is longer, and the patterns above are slow on one that is. */
const LONGEST_LINE = 300;

/** The statements that start at the indentation of the first line, from `from` up to `to`. */
export function statementsIn(lines: readonly string[], from = 0, to = lines.length): Statement[] {
  const found: Statement[] = [];
  let margin: number | undefined;
  let inString = false;
  for (let at = from; at < to; at++) {
    const line = lines[at] ?? "";
    const text = line.trim();
    const continues = inString;
    if ((line.match(/"""|'''/g) ?? []).length % 2 === 1) inString = !inString;
    const isComment = !continues && /^(?:#|\/\/|\/?\*)/.test(text);
    if (!text || (isComment && indentOf(line).length <= (margin ?? Infinity) + 1)) continue;
    margin ??= indentOf(line).length;
    const last = found.at(-1);
    if (last && (continues || indentOf(line).length > margin || /^[)\]}{]/.test(text))) last.end = at + 1;
    else found.push({ ...classify(text), start: at, end: at + 1 });
  }
  return found;
}

export function membersOf(lines: readonly string[], { start, end }: Statement): Statement[] {
  return statementsIn(lines, start + 1, /^\s*\}/.test(lines[end - 1] ?? "") ? end - 1 : end);
}

/** A file's statements, with each class followed by its members. */
export function outline(text: string): Statement[] {
  const lines = splitLines(text);
  return statementsIn(lines).flatMap((one) => (one.kind === "class" ? [one, ...membersOf(lines, one)] : one));
}

function classify(text: string): Pick<Statement, "kind" | "name"> {
  for (const [kind, pattern] of text.length > LONGEST_LINE ? [] : KINDS) {
    const match = pattern.exec(text);
    if (match) return { kind, name: match[1] };
  }
  return { kind: "other" };
}
