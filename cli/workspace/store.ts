// undo/<project>/ holds a numbered folder for each checkpoint, with its journal and its packs, and a folder for each
// series of snapshots. A checkpoint holds all that is needed to take it back, so any of them can be pruned alone.
import { randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { join } from "node:path";
import type { Place } from "../history/sessions.ts";
import { ifExists, makeDurableFolder, removeFile, syncFolder, writeCache } from "../system/files.ts";
import { sha256 } from "../system/sha256.ts";

const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;
export const STORE_LIMITS = { turns: 50, days: 30, bytes: 4 * 2 ** 30 };
/** A series keeps every version of every file, a deleted secret too, so it does not go on for ever. */
const SERIES_MS = 7 * DAY_MS;
const SERIES = /^series-(\d+)-\w+$/;

export function storeOf({ home, cwd }: Place): string {
  return join(home, "undo", sha256(cwd).slice(0, 32));
}

function namesIn(folder: string): string[] {
  return ifExists(() => fs.readdirSync(folder)) ?? [];
}

export function storesUsedSince(home: string, time: number): string[] {
  return namesIn(join(home, "undo"))
    .map((name) => join(home, "undo", name))
    .filter((store) => (fs.statSync(store, { throwIfNoEntry: false })?.mtimeMs ?? 0) >= time);
}

/** Oldest first. */
export function checkpointNumbers(store: string): number[] {
  return namesIn(store)
    .map(Number)
    .filter(Number.isInteger)
    .sort((a, b) => a - b);
}

export function makeCheckpointFolder(store: string): number {
  makeDurableFolder(store, 0o700);
  for (let number = (checkpointNumbers(store).at(-1) ?? 0) + 1; ; number++) {
    const folder = join(store, String(number));
    try {
      fs.mkdirSync(folder, { mode: 0o700 });
    } catch (error) {
      // Another session in this folder may have taken the number.
      if (fs.existsSync(folder)) continue;
      throw error;
    }
    syncFolder(store);
    return number;
  }
}

export function newSeries(): string {
  return `series-${Date.now()}-${randomUUID().slice(0, 8)}`;
}

/** The series to go on with: the newest that has a snapshot, unless it is old. */
export function newestSeries(store: string): string | undefined {
  return namesIn(store)
    .filter((name) => Date.now() - Number(SERIES.exec(name)?.[1]) < SERIES_MS)
    .sort()
    .findLast((name) => fs.existsSync(join(store, name, "latest.json")));
}

export function bytesIn(folder: string): number {
  const sizeOf = (name: string) => fs.statSync(join(folder, name), { throwIfNoEntry: false })?.size ?? 0;
  return namesIn(folder).reduce((sum, name) => sum + sizeOf(name), 0);
}

/** What names the rest goes first, so that a crash leaves nothing half there. */
export function removeStored(folder: string): void {
  for (const name of ["journal.jsonl", "latest.json"]) removeFile(join(folder, name));
  fs.rmSync(folder, { recursive: true, force: true });
}

/** Keeps all projects within the limits of age and bytes, oldest first. It looks at most once an hour. */
export function pruneHome(home: string, limits = STORE_LIMITS): void {
  const root = join(home, "undo");
  const idleMs = (path: string) => Date.now() - (fs.statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0);
  if (idleMs(join(root, "pruned")) < HOUR_MS) return;
  writeCache(join(root, "pruned"), "");

  const stored = namesIn(root).flatMap((project) => {
    const store = join(root, project);
    const current = newestSeries(store);
    return namesIn(store).map((name) => {
      const folder = join(store, name);
      return { folder, idle: idleMs(folder), isSpent: SERIES.test(name) && name !== current };
    });
  });
  let total = 0;
  for (const { folder, idle, isSpent } of stored.sort((a, b) => a.idle - b.idle)) {
    if (!isSpent) total += bytesIn(folder);
    // A command may still be running on what was touched within the hour.
    if (idle > HOUR_MS && (isSpent || idle > limits.days * DAY_MS || total > limits.bytes))
      removeStored(folder);
  }
}
