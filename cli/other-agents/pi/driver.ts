import type { Json, JsonObject } from "../../../shared/json.ts";
import { stringAt, valueAt } from "../../../shared/json.ts";
import { type AgentProcess, option, requireProgram, startAgent } from "../agent-process.ts";
import type { Choices, Driver, Launch, StoredSession, Turn } from "../driver.ts";
import { textOf } from "../records.ts";
import { piStore } from "./store.ts";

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
