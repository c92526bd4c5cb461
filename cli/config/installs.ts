// install.json: for each proxy, this machine's id and token.
import { join } from "node:path";
import * as z from "zod/mini";
import { messageOf, UsageError } from "../../shared/errors.ts";
import type { InstallStore } from "../../shared/models/install.ts";
import { tryLock, untilFree } from "../system/lock.ts";
import { updateConfigText } from "./config-file.ts";
import { readJsonFile } from "./json-file.ts";

const REGISTRATION_MS = 4000;

const installsSchema = z.record(
  z.string(),
  z.looseObject({ install_id: z.optional(z.string()), token: z.optional(z.string()) }),
);
type Installs = z.infer<typeof installsSchema>;

export function openInstall(configHome: string, proxyUrl: string): InstallStore {
  const path = join(configHome, "install.json");

  function readAll(): Installs {
    try {
      return readJsonFile(path, installsSchema) ?? {};
    } catch (error) {
      throw new UsageError(`${messageOf(error)} Remove the file, and polycode will register again.`);
    }
  }

  function save(registration: Installs[string]): void {
    updateConfigText(path, (text) => {
      const installs = readAll();
      const saved = installs[proxyUrl] ?? {};
      const changed = `${JSON.stringify({ ...installs, [proxyUrl]: { ...saved, ...registration } }, null, 2)}\n`;
      return changed === text ? undefined : changed;
    });
  }

  const token = () => readAll()[proxyUrl]?.token;
  return {
    token,
    // The lock spans the request, so that terminals which start together share one install.
    async replace(stale, obtain, signal) {
      const release = await takeTurn(`${path}.lock`, signal);
      try {
        const current = token();
        if (current && current !== stale) return current;
        const registration = await obtain();
        save({ ...registration });
        return registration.token;
      } finally {
        release?.();
      }
    },
  };
}

/** A holder that takes longer than a registration does may be suspended, and is not waited for. */
async function takeTurn(path: string, signal?: AbortSignal): Promise<(() => void) | undefined> {
  try {
    for (const deadline = performance.now() + REGISTRATION_MS; performance.now() < deadline; ) {
      await untilFree(path, deadline - performance.now(), signal);
      const release = tryLock(path);
      if (release) return release;
    }
    return undefined;
  } catch (error) {
    throw signal?.aborted ? error : new UsageError(`The install cannot be saved. ${messageOf(error)}`);
  }
}
