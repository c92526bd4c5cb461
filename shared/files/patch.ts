// Reads the patch format that gpt-oss was trained to write.
import { toLf } from "./text.ts";

export const PATCH_START = "*** Begin Patch";
export const PATCH_END = "*** End Patch";

const HEADER = /^\*\*\* (Add|Delete|Update) File:(.*)$/;
const MOVE = "*** Move to:";
const END_OF_FILE = "*** End of File";
/** The line numbers of a unified diff, which models add out of habit and get wrong. */
const LINE_NUMBERS = /^-\d+(?:,\d+)? \+\d+(?:,\d+)? ?(?:@@)?/;
const MOST_HUNKS = 1000;

/** Neighbouring lines that all stay, all go or all come. */
export interface Run {
  sign: " " | "-" | "+";
  lines: string[];
}

export interface Hunk {
  /** Lines above the change, outermost first, such as a class and then its method. */
  anchors: string[];
  runs: Run[];
  isAtEnd: boolean;
}

export type Section =
  | { action: "Add"; path: string; content: string }
  | { action: "Delete"; path: string }
  | { action: "Update"; path: string; moveTo?: string; hunks: Hunk[] };

/** Throws, naming the fault, unless all of the patch can be read. What stands around it, such as a heredoc, is ignored. */
export function parsePatch(patch: string): Section[] {
  const lines = toLf(patch).split("\n");
  const start = lines.findIndex((line) => line.trimEnd().endsWith(PATCH_START));
  const end = lines.findLastIndex((line) => line.startsWith(PATCH_END));
  if (start === -1 || end < start) throw new Error(`A patch runs from "${PATCH_START}" to "${PATCH_END}".`);

  const parts: { action: string; path: string; body: string[] }[] = [];
  for (const line of lines.slice(start + 1, end)) {
    const [, action, path = ""] = HEADER.exec(line) ?? [];
    const part = parts.at(-1);
    if (action) parts.push({ action, path: pathIn(path), body: [] });
    else if (line.startsWith(PATCH_START) || line.startsWith(PATCH_END)) continue;
    else if (part) part.body.push(line);
    else if (line.trim())
      throw misplaced(line, 'Start each file with "*** Update File: path", or Add or Delete.');
  }
  if (parts.length === 0) throw new Error("The patch names no file.");

  const sections = parts.map(({ action, path, body }): Section => {
    while (body.at(-1) === "") body.pop();
    if (action === "Add") return { action, path, content: addedText(body) };
    if (action === "Update") return updateOf(path, body);
    const stray = body.find((line) => !/^(?:-|@@|$)/.test(line));
    if (stray) throw misplaced(stray, "Nothing follows Delete File.");
    return { action: "Delete", path };
  });
  if (sections.flatMap((section) => ("hunks" in section ? section.hunks : [])).length > MOST_HUNKS)
    throw new Error(`A patch may hold up to ${MOST_HUNKS} hunks.`);
  return sections;
}

/** A hunk's lines as the file has them (`-`), or will have them (`+`). */
export function sideOf({ runs }: Pick<Hunk, "runs">, side: "-" | "+"): string[] {
  return runs.flatMap(({ sign, lines }) => (sign === " " || sign === side ? lines : []));
}

function pathIn(text: string): string {
  if (!text.trim()) throw new Error("A header of the patch names no path.");
  return text.trim();
}

function misplaced(line: string, advice: string): Error {
  return new Error(`The patch cannot have ${JSON.stringify(line.slice(0, 80))} there. ${advice}`);
}

function addedText(body: string[]): string {
  const lines = body.filter(
    (line, at) => line.trimEnd() !== END_OF_FILE && (at > 0 || !line.startsWith("@@")),
  );
  const stray = lines.find((line) => line !== "" && !line.startsWith("+"));
  if (stray) throw misplaced(stray, 'Every line of a new file starts with "+".');
  return lines.map((line) => `${line.slice(1)}\n`).join("");
}

function updateOf(path: string, body: string[]): Section {
  const moveTo = body[0]?.startsWith(MOVE) ? pathIn(body[0].slice(MOVE.length)) : undefined;
  const hunks = hunksIn(moveTo ? body.slice(1) : body);
  if (!moveTo && hunks.length === 0)
    throw new Error(`The patch changes nothing in ${path}. Start old lines with "-" and new ones with "+".`);
  return { action: "Update", path, moveTo, hunks };
}

function hunksIn(body: string[]): Hunk[] {
  const hunks: Hunk[] = [];
  let anchors: string[] = [];
  let lines: string[] = [];
  function close(isAtEnd: boolean): void {
    while (lines.at(-1) === "") lines.pop();
    const runs = runsIn(lines);
    if (runs.some(({ sign }) => sign !== " ")) {
      hunks.push({ anchors, runs, isAtEnd });
      anchors = [];
    } else {
      // Lines with no change among them only say where the next hunk is.
      const landmark = sideOf({ runs }, "-").find((line) => /\w/.test(line));
      if (landmark) anchors.push(landmark.trim());
    }
    lines = [];
  }
  for (const line of body) {
    if (line.trimEnd() === END_OF_FILE) close(true);
    else if (line.startsWith("*** ")) throw misplaced(line, `"${MOVE}" goes right after "*** Update File:".`);
    else if (line.startsWith("@@")) {
      close(false);
      const anchor = line.slice(2).trim().replace(LINE_NUMBERS, "").replace(/@@$/, "").trim();
      if (anchor) anchors.push(anchor);
    } else if (!line.startsWith("\\ No newline")) lines.push(line);
  }
  close(false);
  return hunks;
}

/** A line with no sign is taken for context, which is safe, as the file must then hold it. */
function runsIn(lines: string[]): Run[] {
  const runs: Run[] = [];
  for (const line of lines) {
    const sign = line[0] === "-" || line[0] === "+" ? line[0] : " ";
    const text = line[0] === sign ? line.slice(1) : line;
    const last = runs.at(-1);
    if (last?.sign === sign) last.lines.push(text);
    else runs.push({ sign, lines: [text] });
  }
  return runs;
}
