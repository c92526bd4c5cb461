import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { codeOf } from "../../shared/errors.ts";
import type { JsonObject } from "../../shared/json.ts";
import type { AgentName, SessionMessage, Store, StoredSession } from "./driver.ts";
import { firstOf, readRecords } from "./records.ts";

/** An id becomes an argument of its agent, so it must never look like a flag. */
const SAFE_ID = /^\w[\w.-]*$/;

/** How an agent that keeps one JSON Lines file for each session lays them out. */
export interface SessionFiles {
  agent: AgentName;
  /** The files that may be sessions of `cwd`, or of any folder. Each has its session's id in its path. */
  paths(cwd?: string): string[];
  identify(path: string): { id?: string; cwd?: string } | undefined;
  /** A session's records, where they are not simply the lines of its file. */
  records?(path: string, backwards: boolean): Iterable<JsonObject>;
  message(record: JsonObject): SessionMessage | undefined;
  runningIds?(): string[];
}

export function fileStore(files: SessionFiles): Store {
  const { agent, records = (path, backwards) => readRecords({ path }, backwards) } = files;

  function at(path: string): StoredSession | undefined {
    return ifReadable(() => {
      const stats = statSync(path);
      const { id, cwd } = (stats.isFile() && files.identify(path)) || {};
      if (!id || !cwd || !SAFE_ID.test(id)) return undefined;
      return { agent, id, cwd, path, updatedAt: stats.mtimeMs };
    });
  }

  function* messages({ path }: StoredSession, backwards: boolean): Generator<SessionMessage> {
    for (const record of path ? records(path, backwards) : []) {
      const message = files.message(record);
      if (message?.text.trim()) yield message;
    }
  }

  return {
    at,
    list: (cwd) =>
      files
        .paths(cwd)
        .flatMap((path) => at(path) ?? [])
        .filter((session) => session.cwd === cwd),
    find: (id) =>
      firstOf(files.paths(), (path) => {
        const session = path.includes(id) ? at(path) : undefined;
        return session?.id === id ? session : undefined;
      }),
    firstMessage: (session) => firstOf(messages(session, false), (message) => message),
    newestFirst: (session) => messages(session, true),
    runningIds: () => files.runningIds?.() ?? [],
  };
}

/** Undefined when the system refuses: another program's files may vanish or be closed to us at any time. */
export function ifReadable<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (codeOf(error)) return undefined;
    throw error;
  }
}

/** The paths of those entries of a folder whose names pass `keep`. */
export function entries(folder: string, keep: (name: string) => boolean = () => true): string[] {
  return (ifReadable(() => readdirSync(folder)) ?? []).filter(keep).map((name) => join(folder, name));
}

export const isJsonLines = (name: string) => name.endsWith(".jsonl");
