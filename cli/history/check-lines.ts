import { canonicalForm, MAX_DEPTH, MAX_ROW_BYTES, type Row } from "../../shared/history/row.ts";
import { oneLine } from "../../shared/terminal-text.ts";
import { sha256 } from "../system/sha256.ts";
import { type Line, rowOn } from "./log-files.ts";

const MAX_FINDINGS = 20;
const HASH_FIELD_BYTES = '"hash":"",'.length + 64;

export interface Finding {
  file: string;
  line: number;
  message: string;
}

export interface Verdict {
  rows: number;
  /** The hash of the last row. Kept elsewhere, it shows a later rewrite. */
  head: string | null;
  /** In order, and at most twenty. The chain is intact when there are none. */
  breaks: Finding[];
  /** What is not tampering: pruning, and lines torn by a crash. */
  notes: Finding[];
}

export function describeFinding({ file, line, message }: Finding): string {
  return oneLine(`${file}:${line}: ${message}`, 1000);
}

export function describeVerdict({ rows, head, breaks, notes }: Verdict): string {
  return [
    ...breaks.map((found, at) => `${at === 0 ? "BROKEN" : "also"}: ${describeFinding(found)}`),
    ...(breaks.length > 0 ? [] : [head ? `OK: ${rows} rows, head ${head}` : "OK: the history is empty"]),
    ...notes.map((note) => `note: ${describeFinding(note)}`),
  ].join("\n");
}

/** Checks what holds for every kind of history file: each line is a row, and each row matches its hash. */
export class LineChecker {
  readonly verdict: Verdict = { rows: 0, head: null, breaks: [], notes: [] };
  endsUnfinished = false;
  #file = "";
  #line = 0;

  /** Reports a break, by default on the line last read. */
  fail(message: string, line = this.#line, file = this.#file): void {
    if (this.verdict.breaks.length < MAX_FINDINGS) this.verdict.breaks.push({ file, line, message });
  }

  note(message: string, line = this.#line): void {
    if (this.verdict.notes.length < MAX_FINDINGS)
      this.verdict.notes.push({ file: this.#file, line, message });
  }

  /** Reports a break just past the last line. */
  failAtEnd(message: string): void {
    this.fail(message, this.#line + 1);
  }

  /**
   * Yields a file's rows; while one is out, `verdict.head` is still the row before it. A `copied` file has
   * been through editors and mail, so its blank lines mean nothing. Only the `last` file may end mid-line.
   */
  *rows(file: string, lines: Iterable<Line>, { copied = false, last = true }): Generator<Row> {
    this.#file = file;
    this.#line = 0;
    let unreadable: { line: Line; number: number } | undefined;
    for (const line of lines) {
      this.#line++;
      const row = rowOn(line);
      if (copied && !row && !line.oversized && line.bytes.toString().trim() === "") continue;
      if (unreadable) {
        const isTorn = row?.type === "torn" && row.data.hash === sha256(unreadable.line.bytes);
        if (isTorn)
          this.note("this line was torn by a crash, and the next row records it", unreadable.number);
        else this.fail(whyUnreadable(unreadable.line), unreadable.number);
      } else if (row?.type === "torn") this.fail("the torn line that this row records was removed");
      unreadable = row ? undefined : { line, number: this.#line };
      if (this.verdict.breaks.length >= MAX_FINDINGS) return;
      if (!row) continue;
      if (!matchesHash(row, line)) this.fail("this row was edited: it does not match its hash");
      yield row;
      this.verdict.rows++;
      this.verdict.head = row.hash;
    }
    if (!unreadable) return;
    this.endsUnfinished = last && !unreadable.line.finished && this.verdict.rows > 0;
    if (this.endsUnfinished)
      this.note(
        "the last line is unfinished, as a crash or a write in progress leaves it",
        unreadable.number,
      );
    else this.fail(whyUnreadable(unreadable.line), unreadable.number);
  }
}

function whyUnreadable(line: Line): string {
  return line.oversized
    ? `this line is above the limit of ${MAX_ROW_BYTES / 2 ** 20} MB`
    : `this line is not a history row (one format 1 JSON object in UTF-8, nested at most ${MAX_DEPTH} deep)`;
}

function matchesHash(row: Row, line: Line): boolean {
  const canonical = canonicalForm(row);
  if (sha256(canonical) !== row.hash) return false;
  if (line.bytes.length === Buffer.byteLength(canonical) + HASH_FIELD_BYTES) return true;
  // Another writer may space or escape differently, but a repeated key would smuggle in unhashed text.
  return countQuotes(line.bytes.toString()) === countQuotes(canonical) + 4;
}

function countQuotes(json: string): number {
  return json.replace(/\\.|[^"\\]+/g, "").length;
}
