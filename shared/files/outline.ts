// What a model is told of a file's definitions, whichever parser found them.
import { fits } from "../models/tokens.ts";
import { oneLine } from "../terminal-text.ts";

export interface Definition {
  name: string;
  /** Such as `class`. A function has none. */
  kind: string;
  /** Its first and last line, counted from 1. */
  start: number;
  end: number;
  members: Definition[];
}

/** The outermost definitions of a file, in order. A language that it does not know has none. */
export type DefinitionsOf = (path: string, text: string) => Promise<Definition[]>;

type Redact = (text: string) => string;

const MOST_NAME_CHARS = 80;
/** The lines of an outline whose definitions are too many to name. */
const GROUPS = 20;

/** A line for each definition, with as many levels of members as fit. */
export function outline(definitions: readonly Definition[], tokens: number, redact: Redact): string {
  const label = ({ kind, name }: Definition) => oneLine(redact(`${kind} ${name}`), MOST_NAME_CHARS);
  const lines = (level: readonly Definition[], depth: number, indent = ""): string[] =>
    level.flatMap((each) => [
      `${indent}${each.start}-${each.end} ${label(each)}`,
      ...(depth > 1 ? lines(each.members, depth - 1, `${indent} `) : []),
    ]);
  for (const depth of [3, 2, 1]) {
    const text = lines(definitions, depth).join("\n");
    if (fits(text, tokens)) return text;
  }

  const size = Math.ceil(definitions.length / GROUPS);
  return definitions
    .flatMap((first, at) => {
      const last = definitions[Math.min(at + size, definitions.length) - 1] ?? first;
      const names = last === first ? label(first) : `${label(first)} … ${label(last)}`;
      return at % size === 0 ? `${first.start}-${last.end} ${names}` : [];
    })
    .join("\n");
}

/** Every definition, under a name such as `Context.invoke`, each before its members. */
function qualified(definitions: readonly Definition[], owner = ""): Definition[] {
  return definitions.flatMap((each) => [
    { ...each, name: owner + each.name },
    ...qualified(each.members, `${owner}${each.name}.`),
  ]);
}

/** The definitions that a name can mean. Neighbours of one name, as overloads are, count as one. */
export function definitionsNamed(definitions: readonly Definition[], symbol: string): Definition[] {
  const wanted = symbol.trim().replace(/::|#/g, ".").replace(/\(\)$/, "");
  const all = qualified(definitions);
  const exact = all.filter(({ name, kind }) => [name, `${kind} ${name}`].includes(wanted));
  const found: Definition[] = [];
  for (const each of exact.length ? exact : all.filter(({ name }) => name.endsWith(`.${wanted}`))) {
    const last = found.at(-1);
    if (last?.name === each.name && each.start - last.end <= 3)
      found[found.length - 1] = { ...last, end: each.end, members: [...last.members, ...each.members] };
    else found.push(each);
  }
  return found;
}

/** The innermost definition that holds a line, under its full name. */
export function definitionAt(definitions: readonly Definition[], line: number): Definition | undefined {
  const outer = definitions.find(({ start, end }) => start <= line && line <= end);
  const inner = outer && definitionAt(outer.members, line);
  return inner ? { ...inner, name: `${outer.name}.${inner.name}` } : outer;
}
