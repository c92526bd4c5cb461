import { listSessions, readSession, sessionWriter } from "../../history/sessions.ts";
import type { Place, SessionMessage, Store, StoredSession } from "../driver.ts";

export function polycodeStore({ home }: Place): Store {
  const summaries = new Map(listSessions({ home }).map((summary) => [summary.id, summary]));
  const sessions = Array.from(
    summaries.values(),
    ({ id, folder, updated }): StoredSession => ({
      provider: "polycode",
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
