import * as fs from "node:fs";
import { dirname, join, posix } from "node:path";
import type { Workspace } from "../../shared/files/workspace.ts";
import { oneLine } from "../../shared/terminal-text.ts";
import type { Place } from "../history/sessions.ts";
import { ifExists, makeFolder, readText, writePrivate } from "../system/files.ts";
import { sha256 } from "../system/sha256.ts";

// undo/<project>/<turn number>/ holds, for each changed file, a note and the bytes that the turn found.

const KEPT_TURNS = 50;

interface UndoNote {
  path: string;
  /** The hash of what the turn found; null is no file. */
  before: string | null;
  /** What the file may hold if nobody else touched it: the last write, or until that is done the one before. */
  expected: (string | null)[];
  /** Someone else changed the file between two of the turn's writes. */
  interleaved: boolean;
  /** Made for this file, innermost first. */
  newFolders: string[];
}

export interface UndoableWorkspace extends Workspace {
  /** Later writes are undone together, apart from the earlier ones. */
  beginTurn(): void;
}

/** Keeps what each write replaces, before the write. A turn that writes nothing stores nothing. */
export function trackUndo(workspace: Workspace, place: Place): UndoableWorkspace {
  let turn: string | undefined;
  return {
    ...workspace,
    beginTurn() {
      turn = undefined;
    },
    async write(rawPath, bytes) {
      const path = await workspace.resolve(rawPath);
      const old = await workspace.read(path);
      const found = hashOrNull(old);
      turn ??= startTurn(place);
      const stem = join(turn, sha256(path));
      const earlier = readNote(`${stem}.json`);
      if (!earlier && old) writePrivate(`${stem}.bytes`, old);
      const note = earlier
        ? { ...earlier, interleaved: earlier.interleaved || !earlier.expected.includes(found) }
        : { path, before: found, interleaved: false, newFolders: missingFolders(place.cwd, path) };
      const expect = (...expected: UndoNote["expected"]) =>
        writePrivate(`${stem}.json`, JSON.stringify({ ...note, expected } satisfies UndoNote));

      expect(sha256(bytes), found);
      await workspace.write(rawPath, bytes);
      expect(sha256(bytes));
    },
  };
}

export interface UndoneFile {
  path: string;
  /** `kept` is a file that changed since and was not overwritten. */
  outcome: "restored" | "removed" | "kept";
}

/**
 * Undoes the newest turn in this folder whose changes still stand, and forgets it. Empty when there is none.
 * `mayOverwrite` is asked about every file that changed since before any is touched, so it may throw to stop.
 */
export async function undoLastTurn(
  workspace: Workspace,
  place: Place,
  mayOverwrite: (path: string) => Promise<boolean>,
): Promise<UndoneFile[]> {
  for (const number of turnNumbers(place).reverse()) {
    const turn = join(projectFolder(place), String(number));
    const plan: { note: UndoNote; outcome: UndoneFile["outcome"] }[] = [];
    for (const note of notesOf(turn)) {
      const state = await stateOf(workspace, note);
      if (state === "undone") continue;
      const isFree = state === "as left" || (state === "changed" && (await mayOverwrite(note.path)));
      const undone = note.before === null ? "removed" : "restored";
      plan.push({ note, outcome: isFree ? undone : "kept" });
    }
    for (const { note, outcome } of plan) {
      if (outcome === "restored") await workspace.write(note.path, savedBytes(turn, note));
      if (outcome === "removed") fs.rmSync(join(place.cwd, note.path), { force: true });
    }
    const folders = plan.flatMap(({ note, outcome }) => (outcome === "removed" ? note.newFolders : []));
    for (const folder of folders.sort().reverse()) removeIfEmpty(join(place.cwd, folder));
    fs.rmSync(turn, { recursive: true, force: true });
    if (plan.length > 0) return plan.map(({ note, outcome }) => ({ path: note.path, outcome }));
  }
  return [];
}

export function describeUndo(files: readonly UndoneFile[]): string {
  const lines = files.map(
    ({ path, outcome }) =>
      `${outcome} ${oneLine(path, 300)}${outcome === "kept" ? " (it changed since)" : ""}`,
  );
  if (files.length === 0) lines.push("Nothing to undo in this folder.");
  return [...lines, "Only file tools are undone: what shell commands did cannot be."].join("\n");
}

async function stateOf(workspace: Workspace, note: UndoNote) {
  // A path that has become a link or a folder is no longer the file that the turn changed.
  if ((await workspace.resolve(note.path).catch(() => undefined)) !== note.path) return "replaced";
  const current = await workspace.read(note.path).then(hashOrNull, () => undefined);
  if (current === undefined) return "replaced";
  if (current === note.before) return "undone";
  return note.expected.includes(current) && !note.interleaved ? "as left" : "changed";
}

function savedBytes(turn: string, note: UndoNote): Uint8Array {
  const bytes = ifExists(() => fs.readFileSync(join(turn, `${sha256(note.path)}.bytes`)));
  if (bytes && sha256(bytes) === note.before) return bytes;
  throw new Error(`The saved copy of ${note.path} is damaged. Remove ${turn} to undo earlier turns.`);
}

export function hashOrNull(bytes: Uint8Array | undefined): string | null {
  return bytes ? sha256(bytes) : null;
}

function projectFolder({ home, cwd }: Place): string {
  return join(home, "undo", sha256(cwd).slice(0, 32));
}

/** Oldest first. */
function turnNumbers(place: Place): number[] {
  return (ifExists(() => fs.readdirSync(projectFolder(place))) ?? [])
    .map(Number)
    .filter(Number.isInteger)
    .sort((a, b) => a - b);
}

function startTurn(place: Place): string {
  const numbers = turnNumbers(place);
  for (const old of numbers.slice(0, 1 - KEPT_TURNS))
    fs.rmSync(join(projectFolder(place), String(old)), { recursive: true, force: true });
  for (let number = (numbers.at(-1) ?? 0) + 1; ; number++) {
    const turn = join(projectFolder(place), String(number));
    makeFolder(dirname(turn), 0o700);
    try {
      fs.mkdirSync(turn, { mode: 0o700 });
      return turn;
    } catch (error) {
      // Another session in this folder may have taken the number.
      if (!fs.existsSync(turn)) throw error;
    }
  }
}

function readNote(path: string): UndoNote | undefined {
  const text = readText(path);
  return text === undefined ? undefined : JSON.parse(text);
}

function notesOf(turn: string): UndoNote[] {
  return fs
    .readdirSync(turn)
    .flatMap((name) => (name.endsWith(".json") && readNote(join(turn, name))) || [])
    .sort((a, b) => (a.path < b.path ? -1 : 1));
}

function missingFolders(cwd: string, path: string): string[] {
  const folder = posix.dirname(path);
  return folder === "." || fs.existsSync(join(cwd, folder)) ? [] : [folder, ...missingFolders(cwd, folder)];
}

function removeIfEmpty(folder: string): void {
  if (ifExists(() => fs.readdirSync(folder))?.length === 0) fs.rmdirSync(folder);
}
