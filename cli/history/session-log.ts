import { randomUUID } from "node:crypto";
import type { RecordedEvent } from "../../shared/agent/events.ts";
import { UsageError } from "../../shared/errors.ts";
import { recordOf } from "../../shared/history/record.ts";
import type { Redact } from "../../shared/history/row.ts";
import { acquireLock, LockBusy, untilFree } from "../system/lock.ts";
import { appendRow } from "./chain.ts";
import { gitCommit } from "./git-commit.ts";
import {
  hasSession,
  newestSessionId,
  type Place,
  readSession,
  type StoredSession,
  sessionLockPath,
} from "./sessions.ts";

/** Long enough for a process that is just exiting. */
const WRITER_WAIT_MS = 300;

export interface SessionLogOptions extends Place {
  /** A session's id, or true for the newest one in this folder. */
  resume?: string | true;
  /** The id to give a new session. */
  id?: string;
  redact: Redact;
}

export interface SessionLog {
  readonly id: string;
  /** What the session and its ancestors held when it was opened. */
  readonly past: readonly RecordedEvent[];
  /** Returns the row's hash once it is in the log. The end of a turn is then on disk too, with all before it. */
  append(event: RecordedEvent): string;
  /** False until a new session has its first row. */
  isStored(): boolean;
  close(): void;
}

/** Gives the writer of a session that is to be resumed a moment to leave, and clears the lock of a dead one. */
export async function awaitSession({ home, cwd }: Place, resume: string | true): Promise<void> {
  const id = resume === true ? newestSessionId({ home, cwd }) : resume;
  await untilFree(sessionLockPath(home, id), WRITER_WAIT_MS);
}

/** Adds an event to a stored session from outside it, even while it is open elsewhere. */
export function appendToSession(home: string, id: string, event: RecordedEvent, redact: Redact): void {
  const { lineage, end } = readSession(home, id);
  const parent = lineage.at(-1)?.hash ?? null;
  appendRow(home, { session: id, parent, ...recordOf(event, redact) }, { since: end });
}

/** Becomes the one writer of a session. A new session leaves no trace until its first event. */
export function openSessionLog(options: SessionLogOptions): SessionLog {
  const { home, cwd, resume, redact } = options;
  const id = resume === true ? newestSessionId({ home, cwd }) : (resume ?? options.id ?? randomUUID());
  let release: (() => void) | undefined;
  let stored: StoredSession | undefined;
  if (resume) {
    // The lock comes before the read, or a row could land between the two.
    if (hasSession(home, id)) release = becomeWriter(home, id);
    try {
      stored = readSession(home, id);
    } catch (error) {
      release?.();
      throw error;
    }
  }

  let parent = stored?.lineage.at(-1)?.hash ?? null;
  let folder = stored?.folder;
  let since = stored?.end;
  const write = (event: RecordedEvent) => {
    // A receipt looks like a token, and is no secret.
    const entry = { session: id, parent, ...recordOf(event, event.type === "receipt" ? String : redact) };
    try {
      const { row, end } = appendRow(home, entry, { since, durable: event.type === "turn_end" });
      [parent, since] = [row.hash, end];
      return row.hash;
    } catch (error) {
      // Another writer may yet finish this row, so the next one has to look for it.
      since ??= { file: "", offset: 0 };
      throw error;
    }
  };
  let isClosed = false;

  return {
    id,
    past: stored?.events ?? [],
    append(event) {
      if (isClosed) throw new Error(`Session ${id} is closed.`);
      release ??= becomeWriter(home, id);
      // A session resumed in another folder says so, or its turns would be recalled in the wrong project.
      if (folder !== cwd) write({ type: "session", folder: cwd, git_commit: gitCommit(cwd) });
      folder = cwd;
      return write(event);
    },
    isStored: () => parent !== null,
    close() {
      isClosed = true;
      release?.();
    },
  };
}

function becomeWriter(home: string, id: string): () => void {
  try {
    return acquireLock(sessionLockPath(home, id));
  } catch (error) {
    if (!(error instanceof LockBusy)) throw error;
    throw new UsageError(`Session ${id} is open in process ${error.pid}. Close it there first.`);
  }
}
