import type { AgentEvent, TurnResult } from "../../shared/agent/events.ts";
import { type Config, PERMISSION_MODES } from "../config/config.ts";
import { loadConfig } from "../config/load.ts";
import { forkSession, listSessions, readSession, sessionWriter } from "../history/sessions.ts";
import { option } from "./agent-process.ts";
import type { Driver, Place, SessionMessage, Store, StoredSession, Turn } from "./driver.ts";

/** Opens one of polycode's own sessions. It is handed in, so that drivers do not depend on the agent. */
export type OpenSession = (options: {
  config: Config;
  resume?: string;
  instructions?: string;
  onEvent(event: AgentEvent): void;
}) => Promise<{
  id: string;
  run(prompt: string, options: { signal: AbortSignal }): Promise<TurnResult>;
  steer(text: string): boolean;
  close(): Promise<void>;
}>;

async function run(turn: Turn, openSession: OpenSession): Promise<string> {
  const { env, cwd, model, permissionMode, instructions, notify, signal } = turn;
  const session = await openSession({
    config: await loadConfig({ env, cwd, flags: { model, permissionMode }, notify }),
    resume: turn.session?.id,
    instructions,
    onEvent(event) {
      turn.onLine?.(JSON.stringify(event));
      if (event.type === "notice") notify(event.level, event.text);
      if (event.type === "prompt" && !event.steering) turn.onInbox(async (message) => session.steer(message));
    },
  });
  try {
    turn.onSession(session.id);
    const { result, is_error } = await session.run(turn.message, { signal });
    signal.throwIfAborted();
    if (is_error) throw new Error(result);
    return result;
  } finally {
    await session.close();
  }
}

export function polycode(openSession: OpenSession): Driver {
  return {
    capabilities: {
      steer: true,
      followUp: "queued",
      permissionModes: PERMISSION_MODES,
      instructionsOnResume: true,
    },
    store: polycodeStore,
    run: (turn) => run(turn, openSession),
    attach: ({ session, model, permissionMode }) => [
      ...process.argv.slice(0, 2),
      ...option("--resume", session?.id),
      ...option("--model", model),
      ...option("--permission-mode", permissionMode),
    ],
    fork: async ({ id }, place) => forkSession(place, id),
  };
}

function polycodeStore({ home }: Place): Store {
  const summaries = new Map(listSessions({ home }).map((summary) => [summary.id, summary]));
  const sessions = Array.from(
    summaries.values(),
    ({ id, folder, updated }): StoredSession => ({
      agent: "polycode",
      id,
      cwd: folder,
      updatedAt: Date.parse(updated),
    }),
  );
  const conversation = (id: string) =>
    readSession(home, id).events.flatMap((event): SessionMessage[] => {
      if (event.type === "prompt") return [{ role: "user", text: event.text }];
      return event.type === "message" && event.text ? [{ role: "assistant", text: event.text }] : [];
    });

  return {
    list: (cwd) => sessions.filter((session) => session.cwd === cwd),
    find: (id) => sessions.find((session) => session.id === id),
    // All sessions share one log.
    at: () => undefined,
    firstMessage({ id }) {
      const text = summaries.get(id)?.firstPrompt;
      return text ? { role: "user", text } : conversation(id)[0];
    },
    newestFirst: ({ id }) => conversation(id).reverse(),
    runningIds: () => [...summaries.keys()].filter((id) => sessionWriter(home, id) !== undefined),
  };
}
