import { existsSync } from "node:fs";
import type { RecordedEvent, TurnDigest } from "../../shared/agent/events.ts";
import { UsageError } from "../../shared/errors.ts";
import { eventsOf } from "../../shared/history/record.ts";
import type { Row } from "../../shared/history/row.ts";
import { mayStartId, newSessionId } from "../../shared/history/session-id.ts";
import { oneLine } from "../../shared/terminal-text.ts";
import { lockHolder } from "../system/lock.ts";
import { appendRow } from "./chain.ts";
import { gitCommit } from "./git-commit.ts";
import { historyPath, type Position, readLines, rowOn } from "./log-files.ts";
import { type LogIndex, type SessionEntry, StaleIndex, withIndex } from "./log-index.ts";
import { importedPath, loadVerified } from "./verify.ts";

/** polycode's home, and the working folder with links resolved. */
export interface Place {
  home: string;
  cwd: string;
}

export type SessionSummary = Omit<SessionEntry, "order" | "spans" | "openTurn">;

export interface StoredSession extends SessionSummary {
  /** Oldest first, with those of the sessions that it was forked or imported from. */
  lineage: Row[];
  events: RecordedEvent[];
  /** How far the log had been read. */
  end: Position;
}

function summaryOf({ order, spans, openTurn, ...summary }: SessionEntry): SessionSummary {
  return summary;
}

/** Newest first: those of one folder, or all. */
export function listSessions({ home, cwd }: { home: string; cwd?: string }): SessionSummary[] {
  return withIndex(home, (index) => index.sessions())
    .filter(({ folder }) => cwd === undefined || folder === cwd)
    .map(summaryOf);
}

export function countRows(home: string): number {
  return withIndex(home, (index) => index.rows);
}

export function hasSession(home: string, id: string): boolean {
  return withIndex(home, (index) => index.session(id) !== undefined);
}

/** Where a session last worked. */
export function folderOf(home: string, id: string): string | undefined {
  return withIndex(home, (index) => index.session(id)?.folder);
}

export function sessionLockPath(home: string, id: string): string {
  return historyPath(home, "locks", id);
}

/** The process that has a session open for writing, if any. */
export function sessionWriter(home: string, id: string): number | undefined {
  return lockHolder(sessionLockPath(home, id));
}

export function newestSessionId({ home, cwd }: Place): string {
  const session = withIndex(home, (index) => {
    const id = index.project(cwd).newestSession;
    const newest = id === undefined ? undefined : index.session(id);
    const hasMoved = newest && newest.folder !== cwd;
    return hasMoved ? index.sessions().find(({ folder }) => folder === cwd) : newest;
  });
  if (!session)
    throw new UsageError("No session has run in this folder. `polycode --history` lists them all.");
  return session.id;
}

export function readSession(home: string, id: string): StoredSession {
  return withIndex(home, (index) => {
    const entry = index.session(id);
    if (!entry)
      throw new UsageError(`There is no session ${oneLine(id)}. \`polycode --history\` lists them.`);
    const lineage = lineageOf(home, index, entry);
    return { ...summaryOf(entry), lineage, events: eventsOf(lineage), end: index.end };
  });
}

/** The whole id of the session that starts with `typed`, or else `typed` itself. */
export function sessionIdFor(home: string, typed: string): string {
  if (!mayStartId(typed)) return typed;
  const [match, another] = listSessions({ home }).filter(({ id }) => id.startsWith(typed.toLowerCase()));
  if (another) throw new UsageError(`More than one session's id starts with ${typed}. Give more of it.`);
  return match?.id ?? typed;
}

/** Starts a new session in `cwd` from another's rows up to `last`, by default all, and returns its id. */
export function forkSession({ home, cwd }: Place, id: string, last?: string): string {
  const parent = last ?? readSession(home, id).lineage.at(-1)?.hash ?? null;
  const session = newSessionId();
  const data = { folder: cwd, git_commit: gitCommit(cwd), forked_from: id };
  appendRow(home, { session, type: "session", data, parent });
  return session;
}

/** Goes back through forks, as far as an import or as pruning allows. */
function lineageOf(home: string, index: LogIndex, entry: SessionEntry, seen = new Set<string>()): Row[] {
  const own = ownRows(home, entry);
  const [first] = own;
  if (!first?.parent) return own;
  if (first.type === "import") {
    const path = importedPath(home, first.data.export);
    return existsSync(path) ? loadVerified(path).rows.slice(0, -1).concat(own) : own;
  }
  const source = index.session(String(first.data.forked_from));
  if (!source || seen.add(entry.id).has(source.id)) return own;
  const earlier = lineageOf(home, index, source, seen);
  return earlier.slice(0, earlier.findIndex(({ hash }) => hash === first.parent) + 1).concat(own);
}

function ownRows(home: string, entry: SessionEntry): Row[] {
  const rows: Row[] = [];
  for (const { file, start, end } of entry.spans) {
    for (const line of readLines(historyPath(home, file), start, end)) {
      const row = rowOn(line);
      if (row?.session === entry.id) rows.push(row);
    }
  }
  if (rows.length !== entry.rows) throw new StaleIndex();
  return rows;
}

/** The newest few hundred finished turns in this folder, oldest first. Imported turns are never among them. */
export function recentTurns(options: { home: string; cwd: string; exceptSession?: string }): TurnDigest[] {
  return withIndex(options.home, (index) => index.project(options.cwd).turns)
    .filter(({ session }) => session !== options.exceptSession)
    .map(({ session, ...turn }) => turn);
}
