import { randomUUID } from "node:crypto";
import { basename, dirname, join } from "node:path";
import { type JsonObject, stringAt, valueAt } from "../../shared/json.ts";
import { PERMISSION_MODES } from "../config/settings.ts";
import { readText, writePrivate } from "../system/files.ts";
import { option, requireProgram, startAgent } from "./agent-process.ts";
import type { Choices, Driver, Place, SessionMessage, Store, StoredSession, Turn } from "./driver.ts";
import { entries, fileStore, ifReadable, isJsonLines } from "./file-store.ts";
import { firstOf, parseRecord, readRecords, textOf } from "./records.ts";

const MODES = { manual: "manual", edits: "acceptEdits", auto: "auto", plan: "plan" };
const STREAMING = ["-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose"];

function flags({ session, model, permissionMode }: Choices, place: Place): string[] {
  const knownById = session?.path?.startsWith(join(claudeHome(place), "projects"));
  return [
    ...option("--resume", knownById ? session?.id : session?.path),
    ...option("--model", model),
    ...option("--permission-mode", permissionMode && MODES[permissionMode]),
    // Otherwise plan mode leaves it to auto mode's check whether a command that writes may run.
    ...option("--settings", permissionMode === "plan" ? '{"useAutoModeDuringPlan":false}' : undefined),
  ];
}

async function run(turn: Turn): Promise<string> {
  // With the snapshot on, a resumed session ignores new instructions.
  const instructions = turn.instructions
    ? ["--append-system-prompt", turn.instructions, "--system-prompt-snapshot", "off"]
    : [];
  const results: JsonObject[] = [];
  const args = [...STREAMING, ...flags(turn, turn), ...instructions];
  const agent = startAgent("claude", args, turn, (event) => {
    if (event.subtype === "init" && typeof event.session_id === "string") turn.onSession(event.session_id);
    if (event.type !== "result") return;
    results.push(event);
    // A steer that came too late for this turn is answered in another one before Claude Code exits.
    agent.endInput();
  });
  const say = (content: string) => agent.send({ type: "user", message: { role: "user", content } });
  say(turn.message);
  turn.onInbox(async (message) => {
    if (results.length === 0) say(message);
    return results.length === 0;
  });

  const { ok, failure } = await agent.exited;
  const failed = results.find((result) => result.is_error);
  if (failed) throw new Error(`claude failed: ${failed.result ?? failed.errors ?? failed.subtype}`);
  if (!ok || results.length === 0) throw failure;
  for (const denial of results.flatMap((result) => result.permission_denials ?? []))
    turn.notify("warning", `claude was denied ${stringAt(denial, "tool_name")}: see --permission-mode.`);
  return results.flatMap((result) => stringAt(result, "result") || []).join("\n\n");
}

/** `--fork-session` writes nothing until it is sent a message, so the records are copied under a new id. */
async function fork({ path = "" }: StoredSession): Promise<string> {
  const sessionId = randomUUID();
  const lines = Array.from(readRecords({ path }), (record) =>
    JSON.stringify("sessionId" in record ? { ...record, sessionId } : record),
  );
  writePrivate(join(dirname(path), `${sessionId}.jsonl`), `${lines.join("\n")}\n`);
  return sessionId;
}

export const claude: Driver = {
  capabilities: {
    steer: true,
    followUp: "queued",
    permissionModes: PERMISSION_MODES,
    instructionsOnResume: true,
  },
  store: claudeStore,
  run,
  attach: (choices, place) => [requireProgram("claude", place.env), ...flags(choices, place)],
  fork,
};

/** Claude Code cuts a longer folder name here and adds a hash. */
const MAX_KEY_LENGTH = 200;
/** Every session names its folder within its first few records. */
const MAX_RECORDS_BEFORE_FOLDER = 200;

function claudeHome({ env, userHome }: Place): string {
  return env.CLAUDE_CONFIG_DIR || join(userHome, ".claude");
}

function claudeStore(place: Place): Store {
  const home = claudeHome(place);
  return fileStore({
    agent: "claude",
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
