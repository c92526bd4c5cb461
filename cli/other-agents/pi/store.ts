import { join } from "node:path";
import type { Json, JsonObject } from "../../../shared/json.ts";
import { stringAt, valueAt } from "../../../shared/json.ts";
import type { Place, Store } from "../driver.ts";
import { entries, fileStore, isJsonLines } from "../file-store.ts";
import { readRecords, textOf } from "../records.ts";

export function piStore({ env, userHome }: Place): Store {
  const root = join(env.PI_CODING_AGENT_DIR || join(userHome, ".pi", "agent"), "sessions");
  return fileStore({
    provider: "pi",
    paths(cwd) {
      if (env.PI_CODING_AGENT_SESSION_DIR) return entries(env.PI_CODING_AGENT_SESSION_DIR, isJsonLines);
      const key = cwd && `--${cwd.replace(/^[/\\]/, "").replace(/[/\\:]/g, "-")}--`;
      return (key ? [join(root, key)] : entries(root)).flatMap((folder) => entries(folder, isJsonLines));
    },
    identify(path) {
      const [header] = readRecords({ path });
      return header?.type === "session" ? { id: stringAt(header, "id"), cwd: stringAt(header, "cwd") } : {};
    },
    records: (path, backwards) => (backwards ? currentBranch(path) : readRecords({ path })),
    message({ type, message }) {
      const role = type === "message" && valueAt(message, "role");
      if (role !== "user" && role !== "assistant") return undefined;
      return { role, text: textOf(valueAt(message, "content")) };
    },
  });
}

/** Entries form a tree, and the conversation is the way from the newest one back to the root. */
function* currentBranch(path: string): Generator<JsonObject> {
  let wanted: Json | undefined;
  let passed: JsonObject[] = [];
  for (const entry of readRecords({ path }, true)) {
    if (wanted === undefined || entry.id === wanted) {
      wanted = entry.parentId;
      passed = [];
      yield entry;
    } else passed.push(entry);
  }
  // A corrupt line broke the chain. What came before it is still worth showing.
  if (wanted) yield* passed;
}
