import { join } from "node:path";
import { type Json, type JsonObject, stringAt, valueAt } from "../../shared/json.ts";
import { type AgentProcess, option, requireProgram, startAgent } from "./agent-process.ts";
import type { Choices, Driver, Launch, Place, Store, StoredSession, Turn } from "./driver.ts";
import { entries, fileStore, isJsonLines } from "./file-store.ts";
import { readRecords, textOf } from "./records.ts";

const RPC = ["--mode", "rpc"];
/** The questions of an extension that Pi waits on. */
const DIALOGS: unknown[] = ["select", "confirm", "input", "editor"];

function flags({ session, model, permissionMode }: Choices): string[] {
  return [
    ...option("--session", session?.path),
    ...option("--model", model),
    ...option("--tools", permissionMode === "plan" ? "read,grep,find,ls" : undefined),
  ];
}

async function call(agent: AgentProcess, command: JsonObject): Promise<Json | undefined> {
  const reply = await agent.request(command);
  if (reply?.success) return reply.data;
  agent.endInput();
  const { failure } = await agent.exited;
  throw reply ? new Error(`pi failed: ${reply.error}`) : failure;
}

async function sessionId(agent: AgentProcess): Promise<string> {
  return stringAt(await call(agent, { type: "get_state" }), "sessionId") ?? "";
}

async function run(turn: Turn): Promise<string> {
  const answers: string[] = [];
  let error: string | undefined;
  let settled = false;
  /** What Pi's queues hold. They end with the process, so whatever is left there was not delivered. */
  let queued: Json[] = [];

  function settle(): void {
    settled = true;
    agent.endInput();
  }

  const args = [...RPC, ...flags(turn), ...option("--append-system-prompt", turn.instructions)];
  const agent = startAgent("pi", args, turn, (event) => {
    const { type, message, id = null } = event;
    if (type === "agent_settled") settle();
    if (type === "queue_update") queued = [event.steering ?? [], event.followUp ?? []].flat();
    if (type === "extension_ui_request" && DIALOGS.includes(event.method))
      agent.send({ type: "extension_ui_response", id, cancelled: true });
    if (type !== "message_end" || valueAt(message, "role") !== "assistant") return;
    // Pi exits 0 after an error, and a retry that succeeds clears it.
    const stop = stringAt(message, "stopReason");
    error = stop === "error" || stop === "aborted" ? (stringAt(message, "errorMessage") ?? stop) : undefined;
    if (!error && stop !== "toolUse") answers.push(textOf(valueAt(message, "content")));
  });

  turn.onSession(await sessionId(agent));
  const accepted = await call(agent, { type: "prompt", message: turn.message });
  // An extension's command starts no run.
  if (valueAt(accepted, "disposition") === "handled") settle();
  turn.onInbox(async (message, delivery) => {
    if (settled) return false;
    const reply = await agent.request({ type: delivery === "steer" ? "steer" : "follow_up", message });
    await agent.exited.catch(() => {});
    return reply?.success === true && !queued.includes(message);
  });

  const { failure } = await agent.exited;
  if (error) throw new Error(`pi failed: ${error}`);
  if (!settled) throw failure;
  return answers.join("\n\n");
}

async function fork({ path = "" }: StoredSession, launch: Launch): Promise<string> {
  const agent = startAgent("pi", [...RPC, "--fork", path], launch);
  const id = await sessionId(agent);
  agent.endInput();
  await agent.exited;
  return id;
}

export const pi: Driver = {
  // Pi never asks, so all that can be chosen is which tools it has.
  capabilities: {
    steer: true,
    followUp: "native",
    permissionModes: ["auto", "plan"],
    instructionsOnResume: true,
  },
  store: piStore,
  run,
  attach: (choices, { env }) => [requireProgram("pi", env), ...flags(choices)],
  fork,
};

function piStore({ env, userHome }: Place): Store {
  const root = join(env.PI_CODING_AGENT_DIR || join(userHome, ".pi", "agent"), "sessions");
  return fileStore({
    agent: "pi",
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
