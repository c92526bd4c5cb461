import * as fs from "node:fs";
import { UsageError } from "../../shared/errors.ts";
import { canonicalForm, MAX_DEPTH, MAX_ROW_BYTES, type Row } from "../../shared/history/row.ts";
import { oneLine } from "../../shared/terminal-text.ts";
import { sha256 } from "../system/sha256.ts";
import { dayFiles, type Head, historyPath, type Line, readHead, readLines, rowOn } from "./log-files.ts";

export const MAX_FINDINGS = 20;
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

export type OnRow = (row: Row, place: Omit<Finding, "message">) => void;

export function describeFinding({ file, line, message }: Finding): string {
  return oneLine(`${file}:${line}: ${message}`, 1000);
}

export function describeVerdict({ rows, head, breaks, notes }: Verdict, witnessed = 0): string {
  return [
    ...breaks.map((found, at) => `${at === 0 ? "BROKEN" : "also"}: ${describeFinding(found)}`),
    ...(breaks.length > 0 ? [] : [head ? `OK: ${rows} rows, head ${head}` : "OK: the history is empty"]),
    ...(breaks.length === 0 && witnessed > 0
      ? [`witnessed: ${witnessed} ${witnessed === 1 ? "receipt holds" : "receipts hold"}`]
      : []),
    ...notes.map((note) => `note: ${describeFinding(note)}`),
  ].join("\n");
}

/** Checks what holds for every kind of history file: each line is a row, and each row matches its hash. */
class LineChecker {
  readonly verdict: Verdict = { rows: 0, head: null, breaks: [], notes: [] };
  endsUnfinished = false;
  #file = "";
  #line = 0;

  constructor(private readonly onRow?: OnRow) {}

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
      this.onRow?.(row, { file, line: this.#line });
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

const MAX_LOADED_BYTES = 256 * 2 ** 20;

/** Checks the whole log, in flat memory and without holding up writers. */
export function verifyLog(home: string, onRow?: OnRow): Verdict {
  // HEAD is read before the rows, so that a row written meanwhile is merely beyond it.
  const { head, files } = steadyHead(home);
  const checker = new LineChecker(onRow);
  let sawHead = head?.hash === null;
  for (const file of files) {
    const path = historyPath(home, file);
    let isFirst = true;
    for (const row of checker.rows(path, readLines(path), { last: file === files.at(-1) })) {
      if (isFirst && row.type !== "day")
        checker.fail("the file's first lines were removed: it has no day row");
      else if (isFirst && `${row.data.date}.jsonl` !== file) checker.fail("the file was renamed");
      else checkLogLink(checker, row, "older files were pruned: the chain is checked from here");
      if (row.type === "import") checkImport(checker, home, row);
      isFirst = false;
      sawHead ||= row.hash === head?.hash;
    }
    if (isFirst) checker.fail("the file's rows were removed", 1);
  }

  const headPath = historyPath(home, "HEAD");
  const cut = `the end of the log was cut: HEAD names a row in ${head?.file} that is gone`;
  if (!head && files.length > 0)
    checker.fail("HEAD is missing or unreadable, so a cut end cannot be ruled out", 1, headPath);
  else if (head && !sawHead && head.file === files.at(-1)) checker.failAtEnd(cut);
  else if (head && !sawHead) checker.fail(cut, 1, headPath);
  return checker.verdict;
}

/** Reads until no writer has come in between, so that it needs no lock and works on a read-only copy. */
function steadyHead(home: string): { head?: Head; files: string[] } {
  for (;;) {
    const head = readHead(home);
    const files = dayFiles(home);
    if (readHead(home)?.hash === head?.hash) return { head, files };
  }
}

function checkLogLink(checker: LineChecker, row: Row, whenPruned: string): void {
  const { head } = checker.verdict;
  if (head === null && row.prev !== null) checker.note(whenPruned);
  else if (row.prev !== head) checker.fail("rows were removed, added or reordered just before this one");
  if (row.type === "gap")
    checker.fail(`a writer found at ${row.time} that the end of the log had been cut here`);
}

export function importedPath(home: string, exportHash: unknown): string {
  return historyPath(home, "imported", `${String(exportHash).replace(/\W/g, "")}.jsonl`);
}

function checkImport(checker: LineChecker, home: string, row: Row): void {
  const path = importedPath(home, row.data.export);
  if (!fs.existsSync(path)) {
    checker.note(`the file imported here was pruned: ${path}`);
    return;
  }
  const { breaks, head } = verifyFile(path);
  const [first] = breaks;
  if (first) checker.fail(first.message, first.line, first.file);
  else if (head !== row.data.export) checker.fail(`the file imported here was replaced: ${path}`);
}

export interface FileVerdict extends Verdict {
  kind: "export" | "day";
}

/** Checks an export, or one day's file of some log. */
export function verifyFile(path: string, onRow?: OnRow): FileVerdict {
  const stats = fs.statSync(path, { throwIfNoEntry: false });
  if (!stats) throw new UsageError(`There is no file ${path}.`);
  if (!stats.isFile()) throw new UsageError(`${path} is not a file. Name an export or a day's history file.`);
  if (/\.md$/i.test(path))
    throw new UsageError(
      `${path} is Markdown, which carries no hashes. Export the session to a .jsonl file.`,
    );

  const checker = new LineChecker(onRow);
  let kind: FileVerdict["kind"] | undefined;
  let isClosed = false;
  for (const row of checker.rows(path, readLines(path), { copied: true })) {
    kind ??= row.type === "day" ? "day" : "export";
    if (kind === "day")
      checkLogLink(checker, row, "this day continues a log whose earlier files are not here");
    else if (isClosed) checker.fail("this row was added after the export row");
    else checkExportLink(checker, row);
    isClosed ||= row.type === "export";
  }
  const { verdict } = checker;
  if (kind === "day")
    checker.note("without the log's HEAD, rows cut from the end of a day cannot be noticed");
  else if (kind && !isClosed)
    checker.failAtEnd("the file was cut: it has no day row first and no export row last");
  else if (kind && checker.endsUnfinished) checker.fail("this line was added after the export row");
  else if (!kind && verdict.breaks.length === 0) checker.fail("the file is empty", 1);
  return { ...verdict, kind: kind ?? "export" };
}

function checkExportLink(checker: LineChecker, row: Row): void {
  const { head, rows } = checker.verdict;
  if (row.type === "export") {
    if (row.data.head !== head || row.data.count !== rows)
      checker.fail("rows were removed or added: the export row gives another head or count");
  } else if (head === null && row.parent !== null)
    checker.note("the session's earlier rows are not in this file");
  else if (row.parent !== head) checker.fail("rows were removed, added or reordered just before this one");
}

/** The rows of a file from elsewhere. Throws unless it verifies. */
export function loadVerified(path: string): { kind: FileVerdict["kind"]; rows: Row[] } {
  if ((fs.statSync(path, { throwIfNoEntry: false })?.size ?? 0) > MAX_LOADED_BYTES)
    throw new UsageError(
      `${path} is above the limit of ${MAX_LOADED_BYTES / 2 ** 20} MB for a session file.`,
    );
  const rows: Row[] = [];
  const { kind, breaks } = verifyFile(path, (row) => rows.push(row));
  const [first] = breaks;
  if (first) throw new Error(`${describeFinding(first)}. Get an unchanged copy of the file.`);
  return { kind, rows };
}
