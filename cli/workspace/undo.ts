// Undo, redo and the file side of a rewind. Each takes back some checkpoints, and is a checkpoint itself.
import { randomUUID } from "node:crypto";
import { UsageError } from "../../shared/errors.ts";
import { boundedDiff } from "../../shared/files/diff.ts";
import { decode } from "../../shared/files/text.ts";
import type { Redact } from "../../shared/history/row.ts";
import { oneLine } from "../../shared/terminal-text.ts";
import { describeChanges } from "../history/changes.ts";
import { appendToSession } from "../history/session-log.ts";
import { hasSession, listSessions, readSession, sessionWriter } from "../history/sessions.ts";
import { explainDiskError } from "../system/files.ts";
import { type Change, type FileState, isAboutFile, readCopy, readState } from "./file-state.ts";
import { type Checkpoint, type Heading, Journal, netChanges, readCheckpoints, titleOf } from "./journal.ts";
import { type MayOverwrite, planRestore, type RestoredFile, restore } from "./restore.ts";
import { changesSince, loadSnapshot, type Project } from "./snapshot.ts";
import { ifReadable } from "./walk.ts";

const MOST_LISTED = 50;

export interface UndoOptions extends Project {
  /** Only this session's turns, and those that it was forked from. Without it, any in the folder. */
  session?: string;
  mayOverwrite: MayOverwrite;
}

export interface Reversal {
  /** Says what was taken back. */
  headline: string;
  files: RestoredFile[];
  /** What could not be. */
  notes: string[];
}

/** A turn as the log has it. */
export interface LoggedTurn extends Omit<Heading, "folder"> {
  prompt: string;
  /** The row before its prompt. */
  parent: string | null;
  /** False for a turn that is known to have changed no file. */
  mayHaveChanged: boolean;
}

/** A session's turns, oldest first. */
export function turnsOf(home: string, session: string): LoggedTurn[] {
  const turns: LoggedTurn[] = [];
  for (const row of hasSession(home, session) ? readSession(home, session).lineage : []) {
    const { type, data, hash: id, time, parent } = row;
    const turn = turns.at(-1);
    if (type === "prompt" && !data.steering && !data.agent) {
      const prompt = String(data.text);
      turns.push({
        id,
        kind: "turn",
        title: titleOf(prompt),
        time,
        session: row.session ?? session,
        prompt,
        parent,
        mayHaveChanged: false,
      });
    } else if (turn && type === "turn_end") turn.mayHaveChanged = String(data.changed_files) !== "";
    // Turns from elsewhere changed nothing here, and there is nothing to say about them.
    else if (type === "import") for (const earlier of turns) earlier.mayHaveChanged = true;
  }
  return turns;
}

/** The checkpoints within reach that have not been taken back, oldest first, and the ids of those that have. */
function standing({ home, store, session }: Project & { session?: string }) {
  const all = readCheckpoints(store);
  const reverted = new Set<string>();
  for (const { id, isDone, reverts = [] } of all.toReversed())
    if (isDone && !reverted.has(id)) for (const target of reverts) reverted.add(target);
  const turns = session === undefined ? undefined : turnsOf(home, session);
  const ids = new Set(turns?.map(({ id }) => id));
  const sessions = new Set(
    session && hasSession(home, session) ? readSession(home, session).lineage.map((row) => row.session) : [],
  );
  const isInReach = ({ id, kind, session }: Checkpoint) =>
    !turns || (kind === "turn" ? ids.has(id) : sessions.has(session ?? ""));
  const checkpoints = all.filter((checkpoint) => !reverted.has(checkpoint.id) && isInReach(checkpoint));
  return { all, checkpoints, reverted, turns };
}

