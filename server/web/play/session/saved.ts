// The session as IndexedDB keeps it, which every tab of this proxy shares.
import { get, update } from "idb-keyval";
import type { RecordedEvent } from "../../../../shared/agent/events.ts";
import type { Files } from "./workspace.ts";

export interface Entry {
  time: string;
  event: RecordedEvent;
}

export interface Work {
  id: string;
  entries: readonly Entry[];
  files: Files;
}

type Stored = Work & { revision: number };

const KEY = "polycode.session";

export class SavedWork {
  #revision = 0;

  /** What was stored before this page opened, or by another tab since. Undefined when there is nothing new. */
  async newer(): Promise<Work | undefined> {
    const stored = await get<Stored>(KEY);
    if (!stored || stored.revision === this.#revision) return undefined;
    this.#revision = stored.revision;
    return stored;
  }

  /** Refuses to write over what another tab has stored. */
  async save(work: Work): Promise<void> {
    let revision = this.#revision;
    await update<Stored>(KEY, (stored) => {
      if (stored && stored.revision !== this.#revision)
        throw new Error("another tab has changed the session");
      revision = this.#revision + 1;
      return { ...work, revision };
    });
    this.#revision = revision;
  }
}
