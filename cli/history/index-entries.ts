import type { TurnDigest } from "../../shared/agent/events.ts";
import type { Row } from "../../shared/history/row.ts";
import { isJsonObject, type Json } from "../../shared/json.ts";

const KEPT_TURNS = 300;
const KEPT_PATHS = 20;
const KEPT_CHARACTERS = { title: 100, prompt: 500, answer: 1000 };

export interface Span {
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

export interface ProjectEntry {
  newestSession?: string;
  /** Oldest first. */
  turns: (TurnDigest & { session: string })[];
}

export function newSessionEntry(id: string, time: string): SessionEntry {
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
export function addToSession(
  session: SessionEntry,
  row: Row,
  span: Span,
  order: number,
): TurnDigest | undefined {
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
  } else if (type === "tool_result" && turn && isJsonObject(data.change)) {
    turn.changedFiles = [...new Set([...turn.changedFiles, String(data.change.path)])].slice(0, KEPT_PATHS);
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

export function addToProject(project: ProjectEntry, session: string, turn: TurnDigest | undefined): void {
  project.newestSession = session;
  if (turn && project.turns.push({ session, ...turn }) > KEPT_TURNS) project.turns.shift();
}

function excerpt(text: Json | undefined, length: number): string {
  if (typeof text !== "string") return "";
  return text.length > length ? `${text.slice(0, length - 1).toWellFormed()}…` : text;
}
