// A snapshot is the whole project at one moment: for each folder a listing, and for each file a copy or a blob of
// the repository's. It shares all that is unchanged with the one before, so its cost follows what has changed.
import * as fs from "node:fs";
import { join, relative, sep } from "node:path";
import { setImmediate } from "node:timers/promises";
import { deflateRawSync, inflateRawSync } from "node:zlib";
import { tryParseJson } from "../../shared/json.ts";
import type { Env, Paths } from "../config/config.ts";
import { gitCommit } from "../history/git-commit.ts";
import { isInside } from "../system/file-tree.ts";
import { readText, writeCache } from "../system/files.ts";
import { sha256 } from "../system/sha256.ts";
import {
  type Change,
  contentOf,
  type Entry,
  kindOf,
  MAX_COPY_BYTES,
  modeOf,
  Pack,
  readCopy,
  readSpan,
  readState,
  type Span,
  sameState,
  UNKNOWN,
} from "./file-state.ts";
import { blobsOf, type Checkout, hasCommit, isBlob, readBlobs } from "./git-objects.ts";
import { bytesIn, newestSeries, newSeries, storeOf } from "./store.ts";
import { type Folder, ifReadable, topOf, walk } from "./walk.ts";

export const SNAPSHOT_LIMITS = {
  files: 300_000,
  bytes: 512 * 2 ** 20,
  seconds: 60,
  ignoredFileBytes: 2 ** 20,
};
const BLOB_BATCH_BYTES = 32 * 2 ** 20;
const PAUSE_EVERY_MS = 50;

export interface Project extends Pick<Paths, "cwd" | "root" | "home" | "userHome">, Checkout {
  /** The working folder's own folder under `undo/`. */
  store: string;
  limits?: Partial<typeof SNAPSHOT_LIMITS>;
}

export function projectOf({ cwd, root, home, userHome }: Paths, env: Env): Project {
  return { cwd, root, home, userHome, env, store: storeOf({ home, cwd }) };
}

export interface Snapshot {
  /** The folder that it covers. */
  top: string;
  /** The folder of packs that it shares with the snapshots before it. */
  series: string;
  /** The commit whose blobs stand in for copies. */
  commit: string | null;
  time: number;
  folders: Map<string, [digest: string, listing: Span]>;
  /** Where all of the above is stored. */
  span: Span;
}

interface Item extends Entry {
  inode: number;
  size: number;
  /** Tells that the file is unchanged without reading it. Empty when it is too fresh to be trusted. */
  stamp: string;
  blob?: string;
  isIgnored?: boolean;
  /** It was made before the previous snapshot, so if that lacks it, it was moved here. */
  isOld?: boolean;
}

/** The project is beyond the limits. The message continues "No checkpoint can be taken:". */
export class TooLarge extends Error {}

/** Takes a snapshot, and returns once it is on disk. With `copyAll` it relies on no repository. */
export async function takeSnapshot(
  project: Project,
  signal: AbortSignal,
  copyAll = false,
): Promise<Snapshot> {
  const top = topOf(project);
  if (isInside(top, ifReadable(() => fs.realpathSync.native(project.userHome)) ?? project.userHome))
    throw new TooLarge("polycode was started in or above your home folder.");
  const series = newestSeries(project.store);
  const latest = series && readText(join(project.store, series, "latest.json"));
  const previous = latest ? loadSnapshot(project.store, tryParseJson(latest) as Span | undefined) : undefined;
  const { bytes } = { ...SNAPSHOT_LIMITS, ...project.limits };
  // A series never lets go of a copy, so a new one begins once it has grown.
  const isUsable =
    previous?.top === top &&
    bytesIn(join(project.store, previous.series)) < 2 * bytes &&
    !(previous.commit && copyAll);
  if (isUsable) {
    // Git answers during the scan, which is wasted only if the commit has gone.
    const isKept = !previous.commit || hasCommit(project, previous.commit);
    const snapshot = await scan(project, previous, signal);
    if (await isKept) return snapshot;
  }
  const commit = copyAll ? null : gitCommit(project.cwd);
  return scan(project, { top, series: newSeries(), commit, time: 0, folders: new Map() }, signal);
}

export function loadSnapshot(store: string, span: Span | undefined): Snapshot | undefined {
  const stored = Array.isArray(span) && readSpan(store, span);
  if (!stored) return undefined;
  const { folders, ...rest } = JSON.parse(stored.toString());
  return { ...rest, folders: new Map(folders), span };
}

