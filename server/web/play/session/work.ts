// What a session consists of, and how a turn is taken out of it and put back.
import type { RecordedEvent } from "../../../../shared/agent/events.ts";
import { newSessionId } from "../../../../shared/history/session-id.ts";
import { oneLine } from "../../../../shared/terminal-text.ts";
import type { Files } from "./workspace.ts";

export interface Entry {
  time: string;
  event: RecordedEvent;
}

/** What some paths are to hold. Undefined is no file. */
type Patch = ReadonlyMap<string, Uint8Array | undefined>;

/** The way back from a turn. */
interface Checkpoint {
  /** How many entries came before the turn. */
  length: number;
  added: readonly string[];
  patch: Patch;
}

export interface Work {
  id: string;
  entries: readonly Entry[];
  files: Files;
  /** Files that the user has brought in since the last prompt, of which the model does not know yet. */
  added: readonly string[];
  /** One for each of the latest turns, oldest first. */
  checkpoints: readonly Checkpoint[];
  /** Turns that can be put back, the next one last. */
  undone: readonly { entries: readonly Entry[]; added: readonly string[]; patch: Patch }[];
}

const MAX_CHECKPOINTS = 20;

export function blankWork(id = newSessionId()): Work {
  return { id, entries: [], files: new Map(), added: [], checkpoints: [], undone: [] };
}

export const isBlank = ({ entries, files, undone }: Work): boolean =>
  entries.length + files.size + undone.length === 0;

/** The prompts that began a turn, oldest first. */
export const promptsIn = (entries: readonly Entry[]): string[] =>
  entries.flatMap(({ event }) => (event.type === "prompt" && !event.steering ? event.text : []));

export function titleOf({ entries, files, undone }: Work): string {
  const [first] = [...promptsIn(undone.at(-1)?.entries ?? []), ...files.keys()];
  return oneLine(promptsIn(entries)[0] ?? first ?? "Empty conversation", 80);
}

/** The work after one more event, at which the workspace held `files`. */
export function withEvent(work: Work, event: RecordedEvent, files: Files): Work {
  const next = { ...work, files, entries: [...work.entries, { time: new Date().toISOString(), event }] };
  if (event.type === "prompt" && !event.steering) {
    const checkpoint = { length: work.entries.length, added: work.added, patch: new Map() };
    const checkpoints = [...work.checkpoints, checkpoint].slice(-MAX_CHECKPOINTS);
    return { ...next, checkpoints, added: [], undone: [] };
  }
  const checkpoint = work.checkpoints.at(-1);
  if (!checkpoint || files === work.files) return next;
  const changed = [...work.files.keys(), ...files.keys()].filter(
    (path) => work.files.get(path) !== files.get(path),
  );
  const patch = new Map([
    ...changed.map((path) => [path, work.files.get(path)] as const),
    ...checkpoint.patch,
  ]);
  return { ...next, checkpoints: work.checkpoints.with(-1, { ...checkpoint, patch }) };
}

function patched(before: Files, patch: Patch): { files: Files; inverse: Patch } {
  const files = new Map(before);
  for (const [path, bytes] of patch) {
    if (bytes) files.set(path, bytes);
    else files.delete(path);
  }
  return { files, inverse: new Map([...patch.keys()].map((path) => [path, before.get(path)])) };
}

/** Takes the last turn out of the conversation, and its changes out of the files. */
export function undoTurn(work: Work): Work {
  const checkpoint = work.checkpoints.at(-1);
  if (!checkpoint) return work;
  const { length, added, patch } = checkpoint;
  const { files, inverse } = patched(work.files, patch);
  return {
    ...work,
    files,
    entries: work.entries.slice(0, length),
    added: [...added, ...work.added],
    checkpoints: work.checkpoints.slice(0, -1),
    undone: [...work.undone, { entries: work.entries.slice(length), added, patch: inverse }],
  };
}

export function redoTurn(work: Work): Work {
  const turn = work.undone.at(-1);
  if (!turn) return work;
  const { entries, added, patch } = turn;
  const { files, inverse } = patched(work.files, patch);
  return {
    ...work,
    files,
    entries: [...work.entries, ...entries],
    added: work.added.filter((path) => !added.includes(path)),
    checkpoints: [...work.checkpoints, { length: work.entries.length, added, patch: inverse }],
    undone: work.undone.slice(0, -1),
  };
}
