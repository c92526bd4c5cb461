// Undo, redo and the file side of a rewind. Each takes back some checkpoints, and is a checkpoint itself.
import { randomUUID } from "node:crypto";
import { UsageError } from "../../shared/errors.ts";
import { oneLine } from "../../shared/terminal-text.ts";
import { describeChanges } from "../history/changes.ts";
import { appendToSession, awaitSession } from "../history/session-log.ts";
import { hasSession, listSessions, sessionWriter } from "../history/sessions.ts";
import { explainDiskError } from "../system/files.ts";
import { type Checkpoint, Journal, netChanges, readCheckpoints } from "./journal.ts";
import { type MayOverwrite, planRestore, type RestoredFile, restore } from "./restore.ts";
import { changesSince, loadSnapshot, type Project } from "./snapshot.ts";
import { Timeline, turnsOf } from "./turns.ts";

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

/** What is to be taken back: a checkpoint, or a turn that has none. */
type Target = Omit<Checkpoint, "kind" | "folder" | "number"> & Partial<Checkpoint>;

const nothing = (headline: string): Reversal => ({ headline, files: [], notes: [] });

/** Takes back the last turn that still stands. If that changed nothing, it says so and only steps over it. */
export async function undo(options: UndoOptions): Promise<Reversal> {
  const { home, cwd, session } = options;
  const timeline = new Timeline(options);
  const last = timeline.standing.findLast(({ kind }) => kind === "turn");
  if (!last)
    return nothing(
      `Nothing to undo: no turn ${session ? "of this session" : "in this folder"} has changes to take back.`,
    );

  const recent = () => listSessions({ home, cwd }).filter(({ updated }) => updated >= last.time);
  const [idle] = (session ? timeline.turns : recent().flatMap(({ id }) => turnsOf(home, id)))
    .filter((turn) => turn.time >= last.time && timeline.isIdle(turn))
    .reverse()
    .sort((a, b) => b.time.localeCompare(a.time));
  if (idle) {
    await revert(options, "undo", [{ ...idle, changes: [] }]);
    return nothing(`The last turn, ${nameOf(idle)}, changed no files. Undo again for the turn before it.`);
  }
  const { files, notes } = await revert(options, "undo", [last]);
  return {
    headline: `${files.length > 0 ? "Undid" : "No file to restore for"} ${nameOf(last)}.`,
    files,
    notes,
  };
}

/** Reverses the last undo or rewind that still stands, and so brings back whatever it overwrote. */
export async function redo(options: UndoOptions): Promise<Reversal> {
  const undos = new Timeline(options).standing.filter(({ kind }) => kind === "undo");
  const last = undos.at(-1);
  if (!last) return nothing("Nothing to redo.");
  const attempts = undos.filter((undo) => undo === last || isAttemptAt(undo, last.reverts));
  const { files, notes } = await revert(options, "redo", attempts);
  return {
    headline: `Redid ${nameOf(last)}${files.length > 0 ? "" : ", which changes no file"}.`,
    files,
    notes,
  };
}

/** Puts the files back as they were before a turn of the session. */
export async function rewindFiles(options: UndoOptions & { session: string }, id: string): Promise<Reversal> {
  const { checkpoints, pruned } = new Timeline(options).from(id);
  const { files, notes } =
    checkpoints.length > 0 ? await revert(options, "rewind", checkpoints) : nothing("");
  return {
    headline: files.length > 0 ? "The files went back." : "No file had to go back.",
    files,
    notes: [
      ...notes,
      ...pruned.map((turn) => `No checkpoint of ${nameOf(turn)} is kept, so its changes stay.`),
    ],
  };
}

function nameOf({ title }: { title: string }): string {
  return title ? `"${title}"` : "the last turn";
}

/** An undo that was cut short counts as one with the next of the same checkpoints. */
function isAttemptAt({ isDone, reverts }: Checkpoint, ids: string[] | undefined): boolean {
  return !isDone && String(reverts) === String(ids);
}

async function revert(options: UndoOptions, cause: "undo" | "redo" | "rewind", targets: Target[]) {
  const { home, store, cwd: folder, mayOverwrite } = options;
  for (const target of targets) if (!target.isDone) await settleUnfinished(options, target);
  const plan = await planRestore(
    options,
    netChanges(targets.flatMap(({ changes }) => changes)),
    mayOverwrite,
  );
  const session = options.session ?? targets.at(-1)?.session;
  const [title, reverts] = [targets[0]?.title ?? "", targets.map(({ id }) => id)];
  try {
    const journal = Journal.start(store, {
      id: randomUUID(),
      kind: cause === "redo" ? "redo" : "undo",
      title,
      folder,
      session,
      reverts,
    });
    const files = await restore(options, plan, journal);
    const attempts = readCheckpoints(store).filter((checkpoint) => isAttemptAt(checkpoint, reverts));
    const changes = netChanges(attempts.flatMap(({ changes }) => changes));
    if (session && hasSession(home, session))
      appendToSession(home, session, { type: "changes", cause, ...describeChanges(changes) }, (text) => text);
    journal.append({ isDone: true });
    return { files, notes: targets.flatMap(notesOn) };
  } catch (error) {
    const state = `The ${cause} stopped part of the way. Nothing is lost, and running it again finishes it`;
    throw new Error(`${state}: ${explainDiskError(error)}`, { cause: error });
  }
}

/** If polycode ended while a command ran, what differs from its snapshot may be the command's work or anyone's. */
async function settleUnfinished(project: Project, target: Target): Promise<void> {
  const { session, pid, running, number } = target;
  if (session && pid && pid !== process.pid) {
    await awaitSession(project, session);
    if (sessionWriter(project.home, session) === pid)
      throw new UsageError(`${nameOf(target)} is still running, in process ${pid}. Stop it there first.`);
  }
  if (!running || number === undefined) return;
  const snapshot = loadSnapshot(project.store, running);
  if (!snapshot) {
    target.unwatched = "Its snapshot has been pruned.";
    return;
  }
  const journal = new Journal(project.store, number);
  const found = await journal.pack().fill((pack) => changesSince(project, snapshot, pack));
  const changes = found.map((change) => ({ ...change, isShared: change.after !== null }));
  journal.append({ changes, running: null });
  target.changes = target.changes.concat(changes);
}

function notesOn({ commit, unwatched }: Target): string[] {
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
