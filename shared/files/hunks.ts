// Finds where a patch's hunks belong in a file, and makes their changes.
import { checkSize, editableText, nearestLines, type Revision } from "./edit.ts";
import { indentOf, indentUnit, reindent } from "./indent.ts";
import type { ToolLimits } from "./limits.ts";
import { plain } from "./match.ts";
import { type Hunk, sideOf } from "./patch.ts";
import { splitLines, toLf } from "./text.ts";

/** Ways to compare lines, strictest first. Words are never forgiven. */
const READINGS: ((line: string) => string)[] = [
  (line) => line,
  (line) => plain(line).trimEnd(),
  (line) => plain(line).trim(),
];
const MOST_NAMED_PLACES = 10;

/** Every line that no hunk removes keeps its bytes, and a new line gets the ending of its neighbours. */
export function applyHunks(bytes: Uint8Array, hunks: readonly Hunk[], limits: ToolLimits): Revision {
  const given = hunks.flatMap(({ runs }) => runs.flatMap(({ lines }) => lines)).join("");
  const { file, encode } = editableText(bytes, given);
  const draft = new Draft(file);
  const asWritten = hunks.map((hunk) => JSON.stringify(hunk));
  const starts = hunks.map((hunk, at) => {
    const refuse = (why: string) => new Error(`Hunk ${at + 1} ${why}`);
    const places = draft.placesFor(hunk);
    const [place] = places;
    if (place === undefined) throw refuse(explainMiss(hunk, limits.redact(file)));
    // The same hunk, once for each place where it fits, leaves no doubt.
    const repeats = asWritten.slice(at).filter((other) => other === asWritten[at]).length;
    if (places.length > 1 && places.length !== repeats) {
      const numbers = places.slice(0, MOST_NAMED_PLACES).map((index) => index + 1);
      throw refuse(`fits at lines ${numbers.join(", ")}. Add nearby lines, or name its function after @@.`);
    }
    const first = draft.change(hunk, place);
    if (first === undefined) throw refuse("is not indented as the file is. Copy its lines exactly.");
    return first + 1;
  });
  const result = encode(draft.text());
  checkSize(result.length, limits);
  const summary = starts.length === 1 ? `line ${starts[0]}` : `${starts.length} places`;
  return { bytes: result, summary, gist: JSON.stringify(draft.gist) };
}

function explainMiss(hunk: Hunk, redactedFile: string): string {
  const quoted = sideOf(hunk, "-").join("\n");
  if (!quoted.trim()) return "does not say where it goes. Add the lines around it.";
  if (!toLf(redactedFile).includes(quoted))
    return `was not found. ${nearestLines(redactedFile, quoted) ?? "Read the file and copy its lines exactly."}`;
  return quoted.includes("[REDACTED")
    ? "holds a hidden secret. Leave that line out."
    : "was not found there. Give whole lines, below the one after @@, that no other hunk removes.";
}

/** A file's lines as they were, and what hunks have done to them so far. */
class Draft {
  readonly gist: string[][] = [];
  readonly #lines: string[];
  readonly #views: string[][] = [];
  readonly #removed = new Set<number>();
  /** New lines, by the old one that they go before. */
  readonly #added = new Map<number, string[]>();
  /** Where the last hunk's changes ended. */
  #reached = 0;

  constructor(private readonly file: string) {
    this.#lines = splitLines(file);
  }