/** How the project differs from a snapshot. What was there before is copied into `pack`, to outlive the series. */
export async function changesSince(project: Project, before: Snapshot, pack: Pack): Promise<Change[]> {
  const after = await scan(project, before);
  const fromCwd = (path: string) => relative(project.cwd, join(before.top, path)).split(sep).join("/") || ".";
  const pairs: { path: string; old?: Item; now?: Item }[] = [];
  for (const folder of new Set([...before.folders.keys(), ...after.folders.keys()])) {
    if (String(before.folders.get(folder)?.[1]) === String(after.folders.get(folder)?.[1])) continue;
    const [olds, nows] = [listingOf(project, before, folder), listingOf(project, after, folder)];
    for (const name of new Set([...olds.keys(), ...nows.keys()])) {
      const [old, now] = [olds.get(name), nows.get(name)];
      const isUnread = old?.hash === UNKNOWN && old.kind === "file";
      if (!sameState(old ?? null, now ?? null) || (isUnread && old.stamp !== now?.stamp))
        pairs.push({ path: fromCwd(folder + name), old, now });
    }
  }

  const copies = await copyOut(
    project,
    pairs.flatMap(({ old }) => old ?? []),
    pack,
  );
  const inodes = new Set(pairs.map(({ old }) => old?.hash !== UNKNOWN && old?.inode));
  return pairs
    .filter(({ old, now }) => old || now?.kind !== "folder" || now.hash !== UNKNOWN)
    .map(({ path, old, now }) => ({
      path,
      before: old ? { ...entryOf(old), copy: copies.get(old) } : null,
      after: now ? stateOf(project, path, now) : null,
      // What was moved in from an ignored folder or from outside may exist nowhere else.
      isShared: now?.isOld && !inodes.has(now.inode),
      isIgnored: now?.isIgnored,
    }));
}

const entryOf = ({ kind, hash, mode }: Item): Entry => ({ kind, hash, mode });

/** A large ignored file has no copy, but undo needs its hash to tell that it is still as the command left it. */
function stateOf({ cwd }: Project, path: string, item: Item): Entry {
  return (
    (item.hash === UNKNOWN && item.isIgnored && ifReadable(() => readState(cwd, path).state)) || entryOf(item)
  );
}

async function copyOut(project: Project, items: Item[], pack: Pack): Promise<Map<Item, Span>> {
  const copies = new Map<Item, Span>();
  const { bytes: limit } = { ...SNAPSHOT_LIMITS, ...project.limits };
  // What only we hold comes first, and always fits. Past the limit, the repository still has the rest.
  for (const item of items) {
    const bytes = readCopy(project.store, item);
    if (bytes) copies.set(item, pack.add(bytes));
  }
  const borrowed = items.filter(({ blob }) => blob);
  for (let start = 0, end = 0; start < borrowed.length && pack.size < limit; start = end) {
    for (let size = 0; end < borrowed.length && size < BLOB_BATCH_BYTES; end++)
      size += borrowed[end]?.size ?? 0;
    const batch = borrowed.slice(start, end);
    const blobs = await readBlobs(
      project,
      batch.flatMap(({ blob }) => blob ?? []),
    );
    for (const item of batch) {
      const bytes = blobs.get(item.blob ?? "");
      if (bytes) copies.set(item, pack.add(bytes));
    }
  }
  return copies;
}

function listingOf(
  { store }: Project,
  { folders }: Pick<Snapshot, "folders">,
  folder: string,
): Map<string, Item> {
  const span = folders.get(folder)?.[1];
  const stored = span && readSpan(store, span);
  if (span && !stored) throw new Error(`its copies in ${store} were removed.`);
  return new Map(stored && JSON.parse(inflateRawSync(stored).toString()));
}

/**
 * With a signal, this precedes a command, and throws past a limit. Without one it follows a command, and must find
 * all that is gone whatever the command has made: past a limit it leaves out new folders and reads no more files.
 */
