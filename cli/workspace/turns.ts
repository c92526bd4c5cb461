// The log says which turns there were, and the checkpoints what each changed and which have been taken back.
import { boundedDiff } from "../../shared/files/diff.ts";
import { decode } from "../../shared/files/text.ts";
import type { Redact, Row } from "../../shared/history/row.ts";
import { isJsonObject } from "../../shared/json.ts";
import { hasSession, readSession } from "../history/sessions.ts";
import { type Change, type Found, isAboutFile, readCopy, readState } from "./file-state.ts";
import { type Checkpoint, netChanges, readCheckpoints, titleOf } from "./journal.ts";
import type { Project } from "./snapshot.ts";
import { ifReadable } from "./walk.ts";

export interface LoggedTurn {
  /** The hash of its prompt's row, and the id of its checkpoint if it has one. */
  id: string;
  session: string;
  time: string;
  prompt: string;
  title: string;
  /** The row before its prompt. */
  parent: string | null;
  /** False for a turn that is known to have changed no file. */
  mayHaveChanged: boolean;
}

function rowsOf(home: string, session: string): Row[] {
  return hasSession(home, session) ? readSession(home, session).lineage : [];
}

/** A session's turns, oldest first. */
export function turnsOf(home: string, session: string, rows = rowsOf(home, session)): LoggedTurn[] {
  const turns: LoggedTurn[] = [];
  for (const { type, data, hash: id, time, parent } of rows) {
    const turn = turns.at(-1);
    if (type === "prompt" && !data.steering && !data.agent) {
      const prompt = String(data.text);
      turns.push({ id, session, time, prompt, title: titleOf(prompt), parent, mayHaveChanged: false });
    } else if (turn && type === "turn_end") {
      const { changed_files: changed } = data;
      turn.mayHaveChanged = !Array.isArray(changed) || changed.length > 0;
    }
  }
  return turns;
}

/** One session's part of a project's checkpoints, with that of the sessions it was forked from, or else all. */
export class Timeline {
  /** Oldest first, like the rest. Empty without a session. */
  readonly turns: LoggedTurn[] = [];
  /** Those within reach that have not been taken back. */
  readonly standing: Checkpoint[];
  readonly #kept: Set<string>;
  readonly #reverted = new Set<string>();

  constructor({ home, store, session }: Project & { session?: string }) {
    const all = readCheckpoints(store);
    this.#kept = new Set(all.map(({ id }) => id));
    for (const { id, isDone, reverts = [] } of all.toReversed())
      if (isDone && !this.#reverted.has(id)) for (const target of reverts) this.#reverted.add(target);
    this.standing = all.filter(({ id }) => !this.#reverted.has(id));
    if (session === undefined) return;

    const rows = rowsOf(home, session);
    const reach = new Set(rows.flatMap((row) => [row.hash, row.session]));
    this.turns = turnsOf(home, session, rows);
    // Version 0.1.0 did not say whose a checkpoint is, so it goes by the writes that the log has.
    const writes = new Set(
      rows.map(({ data: { change } }) => isJsonObject(change) && `${change.after} ${change.path}`),
    );
    this.standing = this.standing.filter(({ id, kind, session, time, changes }) => {
      if (!time) return changes.some(({ path, after }) => writes.has(`${after?.hash} ${path}`));
      return reach.has(kind === "turn" ? id : (session ?? ""));
    });
  }

  /** It changed nothing, and no undo has passed over it yet. */
  isIdle({ id, mayHaveChanged }: LoggedTurn): boolean {
    return !mayHaveChanged && !this.#kept.has(id) && !this.#reverted.has(id);
  }

  /** The turns from the one with this id on, by default all: their checkpoints, and those that have lost theirs. */
  from(id?: string): { checkpoints: Checkpoint[]; pruned: LoggedTurn[] } {
    const turns = this.turns.slice(id ? this.turns.findIndex((turn) => turn.id === id) : 0);
    const ids = new Set(turns.map((turn) => turn.id));
    return {
      checkpoints: this.standing.filter((checkpoint) => ids.has(checkpoint.id)),
      pruned: turns.filter((turn) => turn.mayHaveChanged && !this.#kept.has(turn.id)),
    };
  }

  /** What those turns have left changed. */
  changesFrom(id?: string): Change[] {
    return netChanges(this.from(id).checkpoints.flatMap(({ changes }) => changes)).filter(isAboutFile);
  }
}

/** A unified diff from what a change found to what the file holds now, if both are text and they differ. */
export function diffOf(
  { cwd, store }: Project,
  { path, before }: Change,
  redact: Redact,
): string | undefined {
  const textOf = (found?: Found) => {
    if (found?.state === null) return "";
    return found?.bytes && !found.bytes.includes(0) ? redact(decode(found.bytes)) : undefined;
  };
  const old = textOf({ state: before, bytes: before ? readCopy(store, before) : undefined });
  const now = textOf(ifReadable(() => readState(cwd, path)));
  return old === undefined || now === undefined || old === now ? undefined : boundedDiff(path, old, now);
}
