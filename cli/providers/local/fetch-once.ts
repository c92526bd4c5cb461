import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { CallOptions } from "../../../shared/models/model.ts";
import { acquireLock, LockBusy } from "../../system/lock.ts";

const RECHECK_MS = 500;

/** Runs `fetch`, which creates `path`, unless that exists. A second process waits for the first one's result. */
export async function fetchOnce(path: string, { signal, onEvent }: CallOptions, fetch: () => Promise<void>) {
  for (let attempt = 0; !existsSync(path); attempt++) {
    let release: () => void;
    try {
      release = acquireLock(`${path}.lock`, 0);
    } catch (error) {
      if (!(error instanceof LockBusy)) throw error;
      if (attempt === 0)
        onEvent({ type: "notice", level: "info", text: `Waiting for a download. ${error.message}` });
      await sleep(RECHECK_MS);
      signal.throwIfAborted();
      continue;
    }
    try {
      if (!existsSync(path)) await fetch();
    } finally {
      release();
    }
  }
}
