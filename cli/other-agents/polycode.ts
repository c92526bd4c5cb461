import { PERMISSION_MODES } from "../config/settings.ts";
import { forkSession, listSessions, readSession, sessionWriter } from "../history/sessions.ts";
import { openSession } from "../session/open.ts";
import { ownCommand } from "../system/runtime.ts";
import { option } from "./agent-process.ts";
import type { Driver, Place, SessionMessage, Store, StoredSession, Turn } from "./driver.ts";

async function run(turn: Turn): Promise<string> {
  const { env, cwd, model, permissionMode, instructions, notify, signal } = turn;
  const flags = { model, permissionMode, instructions, resume: turn.session?.id };
  const session = await openSession(
    { cwd, env, flags },
    {
      onEvent(event) {
        turn.onLine?.(JSON.stringify(event));
        if (event.type === "notice") notify(event.level, event.text);
        if (event.type === "prompt" && !event.steering)
          turn.onInbox(async (message) => session.steer(message));
      },
    },
  );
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

export const polycode: Driver = {
  capabilities: {
    steer: true,
    followUp: "queued",
    permissionModes: PERMISSION_MODES,
    instructionsOnResume: true,
  },
  store: polycodeStore,
  run,
  attach: ({ session, model, permissionMode }) => [
    ...ownCommand(),
    ...option("--resume", session?.id),
    ...option("--model", model),
    ...option("--permission-mode", permissionMode),
  ],
  fork: async ({ id }, place) => forkSession(place, id),
};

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
