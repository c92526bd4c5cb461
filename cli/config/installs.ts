// install.json: for each proxy, this machine's id and token, and the request budgets that the proxy last named.
import { join } from "node:path";
import * as z from "zod/mini";
import { messageOf, UsageError } from "../../shared/errors.ts";
import type { InstallStore } from "../../shared/models/install.ts";
import { writePrivate } from "../system/files.ts";
import { acquireLock, LockBusy } from "../system/lock.ts";
import { readJsonFile } from "./json-file.ts";

const installsSchema = z.record(
  z.string(),
  z.looseObject({
    install_id: z.optional(z.string()),
    token: z.optional(z.string()),
    budgets: z.optional(z.record(z.string(), z.number().check(z.positive()))),
  }),
);
type Installs = z.infer<typeof installsSchema>;

export interface Install extends InstallStore {
  budget(model: string): number | undefined;
  saveBudget(model: string, tokens: number): void;
}

export function openInstall(home: string, proxyUrl: string): Install {
  const path = join(home, "install.json");
  const lockPath = `${path}.lock`;

  function readAll(): Installs {
    try {
      return readJsonFile(path, installsSchema) ?? {};
    } catch (error) {
      throw new UsageError(`${messageOf(error)} Remove the file, and polycode will register again.`);
    }
  }

  function save(change: Installs[string]): void {
    const installs = readAll();
    const changed = { ...installs, [proxyUrl]: { ...installs[proxyUrl], ...change } };
    writePrivate(path, `${JSON.stringify(changed, null, 2)}\n`);
  }

  const token = () => readAll()[proxyUrl]?.token;
  return {
    token,
    // The lock spans the request, so that terminals which start together share one install.
    async replace(stale, obtain, signal) {
      const release = await waitForLock(lockPath, signal);
      try {
        const current = token();
        if (current && current !== stale) return current;
        const registration = await obtain();
        save({ ...registration });
        return registration.token;
      } finally {
        release();
      }
    },
    budget: (model) => readAll()[proxyUrl]?.budgets?.[model],
    saveBudget(model, tokens) {
      let release: (() => void) | undefined;
      try {
        release = acquireLock(lockPath, 0);
        save({ budgets: { ...readAll()[proxyUrl]?.budgets, [model]: tokens } });
      } catch {
        // Only a cache, and every reply names the budget again.
      } finally {
        release?.();
      }
    },
  };
}

/** Without blocking: the holder may be another session in this process, and Ctrl-C must still work. */
async function waitForLock(path: string, signal?: AbortSignal): Promise<() => void> {
  for (;;) {
    signal?.throwIfAborted();
    try {
      return acquireLock(path, 0);
    } catch (error) {
      if (!(error instanceof LockBusy))
        throw new UsageError(
          `The install cannot be saved: ${messageOf(error)}. Set POLYCODE_HOME to a folder that you can write.`,
        );
    }
    await new Promise((resolve) => setTimeout(resolve, 10 + Math.random() * 40));
  }
}
