import { randomUUID } from "node:crypto";
import type { RecordedEvent, TurnDigest } from "../../shared/agent/events.ts";
import type { Guard, GuardedCall } from "../../shared/agent/tool.ts";
import type { Workspace } from "../../shared/files/workspace.ts";
import { awaitSession, openSessionLog, type SessionLog } from "../history/session-log.ts";
import { newestSessionId, readSession, recentTurns } from "../history/sessions.ts";
import type { SessionRequest } from "./session.ts";
import type { WatchedTurn, Watching } from "./watched-turn.ts";

/** Everything that a session stores, and what it may read back. */
export interface SessionRecord {
  log: SessionLog;
  /** What passes these two can be undone, when the session is stored. */
  guard: Guard;
  workspace: Workspace;
  endTurn(): Promise<void>;
  otherSessions(): TurnDigest[];
}

export async function openRecord(
  parts: Pick<Watching, "config" | "disk" | "safety" | "notify">,
  { id, flags: { resume, persist = true } }: SessionRequest,
): Promise<SessionRecord> {
  const { disk } = parts;
  const { guard } = parts.safety;
  const place = { home: parts.config.home, cwd: parts.config.cwd };
  if (!persist) {
    const resumed = resume === true ? newestSessionId(place) : resume;
    const past = resumed ? readSession(place.home, resumed).events : [];
    const log = {
      id: resumed ?? id ?? randomUUID(),
      past,
      isStored: () => false,
      append: () => "",
      close() {},
    };
    return { log, guard, workspace: disk, async endTurn() {}, otherSessions: () => [] };
  }

  if (resume) await awaitSession(place, resume);
  const log = openSessionLog({ ...place, id, resume, redact: (text) => guard.redact(text) });
  const watching = { ...parts };
  let heading = { id: "", prompt: "", session: log.id };
  let turn: Promise<WatchedTurn> | undefined;
  // Checkpoints are loaded by the first call that may change something.
  const watched = () => {
    turn ??= import("./watched-turn.ts").then(({ WatchedTurn }) => new WatchedTurn(watching, heading));
    return turn;
  };
  const guardOf = async ({ effects }: GuardedCall) =>
    effects.every(({ type }) => type === "read" || type === "url") ? guard : watched();

  return {
    log: {
      ...log,
      append(event: RecordedEvent) {
        const id = log.append(event);
        if (event.type === "prompt" && !event.steering) heading = { ...heading, id, prompt: event.text };
        return id;
      },
    },
    guard: {
      ...guard,
      admitCall: async (call, signal) => (await guardOf(call)).admitCall(call, signal),
      reviewResult: async (call, output, signal) => (await guardOf(call)).reviewResult(call, output, signal),
    },
    workspace: {
      ...disk,
      write: async (...write) => (await watched()).workspace.write(...write),
      remove: async (...removal) => (await watched()).workspace.remove(...removal),
    },
    async endTurn() {
      const ended = turn;
      turn = undefined;
      await (await ended)?.end();
    },
    otherSessions: () => recentTurns({ ...place, exceptSession: log.id }),
  };
}
