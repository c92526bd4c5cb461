import * as fs from "node:fs";
import { join } from "node:path";
import { draftRow, MAX_ROW_BYTES, type Row, type RowContent, toLine } from "../../shared/history/row.ts";
import {
  commit,
  createDurably,
  explainDiskError,
  ifExists,
  makeDurableFolder,
  removeFile,
  syncFolder,
  withFile,
} from "../system/files.ts";
import { sha256 } from "../system/sha256.ts";
import {
  dayFiles,
  type Head,
  hashOf,
  historyPath,
  type Line,
  type Position,
  readHead,
  readLines,
  rowOn,
  textBefore,
  writeHead,
} from "./log-files.ts";

// Writers share the log without a lock. One of them wins the next place in it, by committing its text to a file in
// `locks/` that is named for that place. Then anyone may copy the text into the log, as doing so twice changes
// nothing. So a writer that is killed or suspended at any point holds up no other, and leaves no half row.

/** The day's file, the offset in it, and the hash of the text. */
const WON = /^(.+\.jsonl)\.(\d+)\.(\w{64})$/;
const ROW_ENDING = /"hash":"(\w{64})"\}\n$/;
const ENDING_BYTES = '"hash":""}\n'.length + 64;

export type Entry = RowContent & Pick<Row, "session" | "parent">;

export interface AppendOptions {
  /** How far the caller knows the log. If the session has rows beyond that, the new one follows them. */
  since?: Position;
  /** False leaves the row to the system's cache, which only a power cut loses. */
  durable?: boolean;
}

/** Adds a row to the log, first making good whatever a crash left behind. Safe across processes. */
export function appendRow(
  home: string,
  entry: Entry,
  { since, durable = true }: AppendOptions = {},
): { row: Row; end: Position } {
  try {
    makeDurableFolder(historyPath(home, "locks"), 0o700);
    for (;;) {
      const tail = inspectTail(home);
      const time = new Date().toISOString();
      const link = (content: RowContent & Partial<Entry>): Row => {
        const draft = draftRow({ time, session: null, parent: null, ...content, prev: tail.hash });
        return { ...draft, hash: hashOf(draft) };
      };
      const date = time.slice(0, 10);
      const { unfinished, end, lostHead } = tail;

      if (unfinished) {
        const torn = link({ type: "torn", data: { hash: sha256(unfinished.bytes) } });
        extend(home, end, `\n${rowOn(unfinished) ? "" : toLine(torn)}`);
      } else if (end.file < `${date}.jsonl` || end.offset === 0) {
        const file = end.file > `${date}.jsonl` ? end.file : `${date}.jsonl`;
        openDay(home, end, file, link({ type: "day", data: { date: file.slice(0, 10) } }));
      } else {
        const isBehind = since && (since.file !== end.file || since.offset !== end.offset);
        const parent = (isBehind && lastRowOf(home, entry.session, since)) || entry.parent;
        const row = link(lostHead ? { type: "gap", data: lostHead } : { ...entry, parent });
        const after = extend(home, end, toLine(row));
        if (after && (durable || lostHead)) advanceHead(home, row, after);
        if (after && !lostHead) return { row, end: after };
      }
    }
  } catch (error) {
    throw new Error(
      `The history in ${historyPath(home)} keeps the earlier steps, but this one could not be saved: ${explainDiskError(error)}`,
      { cause: error },
    );
  }
}

interface Tail {
  end: Position;
  /** The row that the next one follows. */
  hash: string | null;
  /** What HEAD names, if the log lacks it. */
  lostHead?: { missing: string | null; file: string | null };
  unfinished?: Line;
}

/** All of this may be out of date by the time it is read. If so, the log no longer ends at `end`. */
function inspectTail(home: string): Tail {
  copyWonText(home);
  const files = dayFiles(home);
  const end = endOf(home, files);
  const head = readHead(home);
  if (files.length === 0 && !head) return { end, hash: null };

  const hashBefore = (file: string, offset?: number) =>
    files.includes(file) && ROW_ENDING.exec(textBefore(historyPath(home, file), ENDING_BYTES, offset))?.[1];
  const last = hashBefore(end.file, end.offset);
  if (last && head && (head.hash === null || hashBefore(head.file, head.offset) === head.hash))
    return { end, hash: last };
  return searchTail(home, files, end, head);
}