async function scan(
  project: Project,
  previous: Omit<Snapshot, "span"> & { span?: Span },
  signal?: AbortSignal,
): Promise<Snapshot> {
  const { store } = project;
  const limits = { ...SNAPSHOT_LIMITS, ...project.limits };
  const { top, series, commit } = previous;
  const time = Date.now();
  const started = performance.now();
  let [files, pausedAt, isOver] = [0, started, false];
  const exceed = (what: string) => {
    if (signal) throw new TooLarge(what);
    isOver = true;
  };
  const pause = async () => {
    await setImmediate();
    signal?.throwIfAborted();
    pausedAt = performance.now();
    if (pausedAt - started > limits.seconds * 1000)
      exceed(`reading this folder takes over ${limits.seconds} s.`);
  };
  const isPauseDue = () => performance.now() - pausedAt > PAUSE_EVERY_MS;

  // A command that edits .gitignore has neither made nor deleted the folders that it names.
  const enters = (path: string) => {
    if (signal) return undefined;
    if (previous.folders.has(path)) return true;
    const [, parent = "", name = ""] = /^(.*\/)?([^/]+)\/$/s.exec(path) ?? [];
    return isOver || listed(parent).get(name)?.kind === "folder" ? false : undefined;
  };
  const listings = new Map<string, Map<string, Item>>();
  const listed = (folder: string) => {
    const listing = listings.get(folder) ?? listingOf(project, previous, folder);
    listings.set(folder, listing);
    return listing;
  };

  const folders: Snapshot["folders"] = new Map();
  const changed: Folder[] = [];
  for (const folder of walk({ top, home: project.home, enters })) {
    const known = previous.folders.get(folder.path);
    if (known?.[0] === folder.digest) folders.set(folder.path, known);
    else changed.push(folder);
    files += folder.items.length;
    if (files > limits.files) exceed(`this folder holds over ${limits.files} files that are not ignored.`);
    if (isPauseDue()) await pause();
  }
  if (previous.span && changed.length === 0) return { ...previous, span: previous.span, time };
  const blobs =
    commit && previous.folders.size === 0 ? await blobsOf({ ...project, cwd: top }, commit) : undefined;

  function itemOf(
    folder: Folder,
    { name, stats, isLeftOut }: Folder["items"][number],
    pack: Pack,
  ): Item | undefined {
    const kind = kindOf(stats);
    if (!kind) return undefined;
    const base = { kind, mode: modeOf(stats), inode: stats.ino, size: stats.size };
    if (kind === "folder") return { ...base, stamp: "-", hash: isLeftOut ? UNKNOWN : "" };
    const old = listed(folder.path).get(name);
    const stamp = `${stats.ino} ${stats.size} ${stats.ctimeMs} ${stats.mtimeMs}`;
    if (old?.stamp === stamp) return old;

    const isLarge = stats.size > limits.ignoredFileBytes;
    const isIgnored =
      ((isLarge || !signal) && !blobs?.has(folder.path + name) && folder.ignores(name)) || undefined;
    if (isOver) return { ...base, stamp: "", hash: UNKNOWN };
    const isSkipped = stats.size > MAX_COPY_BYTES || (isLarge && isIgnored);
    const bytes = isSkipped ? undefined : ifReadable(() => contentOf(join(top, folder.path, name), kind));
    const isOld =
      (!signal && stats.birthtimeMs > 0 && stats.birthtimeMs < previous.time - tickOf(stats)) || undefined;
    if (!bytes) return { ...base, stamp, hash: UNKNOWN, isIgnored, isOld };

    // A second change within the same tick of the disk's clock would leave the same stamp.
    const isFresh = stats.ctimeMs > time - tickOf(stats);
    const item = { ...base, stamp: isFresh ? "" : stamp, hash: sha256(bytes), isIgnored, isOld };
    if (old?.hash === item.hash && (old.copy || old.blob)) return { ...item, copy: old.copy, blob: old.blob };
    const blob = blobs?.get(folder.path + name);
    if (blob && isBlob(blob, bytes)) return { ...item, blob };
    if (pack.size + bytes.length <= limits.bytes) return { ...item, copy: pack.add(bytes) };
    if (!signal) return { ...item, stamp: "" };
    throw new TooLarge(
      `this folder holds over ${limits.bytes / 2 ** 20} MB that is neither ignored nor committed.`,
    );
  }

  const span = await new Pack(store, series).fill(async (pack) => {
    for (const folder of changed) {
      const listing: [string, Item][] = [];
      for (const found of folder.items) {
        const item = itemOf(folder, found, pack);
        if (item) listing.push([found.name, item]);
        if (isPauseDue()) await pause();
      }
      const digest = listing.every(([, { stamp }]) => stamp) ? folder.digest : "";
      folders.set(folder.path, [digest, pack.add(deflateRawSync(JSON.stringify(listing), { level: 1 }))]);
    }
    return pack.add(Buffer.from(JSON.stringify({ top, series, commit, time, folders: [...folders] })));
  });
  writeCache(join(store, series, "latest.json"), JSON.stringify(span));
  return { top, series, commit, time, folders, span };
}

/** Disks that keep whole seconds, as FAT does, may round by two. */
function tickOf(stats: fs.Stats): number {
  return stats.ctimeMs % 1000 === 0 ? 2000 : 20;
}
