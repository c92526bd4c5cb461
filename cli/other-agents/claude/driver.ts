import { randomUUID } from "node:crypto";
import { dirname, join } from "node:path";
import type { JsonObject } from "../../../shared/json.ts";
import { stringAt } from "../../../shared/json.ts";
import { PERMISSION_MODES } from "../../config/config.ts";
import { writePrivate } from "../../system/files.ts";
import { option, requireProgram, startAgent } from "../agent-process.ts";
import type { Choices, Driver, Place, StoredSession, Turn } from "../driver.ts";
import { readRecords } from "../records.ts";
import { claudeHome, claudeStore } from "./store.ts";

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
