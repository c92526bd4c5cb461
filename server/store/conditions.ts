import type { Deadline } from "../errors.ts";
import { isWithin, SECOND } from "../time.ts";
import type { Condition, Store } from "./store.ts";

/** How long one replica may go without what another has learned. */
const FRESH_MS = 2 * SECOND;

const NOTHING_KNOWN = { trouble: null, seenAt: 0, endsAt: null, tokensPerRequest: null, tokensPerDay: null };

/** This process's copy of the store's conditions. It goes on working while the store is away. */
export function conditionBoard(store: Store, inTime: Deadline) {
  const known = new Map<string, Condition>();
  const unsaved = new Set<string>();
  let readAt = 0;
  /** Counts changes and saves. A reading that either overtook is out of date. */
  let version = 0;

  function get(subject: string): Condition {
    if (!known.has(subject)) known.set(subject, { subject, ...NOTHING_KNOWN });
    return known.get(subject) as Condition;
  }

  async function read(): Promise<void> {
    const before = version;
    readAt = Date.now();
    const rows = await inTime(store.conditions);
    if (version !== before) return;
    for (const row of rows) if (!unsaved.has(row.subject)) known.set(row.subject, row);
  }

  async function saveOne(subject: string): Promise<void> {
    const row = get(subject);
    await inTime(() => store.saveCondition(row));
    if (get(subject) === row) unsaved.delete(subject);
    version++;
  }

  return {
    get,
    read,

    /** Never rejects. */
    freshen: (): Promise<void> | undefined =>
      isWithin(FRESH_MS, readAt) ? undefined : read().catch(() => {}),

    note(subject: string, change: Partial<Condition>): void {
      known.set(subject, { ...get(subject), ...change });
      unsaved.add(subject);
      version++;
    },

    /** Never rejects. What could not be saved waits for the next call. */
    save: (): Promise<unknown> | undefined =>
      unsaved.size === 0 ? undefined : Promise.allSettled(Array.from(unsaved, saveOne)),
  };
}

export type ConditionBoard = ReturnType<typeof conditionBoard>;
