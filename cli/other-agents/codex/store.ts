import { statSync } from "node:fs";
import { basename, join } from "node:path";
import type { Json, JsonObject } from "../../../shared/json.ts";
import { stringAt, valueAt } from "../../../shared/json.ts";
import { readText } from "../../system/files.ts";
import type { Place, SessionMessage, Store } from "../driver.ts";
import { entries, fileStore, ifReadable, isJsonLines } from "../file-store.ts";
import { readRecords, type Span, textOf } from "../records.ts";

export function codexStore({ env, userHome }: Place): Store {
  const home = env.CODEX_HOME || join(userHome, ".codex");
  const rolloutsIn = (root: string) =>
    entries(join(home, root))
      .flatMap((year) => entries(year))
      .flatMap((month) => entries(month))
      .flatMap((day) => entries(day, isJsonLines));
  let everyRollout: string[] | undefined;

  /** A fork's file holds only what was said since, and points to the part of its parent that came before. */
  function lineage(path: string): Span[] {
    const spans: Span[] = [];
    for (let span: Span | undefined = { path }; span; ) {
      spans.push(span);
      const base = valueAt(header(span.path), "history_base");
      const end = valueAt(base, "end_byte_offset");
      if (typeof end !== "number") break;
      everyRollout ??= [...rolloutsIn("sessions"), ...entries(join(home, "archived_sessions"))];
      const ending = `${stringAt(base, "thread_id")}.jsonl`;
      const parent = everyRollout.find((candidate) => candidate.endsWith(ending));
      span = parent && !spans.some((seen) => seen.path === parent) ? { path: parent, end } : undefined;
    }
    return spans;
  }

  return fileStore({
    provider: "codex",
    paths: () => rolloutsIn("sessions"),
    identify(path) {
      const meta = header(path);
      return { id: stringAt(meta, "id"), cwd: stringAt(meta, "cwd") };
    },
    *records(path, backwards) {
      const spans = lineage(path);
      for (const span of backwards ? spans : spans.reverse()) yield* readRecords(span, backwards);
    },
    message,
    runningIds: () =>
      entries(join(home, "thread-writer-locks"), (name) => !name.startsWith("."))
        .filter(isLocked)
        .map((path) => basename(path, ".lock")),
  });
}

function header(path: string): Json | undefined {
  const [first] = readRecords({ path });
  return first?.type === "session_meta" ? first.payload : undefined;
}

/** A lock's file outlives a killed Codex. Linux lists the locks that are really held; elsewhere the file must do. */
function isLocked(path: string): boolean {
  const locks = ifReadable(() => readText("/proc/locks"));
  return locks === undefined || locks.includes(`:${ifReadable(() => statSync(path).ino)} `);
}

function message({ type, payload }: JsonObject): SessionMessage | undefined {
  if (type !== "event_msg") return undefined;
  // Older versions wrote `user_message` and `agent_message` events in place of items.
  const kind = stringAt(payload, "item", "type") ?? stringAt(payload, "type");
  const text = textOf(valueAt(payload, "item", "content") ?? valueAt(payload, "message"));
  if (kind === "UserMessage" || kind === "user_message") return { role: "user", text };
  return kind === "AgentMessage" || kind === "agent_message" ? { role: "assistant", text } : undefined;
}
