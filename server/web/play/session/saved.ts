// The sessions as IndexedDB keeps them, which every tab of this proxy shares.
import { createStore, get, promisifyRequest, set } from "idb-keyval";
import { newSessionId } from "../../../../shared/history/session-id.ts";
import type { Stores } from "../../preview/messages.ts";
import { blankWork, titleOf, type Work } from "./work.ts";

export interface Summary {
  id: string;
  title: string;
  /** Of the last save, in milliseconds. */
  time: number;
  revision: number;
}

export interface Saved {
  work: Work;
  revision: number;
}

/** Each is stored under `[part, id]`, so that a step which changes no file writes none. */
const PARTS = ["entries", "files", "added", "checkpoints", "undone"] as const;
const SUMMARIES = IDBKeyRange.bound(["summary"], ["summary", []]);
/** Where version 0.1.0 kept its one session. */
const SINGLE_SESSION = "polycode.session";

const inTransaction = createStore("keyval-store", "keyval");

/** Resolves once all of `change` is stored. If any of it fails, none is. */
function write<Result>(change: (store: IDBObjectStore) => Promise<Result>): Promise<Result> {
  return inTransaction("readwrite", async (store) => {
    const changed = change(store).catch((error) => {
      store.transaction.abort();
      throw error;
    });
    const [result] = await Promise.all([changed, promisifyRequest(store.transaction)]);
    return result;
  });
}

const summaryIn = (store: IDBObjectStore, id: string) =>
  promisifyRequest<Summary | undefined>(store.get(["summary", id]));

async function put(store: IDBObjectStore, work: Work, base?: Saved): Promise<Saved> {
  const stored = await summaryIn(store, work.id);
  const kept = stored && stored.revision === base?.revision ? base : undefined;
  const id = stored && !kept ? newSessionId() : work.id;
  const revision = (base?.revision ?? 0) + 1;
  for (const part of PARTS) if (work[part] !== kept?.work[part]) store.put(work[part], [part, id]);
  store.put({ id, title: titleOf(work), time: Date.now(), revision } satisfies Summary, ["summary", id]);
  return { work: { ...work, id }, revision };
}

/** If another tab has saved since `base`, nothing is written over: the work is saved under a new id. */
export const saveWork = (work: Work, base?: Saved): Promise<Saved> =>
  write((store) => put(store, work, base));

/** Undefined when nothing is stored but the revision that the caller has. */
export function loadWork(id: string, known?: number): Promise<Saved | undefined> {
  return inTransaction("readonly", async (store) => {
    const summary = await summaryIn(store, id);
    if (!summary || summary.revision === known) return undefined;
    const parts = PARTS.map(async (part) => [part, await promisifyRequest(store.get([part, id]))]);
    return { work: { id, ...Object.fromEntries(await Promise.all(parts)) }, revision: summary.revision };
  });
}

export function deleteWork(id: string): Promise<void> {
  return write(async (store) => {
    for (const part of ["summary", "stores", ...PARTS]) store.delete([part, id]);
  });
}

export const loadStores = (id: string): Promise<Stores | undefined> => get(["stores", id], inTransaction);
export const saveStores = (id: string, stores: Stores): Promise<void> =>
  set(["stores", id], stores, inTransaction);

export const listWork = (): Promise<Summary[]> =>
  inTransaction("readonly", (store) => promisifyRequest(store.getAll(SUMMARIES)));

/** Makes the session that version 0.1.0 saved one among the others. */
export function migrate(): Promise<void> {
  return write(async (store) => {
    const old = await promisifyRequest<Pick<Work, "id" | "entries" | "files"> | undefined>(
      store.get(SINGLE_SESSION),
    );
    if (old?.entries.length)
      await put(store, { ...blankWork(old.id), entries: old.entries, files: old.files });
    store.delete(SINGLE_SESSION);
  });
}
