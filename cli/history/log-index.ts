import * as fs from "node:fs";
import { join } from "node:path";
import type { TurnDigest } from "../../shared/agent/events.ts";
import type { Row } from "../../shared/history/row.ts";
import { isSessionId } from "../../shared/history/session-id.ts";
import { type Json, stringAt, tryParseJson } from "../../shared/json.ts";
import { makeFolder, readText, withFile } from "../system/files.ts";
import { sha256 } from "../system/sha256.ts";
import { dayFiles, historyPath, type Position, readLines, rowOn, textBefore } from "./log-files.ts";

// The index is a cache of the log. Writers never touch it: each reader first adds the rows written since
// the last one, so its cost follows what is new and not what is there. It has no lock. The cursor holds a hash of
// every other file, so whatever a rival or a crash has half written is noticed, and the log is read again.

const VERSION = 2;
const CURSOR = "cursor.json";
const FINGERPRINT_BYTES = 80;
/** A rival that was in the middle of saving has usually finished by the next attempt. */
const UPDATE_ATTEMPTS = 3;

type Shard = Record<string, SessionEntry>;

/** How far the log has been read, and enough about it to notice that it was cut, pruned or replaced. */
interface Cursor extends Position {
  version: number;
  fileCount: number;
  fingerprint: string;
  rows: number;
  hashes: Record<string, string>;
}

/** The index disagrees with the log. Thrown inside `withIndex`, it has the index rebuilt and the query run again. */
export class StaleIndex extends Error {
  override readonly name = "StaleIndex";
  override readonly message = "The history changed while it was being read. Try again.";
}

/** Runs a query on the index, brought up to date. */
export function withIndex<T>(home: string, query: (index: LogIndex) => T): T {
  for (let attempt = 1; attempt <= UPDATE_ATTEMPTS; attempt++) {
    try {
      return query(new LogIndex(home).update());
    } catch (error) {
      if (!(error instanceof StaleIndex)) throw error;
    }
  }
  return query(new LogIndex(home).rebuild());
}

export class LogIndex {
  rows = 0;
  /** How far the log has been read. */
  end: Position = { file: "", offset: 0 };
  #hashes: Cursor["hashes"] = {};
  readonly #home: string;
  readonly #folder: string;
  readonly #documents = new Map<string, unknown>();
  readonly #projectNames = new Map<string, string>();

  constructor(home: string) {
    this.#home = home;
    this.#folder = historyPath(home, "cache");
  }

  session(id: string): SessionEntry | undefined {
    return isSessionId(id) ? this.#shard(id)[id] : undefined;
  }

