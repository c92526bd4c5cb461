// A checkpoint is what one turn, undo or redo did to the project. Its journal is only appended to, and names each
// change before it is made, so that a crash at any point leaves enough to take it back.
import * as fs from "node:fs";
import { join } from "node:path";
import { tryParseJson } from "../../shared/json.ts";
import { oneLine } from "../../shared/terminal-text.ts";
import { ifExists, readText, syncFolder, withFile } from "../system/files.ts";
import { sha256 } from "../system/sha256.ts";
import { type Change, type FileState, Pack, type Span, sameContent, sameState } from "./file-state.ts";
import { checkpointNumbers, makeCheckpointFolder, removeStored, STORE_LIMITS } from "./store.ts";

const TITLE_CHARS = 60;
const JOURNAL = "journal.jsonl";
/** Undos and redos are kept beside the turns. */
const MOST_CHECKPOINTS = 4 * STORE_LIMITS.turns;

export interface Heading {
  /** For a turn, the hash of its prompt's row. */
  id: string;
  kind: "turn" | "undo" | "redo";
  /** The start of the turn's prompt. */
  title: string;
  /** Empty for a turn of version 0.1.0. */
  time: string;
  /** The working folder, from which its paths lead. */
  folder: string;
  session?: string;
  pid?: number;
  /** The checkpoints that this one takes back, once it is done. */
  reverts?: string[];
}

export function titleOf(prompt: string): string {
  return oneLine(prompt, TITLE_CHARS);
}

/** Each line has some of these. */
interface JournalLine {
  heading?: Heading;
  changes?: Change[];
  /** Found late, and made before all that is named for their paths. */
  earlier?: Change[];
  /** The last change named for each of these paths was not made after all. */
  cancelled?: string[];
  /** A command starts on this snapshot, or with null has been accounted for. */
  running?: Span | null;
  /** A command left another commit checked out. */
  commit?: string;
  /** Why a command ran without a snapshot. */
  unwatched?: string;
  isDone?: true;
}

export interface Checkpoint extends Heading, Omit<JournalLine, "heading" | "earlier" | "cancelled"> {
  number: number;
  /** In order, and so perhaps several for a path. */
  changes: Change[];
}

export class Journal {
  constructor(
    private readonly store: string,
    readonly number: number,
  ) {}

  static start(store: string, heading: Omit<Heading, "time" | "pid">): Journal {
    const journal = new Journal(store, makeCheckpointFolder(store));
    journal.append({ heading: { ...heading, time: new Date().toISOString(), pid: process.pid } });
    syncFolder(journal.#folder);
    return journal;
  }

  get #folder(): string {
    return join(this.store, String(this.number));
  }

  /** The line is on disk when this returns. It starts with a newline, in case the last one was cut short. */
  append(line: JournalLine): void {
    withFile(join(this.#folder, JOURNAL), "a", (fd) => {
      fs.writeFileSync(fd, `\n${JSON.stringify(line)}`);
      fs.fdatasyncSync(fd);
    });
    // Tells sessions in other folders of the project where to look.
    fs.utimesSync(this.store, new Date(), new Date());
  }

  pack(): Pack {
    return new Pack(this.store, String(this.number));
  }

  remove(): void {
    removeStored(this.#folder);
  }
}

export function readCheckpoint(store: string, number: number): Checkpoint | undefined {
  const text = readText(join(store, String(number), JOURNAL));
  if (text === undefined) return readNotes(store, number);
  let checkpoint: Checkpoint | undefined;
  for (const line of text.split("\n")) {
    const { heading, changes = [], earlier, cancelled, ...facts } = (tryParseJson(line) ?? {}) as JournalLine;
    checkpoint ??= heading && { ...heading, number, changes: [] };
    if (!checkpoint) continue;
    Object.assign(checkpoint, facts);
    if (earlier) checkpoint.changes = earlier.concat(checkpoint.changes);
    for (const change of changes) checkpoint.changes.push(change);
    const paths = new Set(cancelled);
    if (cancelled)
      checkpoint.changes = checkpoint.changes
        .reverse()
        .filter(({ path }) => !paths.delete(path))
        .reverse();
  }
  return checkpoint;
}

/** Oldest first. With `since`, only those written to after that time. */
export function readCheckpoints(store: string, since?: number): Checkpoint[] {
  const isRecent = (number: number) =>
    since === undefined ||
    (ifExists(() => fs.statSync(join(store, String(number), JOURNAL)))?.mtimeMs ?? 0) >= since;
  return checkpointNumbers(store)
    .filter(isRecent)
    .flatMap((number) => readCheckpoint(store, number) ?? []);
}

/** Keeps a project's newest turns. */
export function pruneCheckpoints(store: string): void {
  const numbers = checkpointNumbers(store).reverse();
  if (numbers.length <= STORE_LIMITS.turns) return;
  const isTurn = (number: number) => (readCheckpoint(store, number)?.kind ?? "turn") === "turn";
  let turns = 0;
  for (const [at, number] of numbers.entries()) {
    if (turns >= STORE_LIMITS.turns || at >= MOST_CHECKPOINTS) new Journal(store, number).remove();
    else if (isTurn(number)) turns++;
  }
}

/** One change for each path that ended up different, sorted so that a folder comes before what is in it. */
export function netChanges(changes: readonly Change[]): Change[] {
  const net = new Map<string, Change & { last: Change }>();
  for (const change of changes) {
    const first = net.get(change.path);
    // A crash may have come between naming a change and making it.
    const follows = (state: FileState) => sameContent(state, change.before);
    const isShared = first && (first.isShared || !(follows(first.last.after) || follows(first.last.before)));
    net.set(change.path, {
      ...change,
      before: (first ?? change).before,
      isShared: isShared || change.isShared,
      last: change,
    });
  }
  return Array.from(net.values(), ({ last, ...change }) => change)
    .filter(({ before, after }) => !sameState(before, after))
    .sort((a, b) => (a.path < b.path ? -1 : 1));
}

/** What version 0.1.0 kept for each file of a turn, beside the bytes that it found. */
interface Note {
  path: string;
  before: string | null;
  expected: (string | null)[];
  interleaved: boolean;
  newFolders: string[];
}

function readNotes(store: string, number: number): Checkpoint | undefined {
  const folder = join(store, String(number));
  const changes = (ifExists(() => fs.readdirSync(folder)) ?? []).flatMap((name): Change[] => {
    const note =
      name.endsWith(".json") && (tryParseJson(readText(join(folder, name)) ?? "") as Note | undefined);
    if (!note) return [];
    const { path, before, expected, interleaved, newFolders } = note;
    const pack = `${number}/${sha256(path)}.bytes`;
    const copy: Span = [pack, 0, ifExists(() => fs.statSync(join(store, pack)).size) ?? 0];
    return [
      ...newFolders.map((path): Change => ({ path, before: null, after: { kind: "folder", hash: "" } })),
      {
        path,
        before: before === null ? null : { kind: "file", hash: before, copy },
        after: { kind: "file", hash: expected[0] ?? "" },
        isShared: interleaved,
      },
    ];
  });
  return changes.length > 0
    ? { id: `notes-${number}`, kind: "turn", title: "", time: "", folder: "", number, changes }
    : undefined;
}
