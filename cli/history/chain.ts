import * as fs from "node:fs";
import { draftRow, MAX_ROW_BYTES, type Row, type RowContent, toLine } from "../../shared/history/row.ts";
import { renameOver } from "../system/files.ts";
import { withLock } from "../system/lock.ts";
import { sha256 } from "../system/sha256.ts";
import {
  dayFiles,
  type Head,
  hashOf,
  historyPath,
  type Line,
  readHead,
  readLines,
  rowOn,
  textBefore,
  writeHead,
} from "./log-files.ts";

export type Entry = RowContent & Pick<Row, "session" | "parent">;

/** Adds a row to the log, first making good whatever a crash left behind. Safe across processes. */
export function appendRow(home: string, entry: Entry): Row {
  return withLock(historyPath(home, "locks", "log"), () => {
    const time = new Date().toISOString();
    const today = `${time.slice(0, 10)}.jsonl`;
    const files = dayFiles(home);
    const newest = files.at(-1);
    const head = readHead(home) ?? (newest ? undefined : writeHead(home, { hash: null, file: today }));
    const tail = inspectTail(home, files, head);

    let prev = tail.hash;
    const link = (content: RowContent & Partial<Entry>): Row => {
      const draft = draftRow({ time, session: null, parent: null, ...content, prev });
      prev = hashOf(draft);
      return { ...draft, hash: prev };
    };

    if (newest && tail.unfinished) {
      const { bytes } = tail.unfinished;
      const torn = rowOn(tail.unfinished)
        ? ""
        : toLine(link({ type: "torn", data: { hash: sha256(bytes) } }));
      appendAtomically(historyPath(home, newest), `\n${torn}`);
    }
    const file = newest && newest > today ? newest : today;
    const path = historyPath(home, file);
    if (!fs.statSync(path, { throwIfNoEntry: false })?.size)
      appendAtomically(path, toLine(link({ type: "day", data: { date: file.slice(0, 10) } })));
    if (tail.headIsGone)
      append(path, link({ type: "gap", data: { missing: head?.hash ?? null, file: head?.file ?? null } }));

    const row = link(entry);
    append(path, row);
    writeHead(home, { hash: row.hash, file });
    return row;
  });
}

interface Tail {
  /** The row that the next one follows. */
  hash: string | null;
  headIsGone: boolean;
  unfinished?: Line;
}

function inspectTail(home: string, files: string[], head: Head | undefined): Tail {
  const newest = files.at(-1);
  const ending = `"hash":"${head?.hash}"}\n`;
  if (head && head.file === newest && textBefore(historyPath(home, newest), ending.length) === ending)
    return { hash: head.hash, headIsGone: false };

  // Rare, so whole files are read: HEAD's, any after it, and the one before in case those are empty.
  const fromHead = head ? files.findIndex((file) => file >= head.file) : -1;
  const tail: Tail = { hash: null, headIsGone: head?.hash !== null };
  for (const file of files.slice(fromHead < 0 ? -2 : Math.max(fromHead - 1, 0))) {
    for (const line of readLines(historyPath(home, file))) {
      if (!line.finished && file === newest) tail.unfinished = line;
      const row = rowOn(line);
      if (!row) continue;
      if (tail.headIsGone || (row.prev === tail.hash && hashOf(row) === row.hash)) tail.hash = row.hash;
      if (row.hash === head?.hash) tail.headIsGone = false;
    }
  }
  return tail;
}

function append(path: string, row: Row): void {
  const line = Buffer.from(toLine(row));
  if (line.length > MAX_ROW_BYTES)
    throw new Error(`A ${row.type} row is above the history's limit of ${MAX_ROW_BYTES / 2 ** 20} MB.`);
  fs.appendFileSync(path, line);
}

/** For the two writes that must not tear themselves: a file's first line, and the repair of a torn one. */
function appendAtomically(path: string, text: string): void {
  const copy = `${path}.new`;
  if (fs.existsSync(path)) fs.copyFileSync(path, copy);
  else fs.writeFileSync(copy, "", { mode: 0o600 });
  fs.appendFileSync(copy, text);
  renameOver(copy, path);
}
