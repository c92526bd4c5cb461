// A small model writes a function far better in a block of code than in an edit's JSON. This finds its place.
import { distance } from "fastest-levenshtein";
import { indentOf, indentUnit, reindent } from "../../files/indent.ts";
import { splitLines } from "../../files/text.ts";
import { membersOf, outline, type Statement, statementsIn } from "./statements.ts";

/** Stands for code that the model has left out, which would be lost. */
const ELISION = /^\s*(?:\.\.\.$|(?:#|\/\/|\/\*).*(?:\.\.\.|rest of|unchanged|existing code))/i;
const EXPORTED_NAMES = /^module\.exports = \{([\w\s,]*)\};?$/;
const LASTING_VALUE = /exports\b|^[A-Z_]+$/;
const SIMILAR_LINE = 0.6;

/** A statement of the model's, with its own lines. */
type Written = Statement & { lines: string[] };

/** Lines of the file, from `start` up to `end`, and those that take their place. */
interface Change {
  start: number;
  end: number;
  lines: string[];
}

export function codeBlocksIn(reply: string): string[] {
  return Array.from(reply.matchAll(/^ *```[\w+#-]*\n([\s\S]*?)^ *```/gm), ([, code = ""]) => code);
}

/**
 * The file with the blocks' definitions in place of those of the same name. Nothing that a block leaves out is
 * removed, and its examples of use are ignored. A new definition is added only when the code needs it, or `adds`.
 */
export function mergeCode(file: string, blocks: readonly string[], adds: boolean): string {
  // Models often quote the old code before the new, or after it. A quotation changes nothing.
  const merged = blocks.map((block) => mergeBlock(file, block, adds));
  const changing = blocks.filter((_, at) => merged[at] !== file);
  return changing.reduce((text, block) => mergeBlock(text, block, adds), file);
}

/** The smallest run of whole lines that holds every difference and stands only once in the file. */
export function editBetween(before: string, after: string): { old_text: string; new_text: string } {
  const [old, next] = [before.split("\n"), after.split("\n")];
  let [head, tail] = [0, 0];
  const most = Math.min(old.length, next.length);
  while (head < most && old[head] === next[head]) head++;
  while (tail < most - head && old.at(-1 - tail) === next.at(-1 - tail)) tail++;
  for (; ; [head, tail] = [Math.max(0, head - 1), Math.max(0, tail - 1)]) {
    const old_text = old.slice(head, old.length - tail).join("\n");
    const new_text = next.slice(head, next.length - tail).join("\n");
    const isUnique = old_text.trim() && new_text && before.indexOf(old_text) === before.lastIndexOf(old_text);
    if (isUnique || head + tail === 0) return { old_text, new_text };
  }
}

function mergeBlock(file: string, block: string, adds: boolean): string {
  const [lines, code] = [splitLines(file), splitLines(block)];
  const written = statementsIn(code).map((one) => ({ ...one, lines: code.slice(one.start, one.end) }));
  const existing = outline(file);
  const hasDefinition = written.some(isDefinition);
  // Beside a definition, an assignment is an example of its use.
  const meant = written.filter(
    (one) => one.kind !== "value" || !hasDefinition || LASTING_VALUE.test(one.name ?? ""),
  );

  const changes = meant.flatMap((one) => changesFor(one, existing, lines));
  const isUsed = (name = "") => changes.some((change) => change.lines.join("\n").includes(name));
  const fresh = meant.filter(({ kind, name = "" }) => {
    const isNew = !existing.some((old) => old.name === name);
    const isExample = /^(?:test|main$)/.test(name) && !/\btest/.test(file);
    const isLasting = isDefinition({ kind }) || LASTING_VALUE.test(name);
    return isNew && isLasting && !isExample && (adds || isUsed(name));
  });
  if (fresh.length) changes.push(...additions(fresh, lines, adds));
  if (!hasDefinition && changes.length === 0) changes.push(...lineChanges(lines, code));

  const imports = written
    .flatMap((one) => (one.kind === "import" ? one.lines.join("\n").trim() : []))
    .filter((line) => !file.includes(line) && needsImport(line, file, [...existing, ...fresh], isUsed));
  const afterImports = endOfImports(lines);
  changes.unshift({ start: afterImports, end: afterImports, lines: imports });

  const real = changes.filter(({ start, end, lines: next }) => !isSameCode(lines.slice(start, end), next));
  if (real.length === 0) return file;
  // Of two changes to the same lines, the later is the model's last word.
  const once = [...new Map(real.map((one, at) => [one.end > one.start ? `${one.start}` : at, one])).values()];
  for (const { start, end, lines: next } of once.sort((a, b) => a.start - b.start || a.end - b.end).reverse())
    lines.splice(start, end - start, ...next);
  return lines.join("\n") + (file.endsWith("\n") ? "\n" : "");
}

function isDefinition({ kind }: Pick<Statement, "kind">): boolean {
  return kind === "function" || kind === "class";
}

/** Replaces a statement's one namesake. A class is taken member by member, so that none is lost. */
function changesFor(written: Written, among: readonly Statement[], file: readonly string[]): Change[] {
  const [old, twin] = among.filter(({ name }) => name && name === written.name);
  if (!old || twin) return [];
  if (old.kind !== "class") {
    if (written.lines.some((line) => ELISION.test(line))) return [];
    return [{ ...old, lines: replacement(file.slice(old.start, old.end), written.lines, file) }];
  }
  const members = membersOf(file, old);
  const last = members.at(-1) ?? old;
  return membersOf(written.lines, { ...written, start: 0, end: written.lines.length }).flatMap((member) => {
    const lines = written.lines.slice(member.start, member.end);
    if (member.kind !== "function" || members.some(({ name }) => name === member.name))
      return changesFor({ ...member, lines }, members, file);
    return { start: last.end, end: last.end, lines: ["", ...movedTo(file[last.start] ?? "", lines, file)] };
  });
}

/** New definitions go before a file's exports or its main block. Those that were asked for are exported as its others are. */
function additions(fresh: readonly Written[], file: readonly string[], exports: boolean): Change[] {
  const top = statementsIn(file);
  const endingAt = top.findIndex(({ start }) =>
    /^(?:module\.exports = \{|if __name__)/.test(file[start] ?? ""),
  );
  const ending = top[endingAt];
  const at = ending ? (top[endingAt - 1]?.end ?? ending.start) : file.length;
  const gap = file.some((line) => line.startsWith("def ")) ? ["", ""] : [""];
  const isModule = exports && file.some((line) => line.startsWith("export "));
  const lines = fresh.flatMap((one) => {
    const [first = "", ...body] = movedTo("", one.lines, file);
    return [...gap, isModule && !first.startsWith("export ") ? `export ${first}` : first, ...body];
  });
  const added = { start: at, end: at, lines };
  const list = ending && file.slice(ending.start, ending.end);
  if (!exports || !list || !EXPORTED_NAMES.test(list.join(" "))) return [added];
  const names = `module.exports = { ${fresh.filter(isDefinition).map(({ name }) => name)} };`;
  return [added, { ...ending, lines: replacement(list, [names], file) }];
}

/** The new definition at the old one's indentation, with the old docstring and exports that the model left out. */
function replacement(old: readonly string[], written: readonly string[], file: readonly string[]): string[] {
  const [had, has] = [old, written].map((lines) =>
    EXPORTED_NAMES.exec(lines.join(" ").trim())?.[1]?.match(/\w+/g),
  );
  if (had && has) {
    const names = [...new Set([...had, ...has])];
    return names.length === had.length ? [...old] : [`module.exports = { ${names.join(", ")} };`];
  }
  if (had || (has && old.length === 1 && !has.some((name) => old[0]?.includes(name)))) return [...old];

  const [first = "", ...body] = movedTo(old[0] ?? "", written, file);
  const modifier = /^\s*((?:export (?:default )?|pub ))/.exec(old[0] ?? "")?.[1] ?? "";
  const header = first.trimStart().startsWith(modifier)
    ? first
    : indentOf(first) + modifier + first.trimStart();
  const [docstring] = statementsIn(old, 1);
  const hasDocstring = (lines: readonly string[]) => /^\s*"""/.test(lines[1] ?? "");
  const kept = docstring && hasDocstring(old) && !hasDocstring(written) ? old.slice(1, docstring.end) : [];
  return [header, ...kept, ...body];
}

function movedTo(line: string, written: readonly string[], file: readonly string[]): string[] {
  const anchor = `${indentOf(line)}.`;
  return reindent(written, written.slice(0, 1), [anchor], indentUnit(file)) ?? [...written];
}

/** For a block that holds no definition: each new line replaces the one line of the file that it is much like. */
function lineChanges(lines: readonly string[], code: readonly string[]): Change[] {
  const bare = lines.map((line) => line.trim());
  const quoted = code.map((line) => line.trim()).filter(Boolean);
  const fresh = quoted.filter((line) => !bare.includes(line) && !/^(?:#|\/\/)/.test(line));
  const changes = fresh.flatMap((line) => {
    const likeness = bare.map((old) =>
      quoted.includes(old) ? 0 : 1 - distance(old, line) / Math.max(old.length, line.length),
    );
    const best = likeness.reduce((most, one) => Math.max(most, one), 0);
    const start = likeness.indexOf(best);
    if (best < SIMILAR_LINE || start !== likeness.lastIndexOf(best)) return [];
    return { start, end: start + 1, lines: [indentOf(lines[start] ?? "") + line] };
  });
  return changes.length === fresh.length ? changes : [];
}

/** An example of use imports the file itself, and a test imports what the file has no use for. */
function needsImport(
  line: string,
  file: string,
  existing: readonly Statement[],
  isUsed: (name: string) => boolean,
) {
  const names =
    line
      .replace(/^from \S+|\bfrom ["'].*|= require.*|\b(?:import|use|const|let|var|as)\b/g, "")
      .match(/\w+/g) ?? [];
  const isOwn = (name: string) => existing.some((one) => one.name === name);
  return (
    !names.some(isOwn) &&
    names.some((name) => isUsed(name) || file.includes(`${name}.`) || file.includes(`${name}(`))
  );
}

/** The line after the last import, or else after a shebang, a module's docstring or a directive. */
function endOfImports(lines: readonly string[]): number {
  const top = statementsIn(lines);
  const [first, last] = [top[0], top.findLast(({ kind }) => kind === "import")];
  if (last) return last.end;
  if (first && /^(?:["']|package )/.test(lines[first.start] ?? "")) return first.end;
  return lines[0]?.startsWith("#!") ? 1 : 0;
}

/** Comments and blank lines aside, since a model adds "# fixed" to code that it has not changed. */
function isSameCode(before: readonly string[], after: readonly string[]): boolean {
  const code = (lines: readonly string[]) =>
    lines
      .map((line) => line.replace(/(?:^|\s)(?:#|\/\/) .*$/, "").trimEnd())
      .filter(Boolean)
      .join("\n");
  return code(before) === code(after);
}