  /** The lines at which a hunk could start. Hunks come in order, so places further on are preferred. */
  placesFor(hunk: Hunk): number[] {
    const quoted = sideOf(hunk, "-");
    const anchors = this.#anchorsOf(hunk);
    const { length } = this.#lines;
    if (quoted.length === 0) return hunk.isAtEnd || length === 0 ? [length] : anchors.map((at) => at + 1);

    const inBlock = new Set(anchors.flatMap((anchor) => this.#blockOf(anchor)));
    const narrowings: ((places: number[]) => number[])[] =
      anchors.length === 0
        ? [(places) => places]
        : [
            (places) => places.filter((place) => inBlock.has(place)),
            (places) => firstFromEach(anchors, places),
          ];
    for (const narrow of narrowings)
      for (const strictness of READINGS.keys()) {
        const matches = this.#matches(hunk, strictness);
        const last = hunk.isAtEnd ? matches.filter((place) => place + quoted.length === length) : [];
        const places = narrow(last.length > 0 ? last : matches);
        const ahead = places.filter((place) => this.#isAhead(hunk, place));
        if (places.length > 0) return ahead.length > 0 ? ahead : places;
      }
    return [];
  }

  /** Gives the first line that it changes. Undefined when the hunk's indentation cannot be mapped to the file's. */
  change(hunk: Hunk, place: number): number | undefined {
    const quoted = sideOf(hunk, "-");
    const actual = this.#lines.slice(place, place + quoted.length);
    const isAligned = quoted.every(
      (line, at) => !line.trim() || indentOf(line) === indentOf(actual[at] ?? ""),
    );
    const written = sideOf(hunk, "+");
    const fitted = isAligned ? written : reindent(written, quoted, actual, indentUnit(this.#lines));
    if (!fitted) return undefined;
    this.gist.push(actual, fitted);

    let [old, next] = [place, 0];
    for (const { sign, lines } of hunk.runs) {
      if (sign === "-") for (const at of lines.keys()) this.#removed.add(old + at);
      if (sign === "+")
        this.#added.set(old, [...(this.#added.get(old) ?? []), ...fitted.slice(next, next + lines.length)]);
      if (sign !== "+") old += lines.length;
      if (sign !== "-") next += lines.length;
      if (sign !== " ") this.#reached = old;
    }
    return place + linesBeforeChange(hunk);
  }

  text(): string {
    const endings = this.file.match(/\r?\n/g) ?? [];
    const endingOf = (at: number) => endings[Math.max(0, Math.min(at, endings.length - 1))] ?? "\n";
    const addedBefore = (at: number) => (this.#added.get(at) ?? []).map((line) => line + endingOf(at - 1));
    const kept = this.#lines.flatMap((line, at) =>
      this.#removed.has(at) ? addedBefore(at) : [...addedBefore(at), line + endingOf(at)],
    );
    const text = [...kept, ...addedBefore(this.#lines.length)].join("");
    return this.file === "" || this.file.endsWith("\n") ? text : text.replace(/\r?\n$/, "");
  }

  #isAhead(hunk: Hunk, place: number): boolean {
    const first = place + linesBeforeChange(hunk);
    const onlyAdds = hunk.runs.every(({ sign }) => sign !== "-");
    return first >= this.#reached && !(onlyAdds && this.#added.has(first));
  }

  #matches({ runs }: Hunk, strictness: number): number[] {
    const read = READINGS[strictness] ?? String;
    this.#views[strictness] ??= this.#lines.map(read);
    const view = this.#views[strictness];
    const sought = runs.flatMap(({ sign, lines }) =>
      sign === "+" ? [] : lines.map((line) => ({ text: read(line), goes: sign === "-" })),
    );
    const places: number[] = [];
    for (let place = 0; place + sought.length <= view.length; place++)
      if (
        sought.every(
          ({ text, goes }, at) => view[place + at] === text && !(goes && this.#removed.has(place + at)),
        )
      )
        places.push(place);
    return places;
  }

  /** The lines that the innermost anchor may mean. Models also put remarks there, so one that is nowhere is passed over. */
  #anchorsOf({ anchors }: Hunk): number[] {
    let found: number[] = [];
    for (const anchor of anchors) {
      const holding = this.#lines.flatMap((line, at) => (line.includes(anchor) ? at : []));
      const rest = (at: number) => this.#lines[at]?.trim().split(anchor) ?? [];
      const whole = holding.filter((at) => rest(at).join("") === "");
      const asWord = holding.filter((at) => !/^\w/.test(rest(at)[1] ?? ""));
      const named = [whole, asWord, holding].find((lines) => lines.length > 0) ?? [];
      const inner = found.length > 0 ? firstFromEach(found, named) : named;
      if (inner.length > 0) found = inner;
    }
    return found;
  }

  /** A line, and those after it that are indented under it or close its brackets. */
  #blockOf(anchor: number): number[] {
    const depth = indentOf(this.#lines[anchor] ?? "").length;
    const block = [anchor];
    for (let at = anchor + 1; at < this.#lines.length; at++) {
      const line = this.#lines[at] ?? "";
      if (indentOf(line).length <= depth && /^[^)\]{}]/.test(line.trim())) break;
      block.push(at);
    }
    return block;
  }
}

function linesBeforeChange({ runs: [first] }: Hunk): number {
  return first?.sign === " " ? first.lines.length : 0;
}

/** For each of `starts`, the first of `places` that is not before it. Both rise. */
function firstFromEach(starts: number[], places: number[]): number[] {
  let at = 0;
  const firsts = starts.flatMap((start) => {
    while ((places[at] ?? start) < start) at++;
    return places[at] ?? [];
  });
  return [...new Set(firsts)];
}