  /** Newest first. */
  sessions(): SessionEntry[] {
    return Array.from({ length: 256 }, (_, byte) => this.#shard(byte.toString(16).padStart(2, "0")))
      .flatMap((shard) => Object.values(shard))
      .sort((a, b) => b.order - a.order);
  }

  project(folder: string): ProjectEntry {
    const name = this.#projectNames.get(folder) ?? `project-${sha256(folder).slice(0, 32)}.json`;
    this.#projectNames.set(folder, name);
    return this.#document<ProjectEntry>(name, { turns: [] });
  }

  update(): this {
    const files = dayFiles(this.#home);
    const cursor = tryParseJson(readText(join(this.#folder, CURSOR)) ?? "") as Cursor | null | undefined;
    const isCurrent =
      cursor?.version === VERSION &&
      files[cursor.fileCount - 1] === cursor.file &&
      this.#fingerprint(cursor.file, cursor.offset) === cursor.fingerprint;
    if (!isCurrent) return this.rebuild();
    this.rows = cursor.rows;
    this.#hashes = cursor.hashes;
    return this.#readOn(files, cursor.fileCount - 1, cursor.offset);
  }

  rebuild(): this {
    ifPossible(() => fs.rmSync(this.#folder, { recursive: true, force: true }));
    return this.#readOn(dayFiles(this.#home), 0, 0);
  }

  #readOn(files: string[], firstFile: number, firstOffset: number): this {
    const rowsBefore = this.rows;
    let offset = firstOffset;
    for (const file of files.slice(firstFile)) {
      if (file !== files[firstFile]) offset = 0;
      for (const line of readLines(historyPath(this.#home, file), offset)) {
        const row = rowOn(line);
        // A whole row that lacks only its newline counts, because the next writer will adopt it.
        if (!row && !line.finished) break;
        offset = line.end;
        if (row) this.#add(row, { file, start: line.start, end: line.end });
      }
    }
    this.end = { file: files.at(-1) ?? "", offset };
    if (this.rows > rowsBefore) ifPossible(() => this.#save(files.length));
    return this;
  }

  #add(row: Row, span: Span): void {
    this.rows++;
    if (row.session === null || !isSessionId(row.session)) return;
    const session = this.session(row.session) ?? newSessionEntry(row.session, row.time);
    this.#shard(session.id)[session.id] = session;
    const finishedTurn = addToSession(session, row, span, this.rows);
    addToProject(this.project(session.folder), session.id, finishedTurn);
  }

  #save(fileCount: number): void {
    const { end, rows } = this;
    const texts = Array.from(
      this.#documents,
      ([name, document]) => [name, JSON.stringify(document)] as const,
    );
    const hashes = {
      ...this.#hashes,
      ...Object.fromEntries(texts.map(([name, text]) => [name, stamp(text)])),
    };
    const fingerprint = this.#fingerprint(end.file, end.offset);
    const cursor: Cursor = { version: VERSION, fileCount, ...end, fingerprint, rows, hashes };
    makeFolder(this.#folder, 0o700);
    for (const [name, text] of [...texts, [CURSOR, JSON.stringify(cursor)] as const])
      overwrite(join(this.#folder, name), text);
  }

  #fingerprint(file: string, offset: number): string {
    return textBefore(historyPath(this.#home, file), FINGERPRINT_BYTES, offset);
  }

  #shard(id: string): Shard {
    return this.#document<Shard>(`sessions-${id.slice(0, 2)}.json`, {});
  }

  #document<T>(name: string, empty: T): T {
    if (!this.#documents.has(name)) {
      const hash = this.#hashes[name];
      const text = hash && (readText(join(this.#folder, name)) ?? "");
      if (text !== undefined && stamp(text) !== hash) throw new StaleIndex();
      this.#documents.set(name, text ? JSON.parse(text) : empty);
    }
    return this.#documents.get(name) as T;
  }
}

const stamp = (text: string) => sha256(text).slice(0, 16);

/** Keeps the file's blocks. Renaming over it or emptying it first frees them, which can take milliseconds. */
function overwrite(path: string, text: string): void {
  withFile(path, fs.constants.O_WRONLY | fs.constants.O_CREAT, (fd) => {
    fs.writeFileSync(fd, text);
    fs.ftruncateSync(fd, Buffer.byteLength(text));
  });
}

/** A full or read-only disk, or a rival that rebuilds, costs the next reader time and nothing else. */
function ifPossible(change: () => void): void {
  try {
    change();
  } catch {}
}

const KEPT_TURNS = 300;
const KEPT_PATHS = 20;
const KEPT_CHARACTERS = { title: 100, prompt: 500, answer: 1000 };

interface Span {
  file: string;
  start: number;
  end: number;
}

export interface SessionEntry {
  id: string;
  /** Empty when the row that named it was pruned. */
  folder: string;
  firstPrompt: string;
  lastPrompt: string;
  started: string;
  updated: string;
  turns: number;
  rows: number;
  /** The number of its newest row in the log: time never decides order. */
  order: number;
  /** Byte ranges that hold its rows and nothing else. */
  spans: Span[];
  openTurn?: Pick<TurnDigest, "prompt" | "changedFiles">;
}

interface ProjectEntry {
  newestSession?: string;
  /** Oldest first. */
  turns: (TurnDigest & { session: string })[];
}

function newSessionEntry(id: string, time: string): SessionEntry {
  return {
    id,
    folder: "",
    firstPrompt: "",
    lastPrompt: "",
    started: time,
    updated: time,
    turns: 0,
    rows: 0,
    order: 0,
    spans: [],
  };
}

/** Returns the turn that the row finishes, if it is worth remembering. */
function addToSession(session: SessionEntry, row: Row, span: Span, order: number): TurnDigest | undefined {
  session.rows++;
  session.order = order;
  session.updated = row.time;
  const last = session.spans.at(-1);
  if (last?.file === span.file && last.end === span.start) last.end = span.end;
  else session.spans.push(span);

  const { type, data, time } = row;
  const turn = session.openTurn;
  if ((type === "session" || type === "import") && typeof data.folder === "string") {
    session.folder = data.folder;
    session.openTurn = undefined;
    session.firstPrompt ||= excerpt(data.first_prompt, KEPT_CHARACTERS.title);
    if (typeof data.turns === "number") session.turns = data.turns;
  } else if (type === "prompt" && !data.steering) {
    session.lastPrompt = excerpt(data.text, KEPT_CHARACTERS.title);
    session.firstPrompt ||= session.lastPrompt;
    session.openTurn = { prompt: excerpt(data.text, KEPT_CHARACTERS.prompt), changedFiles: [] };
  } else if (type === "tool_result" && turn) {
    const paths = [data.change ?? data.files].flat().flatMap((file) => stringAt(file, "path") ?? []);
    turn.changedFiles = [...new Set([...turn.changedFiles, ...paths])].slice(0, KEPT_PATHS);
  } else if (type === "turn_end" && turn) {
    session.turns++;
    session.openTurn = undefined;
    if (!data.is_error || turn.changedFiles.length > 0)
      return { time, ...turn, answer: excerpt(data.result, KEPT_CHARACTERS.answer) };
  }
  return undefined;
}

/** What a list shows of a session that was imported, since its rows are kept outside the log. */
export function outlineOf(rows: readonly Row[]): { first_prompt: string; turns: number } {
  return {
    first_prompt: excerpt(rows.find(({ type }) => type === "prompt")?.data.text, KEPT_CHARACTERS.title),
    turns: rows.filter(({ type }) => type === "turn_end").length,
  };
}

function addToProject(project: ProjectEntry, session: string, turn: TurnDigest | undefined): void {
  project.newestSession = session;
  if (turn && project.turns.push({ session, ...turn }) > KEPT_TURNS) project.turns.shift();
}

function excerpt(text: Json | undefined, length: number): string {
  if (typeof text !== "string") return "";
  return text.length > length ? `${text.slice(0, length - 1).toWellFormed()}…` : text;
}