/** Takes back the last turn that still stands, even if it changed nothing. */
export async function undo(options: UndoOptions): Promise<Reversal> {
  const { home, cwd } = options;
  const { all, checkpoints, reverted, turns } = standing(options);
  const last = checkpoints.findLast(({ kind }) => kind === "turn");
  const since = last?.time ?? "";
  const logged =
    turns ??
    listSessions({ home, cwd })
      .filter(({ updated }) => last && updated >= since)
      .flatMap(({ id }) => turnsOf(home, id));
  const idle = logged
    .filter(({ id, time, mayHaveChanged }) => !mayHaveChanged && time >= since && !reverted.has(id))
    .filter(({ id }) => !all.some((checkpoint) => checkpoint.id === id))
    .sort((a, b) => a.time.localeCompare(b.time))
    .at(-1);
  if (!last)
    return {
      headline: `Nothing to undo: no turn ${turns ? "of this session" : "in this folder"} has changes left to take back.`,
      files: [],
      notes: [],
    };
  if (!idle) return revert(options, "undo", [last], `Undid ${nameOf(last)}.`);
  const { prompt, parent, mayHaveChanged, ...heading } = idle;
  const headline = `The last turn, "${idle.title}", changed no files. Undo again for the turn before it.`;
  return revert(options, "undo", [{ ...heading, folder: cwd, number: 0, changes: [] }], headline);
}

/** Reverses the last undo or rewind that still stands, and so brings back whatever it overwrote. */
export async function redo(options: UndoOptions): Promise<Reversal> {
  const undos = standing(options).checkpoints.filter(({ kind }) => kind === "undo");
  const last = undos.at(-1);
  if (!last) return { headline: "Nothing to redo.", files: [], notes: [] };
  // An undo that was cut short and then run again counts as one.
  const attempts = undos.filter(
    (undo) => undo === last || (!undo.isDone && String(undo.reverts) === String(last.reverts)),
  );
  return revert(options, "redo", attempts, `Redid ${nameOf(last)}.`);
}

/** Puts the files back as they were before a turn of the session. */
export async function rewindFiles(
  options: UndoOptions & { session: string },
  turn: string,
): Promise<Reversal> {
  const { all, checkpoints, turns = [] } = standing(options);
  const later = turns.slice(turns.findIndex(({ id }) => id === turn));
  const targets = checkpoints.filter(({ id }) => later.some((turn) => turn.id === id));
  const unkept = later.filter(
    ({ id, mayHaveChanged }) => mayHaveChanged && !all.some((kept) => kept.id === id),
  );
  const headline =
    targets.length > 0 ? `The files are as they were before "${later[0]?.title}".` : "No file was changed.";
  const reversal =
    targets.length > 0
      ? await revert(options, "rewind", targets, headline)
      : { headline, files: [], notes: [] };
  return {
    ...reversal,
    notes: [
      ...reversal.notes,
      ...unkept.map(({ title }) => `No checkpoint of "${title}" is kept, so its changes stay.`),
    ],
  };
}

/** The net changes of a session's turns that still stand, from the turn with this id on. */
export function changesFrom(options: Project & { session: string }, turn?: string): Change[] {
  const { checkpoints, turns = [] } = standing(options);
  const ids = new Set(
    turns
      .slice(
        Math.max(
          0,
          turns.findIndex(({ id }) => id === turn),
        ),
      )
      .map(({ id }) => id),
  );
  return netChanges(checkpoints.filter(({ id }) => ids.has(id)).flatMap(({ changes }) => changes)).filter(
    isAboutFile,
  );
}

/** A unified diff from what a change found to what the file holds now, if both are text. */
export function diffOf(
  { cwd, store }: Project,
  { path, before }: Change,
  redact: Redact,
): string | undefined {
  const now = ifReadable(() => readState(cwd, path));
  const textOf = (state: FileState | undefined, bytes?: Uint8Array) =>
    state === null ? "" : bytes && !bytes.includes(0) ? redact(decode(bytes)) : undefined;
  const [old, current] = [
    textOf(before, (before && readCopy(store, before)) ?? undefined),
    textOf(now?.state, now?.bytes),
  ];
  return old === undefined || current === undefined || old === current
    ? undefined
    : boundedDiff(path, old, current);
}