/** Rare, so whole files are read: HEAD's, any after it, and the one before in case those are empty. */
function searchTail(home: string, files: string[], end: Position, head: Head | undefined): Tail {
  const fromHead = head ? files.findIndex((file) => file >= head.file) : -1;
  const tail: Tail = { end, hash: null };
  if (head?.hash !== null) tail.lostHead = { missing: head?.hash ?? null, file: head?.file ?? null };
  for (const file of files.slice(fromHead < 0 ? -2 : Math.max(fromHead - 1, 0))) {
    for (const line of readLines(historyPath(home, file))) {
      if (!line.finished && file === end.file) tail.unfinished = line;
      const row = rowOn(line);
      if (row) tail.hash = row.hash;
      if (row && row.hash === head?.hash) tail.lostHead = undefined;
    }
  }
  return tail;
}

function endOf(home: string, files = dayFiles(home)): Position {
  const file = files.at(-1) ?? "";
  return { file, offset: file ? fs.statSync(historyPath(home, file)).size : 0 };
}

function lastRowOf(home: string, session: string | null, since: Position): string | undefined {
  let last: string | undefined;
  for (const file of dayFiles(home).filter((file) => file >= since.file)) {
    for (const line of readLines(historyPath(home, file), file === since.file ? since.offset : 0)) {
      const row = session !== null && line.bytes.includes(session) ? rowOn(line) : undefined;
      if (row && row.session === session) last = row.hash;
    }
  }
  return last;
}

/** Moves a draft to `target`, unless another writer has won the place at `end`. */
function win(home: string, end: Position, target: string, prepare: (draft: string) => void): boolean {
  const isOpen = () => {
    if (fs.readdirSync(historyPath(home, "locks")).some((name) => WON.test(name))) return false;
    const now = endOf(home);
    return now.file === end.file && now.offset === end.offset;
  };
  return commit(target, prepare, isOpen, historyPath(home, "locks", "log"));
}

/** Adds text at `end` and returns the new end, unless another writer came first. */
function extend(home: string, { file, offset }: Position, text: string): Position | undefined {
  const bytes = Buffer.from(text);
  if (bytes.length > MAX_ROW_BYTES)
    throw new Error(`it is above the limit of ${MAX_ROW_BYTES / 2 ** 20} MB for one row.`);
  const won = historyPath(home, "locks", `${file}.${offset}.${sha256(bytes)}`);
  if (!win(home, { file, offset }, won, (draft) => fs.writeFileSync(draft, bytes, { mode: 0o600 })))
    return undefined;
  writeAt(historyPath(home, file), offset, bytes);
  removeFile(won);
  return { file, offset: offset + bytes.length };
}

function copyWonText(home: string): void {
  const folder = historyPath(home, "locks");
  for (const name of fs.readdirSync(folder)) {
    const [, file, offset, hash] = WON.exec(name) ?? [];
    if (file === undefined) continue;
    const bytes = ifExists(() => fs.readFileSync(join(folder, name)));
    const size = ifExists(() => fs.statSync(historyPath(home, file)).size) ?? -1;
    // A power cut may have kept only a part of the text, or of the rows before it.
    if (bytes && sha256(bytes) === hash && size >= Number(offset))
      writeAt(historyPath(home, file), size, bytes.subarray(size - Number(offset)));
    removeFile(join(folder, name));
  }
}

function writeAt(path: string, offset: number, bytes: Uint8Array): void {
  withFile(path, "r+", (fd) => {
    for (let done = 0; done < bytes.length; )
      done += fs.writeSync(fd, bytes, done, bytes.length - done, offset + done);
  });
}

/** A day's file appears with its first row in it, and only once all before it is on disk. */
function openDay(home: string, end: Position, file: string, row: Row): void {
  if (end.file) withFile(historyPath(home, end.file), "r+", fs.fdatasyncSync);
  else if (!readHead(home)) writeHead(home, { hash: null, file });
  win(home, end, historyPath(home, file), (draft) => createDurably(draft, toLine(row)));
  syncFolder(historyPath(home));
}

/** HEAD follows the rows to disk, or a power cut would leave it naming one that is gone. */
function advanceHead(home: string, { hash }: Row, end: Position): void {
  withFile(historyPath(home, end.file), "r+", fs.fdatasyncSync);
  writeHead(home, { hash, ...end });
}
