import * as fs from "node:fs";
import { join } from "node:path";
import { canonicalForm, MAX_ROW_BYTES, parseRow, type Row } from "../../shared/history/row.ts";
import { tryParseObject } from "../../shared/json.ts";
import { commit, createDurably, ifExists, readText, withFile } from "../system/files.ts";
import { sha256 } from "../system/sha256.ts";

const DAY_FILE = /^\d{4}-\d\d-\d\d\.jsonl$/;
const CHUNK_BYTES = 64 * 1024;
const NEWLINE = 0x0a;
const decoder = new TextDecoder();

export function historyPath(home: string, ...parts: string[]): string {
  return join(home, "history", ...parts);
}

/** Names, oldest first. */
export function dayFiles(home: string): string[] {
  return (ifExists(() => fs.readdirSync(historyPath(home))) ?? [])
    .filter((name) => DAY_FILE.test(name))
    .sort();
}

/** A place between two lines of the log. */
export interface Position {
  file: string;
  offset: number;
}

/**
 * The newest row that is known to be on disk. `hash` is null just before the very first row, so that a log never
 * lacks a HEAD. `offset` is where the row ends.
 */
export interface Head {
  hash: string | null;
  file: string;
  offset?: number;
}

/** Undefined when HEAD is missing or unreadable. */
export function readHead(home: string): Head | undefined {
  const { hash, file, offset } = tryParseObject(readText(historyPath(home, "HEAD")) ?? "") ?? {};
  if ((hash !== null && typeof hash !== "string") || typeof file !== "string") return undefined;
  return typeof offset === "number" ? { hash, file, offset } : { hash, file };
}

export function writeHead(home: string, head: Head): void {
  commit(historyPath(home, "HEAD"), (draft) => createDurably(draft, `${JSON.stringify(head)}\n`));
}

export interface Line {
  /** Without the newline. Empty for a line above the size limit, at which reading stops. */
  bytes: Buffer;
  /** Byte offsets; `end` is past the newline. */
  start: number;
  end: number;
  /** False for a last line that has no newline. */
  finished: boolean;
  oversized?: true;
}

/** Reads in memory that depends on the longest line alone. */
export function* readLines(path: string, from = 0, to = Number.POSITIVE_INFINITY): Generator<Line> {
  const fd = fs.openSync(path, "r");
  try {
    let pieces: Buffer[] = [];
    let start = from;
    let position = from;
    while (position < to) {
      const buffer = Buffer.allocUnsafe(Math.min(CHUNK_BYTES, to - position));
      const chunk = buffer.subarray(0, fs.readSync(fd, buffer, 0, buffer.length, position));
      if (chunk.length === 0) break;
      let taken = 0;
      for (let at = chunk.indexOf(NEWLINE); at >= 0; at = chunk.indexOf(NEWLINE, taken)) {
        const last = chunk.subarray(taken, at);
        taken = at + 1;
        const end = position + taken;
        yield { bytes: pieces.length ? Buffer.concat([...pieces, last]) : last, start, end, finished: true };
        pieces = [];
        start = end;
      }
      pieces.push(chunk.subarray(taken));
      position += chunk.length;
      if (position - start > MAX_ROW_BYTES) {
        yield { bytes: Buffer.alloc(0), start, end: position, finished: true, oversized: true };
        return;
      }
    }
    if (position > start) yield { bytes: Buffer.concat(pieces), start, end: position, finished: false };
  } finally {
    fs.closeSync(fd);
  }
}

export function rowOn(line: Line): Row | undefined {
  return parseRow(decoder.decode(line.bytes));
}

export function hashOf(row: Omit<Row, "hash">): string {
  return sha256(canonicalForm(row));
}

/** The text of up to `length` bytes before the offset `end`, or before the end of the file. */
export function textBefore(path: string, length: number, end?: number): string {
  return withFile(path, "r", (fd) => {
    const stop = end ?? fs.fstatSync(fd).size;
    const buffer = Buffer.alloc(Math.min(length, stop));
    return buffer.toString("latin1", 0, fs.readSync(fd, buffer, 0, buffer.length, stop - buffer.length));
  });
}
