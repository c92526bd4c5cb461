import { randomUUID } from "node:crypto";
import type { RecordedEvent, TurnDigest } from "../../shared/agent/events.ts";
import type { Guard, GuardedCall } from "../../shared/agent/tool.ts";
import { messageOf } from "../../shared/errors.ts";
import type { Workspace } from "../../shared/files/workspace.ts";
import type { Witnessed } from "../../shared/models/model.ts";
import { pinKey } from "../config/witnesses.ts";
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
  /** Asks for one receipt a turn, when the session is stored. */
  witnessed?: Witnessed;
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
  let head: string | undefined;
  let wantsReceipt = false;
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
        head = id;
        if (event.type === "prompt" && !event.steering) {
          heading = { ...heading, id, prompt: event.text };
          wantsReceipt = true;
        }
        return id;
      },
    },
    witnessed: {
      head: () => (wantsReceipt ? head : undefined),
      keep(proxy, receipt) {
        wantsReceipt = false;
        try {
          log.append({ type: "receipt", proxy, receipt });
          pinKey(parts.config.configHome, proxy, receipt);
        } catch (error) {
          parts.notify("warning", `The proxy's receipt or its key could not be saved. ${messageOf(error)}`);
        }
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
