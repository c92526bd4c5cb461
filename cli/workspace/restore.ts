// Takes changes back. All questions come first, then a backup of what will be replaced, and only then the writes.
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { codeOf } from "../../shared/errors.ts";
import { draftOf, ifExists, makeFolder, removeFile, renameOver, syncFolder } from "../system/files.ts";
import { createLike } from "./disk.ts";
import {
  type Change,
  type Entry,
  type FileState,
  isAboutFile,
  obstacleTo,
  readCopy,
  readState,
  sameContent,
  sameState,
  UNKNOWN,
} from "./file-state.ts";
import type { Journal } from "./journal.ts";
import { ifReadable } from "./walk.ts";

export interface RestoredFile {
  path: string;
  /** `kept` has changed since and was left alone. `lost` has no copy to come back from. */
  outcome: "restored" | "removed" | "kept" | "lost";
}

/** Asked about each file that has changed since, before any is touched. It may throw, to stop. */
export type MayOverwrite = (path: string) => Promise<boolean>;

export interface Plan {
  /** From what is there now to what is to be. */
  steps: Change[];
  skipped: RestoredFile[];
}

interface Site {
  cwd: string;
  store: string;
}

const UNREADABLE: Entry = { kind: "file", hash: UNKNOWN };

function stateNow(cwd: string, path: string): FileState {
  const found = ifReadable(() => readState(cwd, path));
  return found ? found.state : UNREADABLE;
}

/** `changes` are net, and sorted. */
export async function planRestore(
  { cwd, store }: Site,
  changes: Change[],
  mayOverwrite: MayOverwrite,
): Promise<Plan> {
  const plan: Plan = { steps: [], skipped: [] };
  const cleared = new Set<string>();
  for (const change of changes) {
    const { path, before, after } = change;
    const now = stateNow(cwd, path);
    // A mode is put back only where the turn changed it, or the file is gone.
    const keepsMode =
      before && now?.kind === before.kind && (before.mode === after?.mode || before.mode === undefined);
    const target = keepsMode ? { ...before, mode: now?.mode } : before;
    if (target?.hash !== UNKNOWN && sameState(now, target)) continue;

    const obstacle = obstacleTo(cwd, path);
    const isReplaced = now && now.kind !== "file" && now.kind !== after?.kind && now.kind !== before?.kind;
    const isBlocked =
      isReplaced || now?.hash === UNKNOWN || (obstacle !== undefined && !cleared.has(obstacle));
    const hasCopy =
      !target || (target.hash !== UNKNOWN && (target.kind === "folder" || readCopy(store, target)));
    const isAsLeft = sameContent(now, after) && !change.isShared;
    if (!hasCopy) plan.skipped.push({ path, outcome: "lost" });
    else if (
      !isBlocked &&
      (isAsLeft || now?.kind === "folder" || (!now && !isAboutFile(change)) || (await mayOverwrite(path)))
    ) {
      plan.steps.push({ path, before: now, after: target, isIgnored: change.isIgnored });
      cleared.add(path);
    } else plan.skipped.push({ path, outcome: "kept" });
  }
  return plan;
}

/** Carries out a plan, journalled so that it can itself be taken back. */
export async function restore(
  { cwd, store }: Site,
  { steps, skipped }: Plan,
  journal: Journal,
): Promise<RestoredFile[]> {
  const changes = await journal.pack().fill((pack) =>
    steps.map(({ path, before, ...step }): Change => {
      const bytes = before && ifReadable(() => readState(cwd, path))?.bytes;
      return { path, before: before && { ...before, copy: bytes ? pack.add(bytes) : undefined }, ...step };
    }),
  );
  journal.append({ changes });

  const left = new Set<Change>();
  const attempt = (change: Change, step: () => boolean) => left.has(change) || step() || left.add(change);
  const deepestFirst = changes.toReversed();
  const mustGo = ({ before, after }: Change) =>
    before && (!after || (before.kind === "folder") !== (after.kind === "folder"));
  for (const { path, before } of changes)
    if (before?.kind === "folder") ifExists(() => fs.chmodSync(join(cwd, path), (before.mode ?? 0) | 0o700));
  for (const change of deepestFirst.filter(mustGo)) attempt(change, () => clear(cwd, change));
  for (const change of changes) {
    const { path, before, after } = change;
    if (after)
      attempt(change, () => put(cwd, path, mustGo(change) ? null : before, after, readCopy(store, after)));
  }
  for (const change of deepestFirst) {
    const state = left.has(change) ? change.before : change.after;
    if (state?.kind === "folder" && state.mode !== undefined && stateNow(cwd, change.path)?.kind === "folder")
      fs.chmodSync(join(cwd, change.path), state.mode);
  }
  for (const folder of new Set(changes.map(({ path }) => dirname(join(cwd, path)))))
    ifExists(() => syncFolder(folder));

  if (left.size > 0) journal.append({ cancelled: Array.from(left, ({ path }) => path) });
  const outcomeOf = (change: Change) => (left.has(change) ? "kept" : change.after ? "restored" : "removed");
  const files = changes
    .filter(isAboutFile)
    .map((change): RestoredFile => ({ path: change.path, outcome: outcomeOf(change) }));
  return [...files, ...skipped].sort((a, b) => (a.path < b.path ? -1 : 1));
}

/** False if it has changed since the plan was made, or is a folder that holds something else. */
export function clear(cwd: string, { path, before }: Pick<Change, "path" | "before">): boolean {
  if (!sameContent(stateNow(cwd, path), before)) return false;
  try {
    if (before?.kind === "folder") fs.rmdirSync(join(cwd, path));
    else removeFile(join(cwd, path));
    return true;
  } catch (error) {
    if (codeOf(error) === "ENOTEMPTY" || codeOf(error) === "EEXIST") return false;
    throw error;
  }
}

/** False if the path no longer holds what is `expected`, or lies behind a link. */
export function put(
  cwd: string,
  path: string,
  expected: FileState,
  entry: Entry,
  bytes?: Uint8Array,
): boolean {
  const full = join(cwd, path);
  const isExpected = () => !obstacleTo(cwd, path) && sameContent(stateNow(cwd, path), expected);
  if (obstacleTo(cwd, path)) return false;
  if (entry.kind === "folder") {
    if (!isExpected() && stateNow(cwd, path)?.kind !== "folder") return false;
    makeFolder(full);
    return true;
  }
  if (!bytes) return false;
  makeFolder(dirname(full));
  // One name for every attempt, so that the next one clears what a crash left.
  const draft = draftOf(full, "restore");
  try {
    removeFile(draft);
    if (entry.kind === "link") fs.symlinkSync(Buffer.from(bytes), draft);
    else createLike(draft, bytes, expected?.kind === "file" ? fs.lstatSync(full) : undefined, entry.mode);
    if (!isExpected()) return false;
    renameOver(draft, full);
    return true;
  } finally {
    removeFile(draft);
  }
}
