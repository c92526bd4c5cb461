import { existsSync } from "node:fs";
import type { CallOptions } from "../../../shared/models/model.ts";
import { acquireLock, LockBusy, untilFree } from "../../system/lock.ts";

/** Runs `fetch`, which creates `path`, unless that exists. A second process waits for the first one's result. */
export async function fetchOnce(path: string, { signal, onEvent }: CallOptions, fetch: () => Promise<void>) {
  for (let attempt = 0; !existsSync(path); attempt++) {
    let release: () => void;
    try {
      release = acquireLock(`${path}.lock`);
    } catch (error) {
      if (!(error instanceof LockBusy)) throw error;
      if (attempt === 0)
        onEvent({ type: "notice", level: "info", text: `Waiting for a download. ${error.message}` });
      await untilFree(`${path}.lock`, Number.POSITIVE_INFINITY, signal);
      continue;
    }
    try {
      if (!existsSync(path)) await fetch();
    } finally {
      release();
    }
  }
}
