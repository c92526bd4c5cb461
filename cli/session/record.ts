import { randomUUID } from "node:crypto";
import type { TurnDigest } from "../../shared/agent/events.ts";
import type { Workspace } from "../../shared/files/workspace.ts";
import type { Redact } from "../../shared/history/row.ts";
import type { Config } from "../config/config.ts";
import { openSessionLog, type SessionLog } from "../history/session-log.ts";
import { newestSessionId, readSession, recentTurns } from "../history/sessions.ts";
import { diskWorkspace } from "../workspace/disk.ts";
import { trackUndo } from "../workspace/undo.ts";
import type { SessionFlags } from "./session.ts";

/** Everything that a session stores, and what it may read back. */
export interface SessionRecord {
  log: SessionLog;
  /** Its writes can be undone, when the session is stored. */
  workspace: Workspace;
  beginTurn(): void;
  otherSessions(): TurnDigest[];
}

export function openRecord(
  config: Config,
  { resume, persist = true }: SessionFlags,
  redact: Redact,
): SessionRecord {
  const place = { home: config.home, cwd: config.cwd };
  const disk = diskWorkspace(config.cwd);
  if (persist) {
    const log = openSessionLog({ ...place, resume, redact });
    const workspace = trackUndo(disk, place);
    const otherSessions = () => recentTurns({ ...place, exceptSession: log.id });
    return { log, workspace, beginTurn: () => workspace.beginTurn(), otherSessions };
  }
  const resumed = resume === true ? newestSessionId(place) : resume;
  const past = resumed ? readSession(place.home, resumed).events : [];
  const log = { id: resumed ?? randomUUID(), past, isStored: () => false, append() {}, close() {} };
  return { log, workspace: disk, beginTurn() {}, otherSessions: () => [] };
}
