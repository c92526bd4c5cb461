import { basename, join } from "node:path";
import type { JsonObject } from "../../../shared/json.ts";
import { stringAt, valueAt } from "../../../shared/json.ts";
import { readText } from "../../system/files.ts";
import type { Place, SessionMessage, Store } from "../driver.ts";
import { entries, fileStore, ifReadable, isJsonLines } from "../file-store.ts";
import { firstOf, parseRecord, readRecords, textOf } from "../records.ts";

/** Claude Code cuts a longer folder name here and adds a hash. */
const MAX_KEY_LENGTH = 200;
/** Every session names its folder within its first few records. */
const MAX_RECORDS_BEFORE_FOLDER = 200;

export function claudeHome({ env, userHome }: Place): string {
  return env.CLAUDE_CONFIG_DIR || join(userHome, ".claude");
}

export function claudeStore(place: Place): Store {
  const home = claudeHome(place);
  return fileStore({
    provider: "claude",
    paths(cwd = "") {
      const key = cwd.replace(/[^a-zA-Z0-9]/g, "-");
      const whole = key && key.length <= MAX_KEY_LENGTH;
      const matches = (name: string) =>
        whole ? name === key : name.startsWith(key.slice(0, MAX_KEY_LENGTH));
      return entries(join(home, "projects"), matches).flatMap((folder) => entries(folder, isJsonLines));
    },
    identify(path) {
      let seen = 0;
      return firstOf(readRecords({ path }), (record) => {
        if (record.isSidechain || ++seen > MAX_RECORDS_BEFORE_FOLDER) return {};
        const cwd = stringAt(record, "cwd");
        // A session is resumed by the name of its file, whatever id its older records carry.
        return cwd && record.sessionId ? { id: basename(path, ".jsonl"), cwd } : undefined;
      });
    },
    message,
    runningIds: () =>
      entries(join(home, "sessions"), (name) => name.endsWith(".json")).flatMap((path) => {
        const { pid, sessionId } = parseRecord(ifReadable(() => readText(path)) ?? "") ?? {};
        // The file outlives a killed process.
        const alive = typeof pid === "number" && pid > 0 && ifReadable(() => process.kill(pid, 0));
        return alive && typeof sessionId === "string" ? sessionId : [];
      }),
  });
}

function message(record: JsonObject): SessionMessage | undefined {
  const { type, isSidechain, isMeta } = record;
  if (isSidechain || isMeta) return undefined;
  if (type === "user" || type === "assistant")
    return { role: type, text: textOf(valueAt(record, "message", "content")) };
  if (valueAt(record, "attachment", "type") !== "queued_command") return undefined;
  return { role: "user", text: textOf(valueAt(record, "attachment", "prompt")) };
}