function nameOf({ title }: Checkpoint): string {
  return title ? `"${title}"` : "the last turn";
}

async function revert(
  options: UndoOptions,
  cause: "undo" | "redo" | "rewind",
  targets: Checkpoint[],
  headline: string,
): Promise<Reversal> {
  const { home, store } = options;
  for (const target of targets) if (target.running) await settleCrashed(options, target);
  const plan = await planRestore(
    options,
    netChanges(targets.flatMap(({ changes }) => changes)),
    options.mayOverwrite,
  );
  const session = options.session ?? targets.at(-1)?.session;
  const reverts = targets.map(({ id }) => id);
  const kind = cause === "redo" ? "redo" : "undo";
  try {
    const heading = {
      id: randomUUID(),
      kind,
      title: targets[0]?.title ?? "",
      time: new Date().toISOString(),
      folder: options.cwd,
      session,
      reverts,
    } as const;
    const journal = Journal.start(store, heading);
    const { changes, files } = await restore(options, plan, journal);
    if (session && hasSession(home, session)) {
      const attempts = readCheckpoints(store).filter(
        (other) => !other.isDone && String(other.reverts) === String(reverts),
      );
      const made = attempts.length > 1 ? netChanges(attempts.flatMap(({ changes }) => changes)) : changes;
      appendToSession(home, session, { type: "changes", cause, ...describeChanges(made) }, (text) => text);
    }
    journal.append({ isDone: true });
    return { headline, files, notes: targets.flatMap(notesOn) };
  } catch (error) {
    const again = `Nothing is lost, and running it again finishes it`;
    throw new Error(`The ${cause} stopped part of the way. ${again}: ${explainDiskError(error)}`, {
      cause: error,
    });
  }
}

/** polycode ended while a command ran. What differs from its snapshot may be the command's work or anyone's. */
async function settleCrashed(project: Project, checkpoint: Checkpoint): Promise<void> {
  const writer = checkpoint.session && sessionWriter(project.home, checkpoint.session);
  if (writer && writer !== process.pid)
    throw new UsageError(`The turn ${nameOf(checkpoint)} is still running, in process ${writer}.`);
  const snapshot = loadSnapshot(project.store, checkpoint.running ?? undefined);
  if (!snapshot) {
    checkpoint.unwatched = "Its snapshot has been pruned.";
    return;
  }
  const journal = new Journal(project.store, checkpoint.number);
  const found = await journal.pack().fill((pack) => changesSince(project, snapshot, pack));
  const changes = found.map((change) => ({ ...change, isShared: change.after !== null }));
  journal.append({ changes, running: null });
  checkpoint.changes = checkpoint.changes.concat(changes);
}

function notesOn({ commit, unwatched }: Checkpoint): string[] {
  return [
    commit &&
      `The turn made or checked out commit ${commit.slice(0, 12)}. That stays: undo never touches git's history.`,
    unwatched && `What the turn's commands changed was not taken back. ${unwatched}`,
  ].filter((note) => typeof note === "string");
}

const REMARKS = {
  restored: "",
  removed: "",
  kept: " (it changed since)",
  lost: " (ignored or too large, so no copy was kept)",
};

export function describeReversal({ headline, files, notes }: Reversal): string {
  const isDone = ({ outcome }: RestoredFile) => outcome === "restored" || outcome === "removed";
  const done = files.filter(isDone);
  const lines = [...done.slice(0, MOST_LISTED), ...files.filter((file) => !isDone(file))].map(
    ({ path, outcome }) =>
      `${outcome === "lost" ? "could not restore" : outcome} ${oneLine(path, 300)}${REMARKS[outcome]}`,
  );
  if (done.length > MOST_LISTED) lines.splice(MOST_LISTED, 0, `and ${done.length - MOST_LISTED} more`);
  return [headline, ...lines, ...notes].join("\n");
}
