import { basename, join } from "node:path";
import type { JsonObject } from "../../../shared/json.ts";
import { stringAt } from "../../../shared/json.ts";
import { readText } from "../../system/files.ts";
import { sha256 } from "../../system/sha256.ts";
import type { Place, SessionMessage, Store } from "../driver.ts";
import { entries, fileStore } from "../file-store.ts";
import { parseRecord, textOf } from "../records.ts";

/** Within a session's folder. */
const CONVERSATION = join("agents", "main", "wire.jsonl");

export function kimiStore({ env, userHome }: Place): Store {
  const root = join(env.KIMI_CODE_HOME || join(userHome, ".kimi-code"), "sessions");
  const store = fileStore({
    provider: "kimi",
    paths(cwd) {
      const posixCwd = process.platform === "win32" ? cwd?.replaceAll("\\", "/") : cwd;
      const ending = posixCwd ? sha256(posixCwd).slice(0, 12) : "";
      return entries(root, (name) => name.startsWith("wd_") && name.endsWith(ending))
        .flatMap((project) => entries(project))
        .map((session) => join(session, CONVERSATION));
    },
    identify(path) {
      const state = parseRecord(readText(join(path, "..", "..", "..", "state.json")) ?? "");
      return { id: stringAt(state, "id"), cwd: stringAt(state, "cwd") };
    },
    message,
  });
  return {
    ...store,
    at(path) {
      if (path.endsWith(CONVERSATION)) return store.at(path);
      return store.at(join(path, basename(path) === "state.json" ? ".." : ".", CONVERSATION));
    },
  };
}

function message({ type, input, event }: JsonObject): SessionMessage | undefined {
  if (type === "turn.prompt") return { role: "user", text: textOf(input) };
  if (type !== "context.append_loop_event" || stringAt(event, "part", "type") !== "text") return undefined;
  return { role: "assistant", text: stringAt(event, "part", "text") ?? "" };
}
