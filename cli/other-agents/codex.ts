import { statSync } from "node:fs";
import { basename, join } from "node:path";
import { type Json, type JsonObject, stringAt, valueAt } from "../../shared/json.ts";
import type { PermissionMode } from "../config/settings.ts";
import { readText } from "../system/files.ts";
import { type AgentProcess, option, requireProgram, startAgent } from "./agent-process.ts";
import type { Driver, Launch, Place, SessionMessage, Store, Turn } from "./driver.ts";
import { entries, fileStore, ifReadable, isJsonLines } from "./file-store.ts";
import { readRecords, type Span, textOf } from "./records.ts";

/** There is no `edits`: a sandbox that lets Codex edit lets its commands write too. */
const MODES: Partial<Record<PermissionMode, { sandbox: string; approvalPolicy: string }>> = {
  manual: { sandbox: "read-only", approvalPolicy: "on-request" },
  auto: { sandbox: "workspace-write", approvalPolicy: "never" },
  plan: { sandbox: "read-only", approvalPolicy: "never" },
};
const APPROVALS = ["item/commandExecution/requestApproval", "item/fileChange/requestApproval"];

async function call(server: AgentProcess, method: string, params: JsonObject): Promise<Json | undefined> {
  const reply = await server.request({ method, params });
  if (!reply) throw (await server.exited).failure;
  if (reply.error) throw new Error(`codex failed: ${stringAt(reply, "error", "message")}`);
  return reply.result;
}

async function withServer<Result>(
  launch: Launch,
  use: (server: AgentProcess) => Promise<Result>,
  onEvent?: (event: JsonObject, server: AgentProcess) => void,
): Promise<Result> {
  const server = startAgent("codex", ["app-server"], launch, (event) => onEvent?.(event, server));
  try {
    await call(server, "initialize", { clientInfo: { name: "polycode", version: "1" } });
    server.send({ method: "initialized" });
    return await use(server);
  } finally {
    server.endInput();
    await server.exited;
  }
}

async function openThread(server: AgentProcess, method: string, params: JsonObject): Promise<string> {
  const id = stringAt(await call(server, method, params), "thread", "id");
  if (!id) throw new Error("codex did not name its session.");
  return id;
}

function run(turn: Turn): Promise<string> {
  const { session, cwd, model = null, permissionMode, instructions = null } = turn;
  const input = (text: string) => [{ type: "text", text }];
  const answers: string[] = [];
  let threadId = "";
  let ending: Json | undefined;

  function onEvent({ id, method, params }: JsonObject, server: AgentProcess): void {
    if (id !== undefined && typeof method === "string") {
      // Nobody is there to ask.
      turn.notify("warning", `codex was denied ${method}: see --permission-mode.`);
      const refusal = { error: { code: -32601, message: "There is nobody to ask." } };
      server.send({ id, ...(APPROVALS.includes(method) ? { result: { decision: "decline" } } : refusal) });
    }
    // Sub-agents report on the same stream.
    if (valueAt(params, "threadId") !== threadId) return;
    if (method === "turn/started") {
      const expectedTurnId = stringAt(params, "turn", "id") ?? "";
      turn.onInbox(async (message) => {
        if (ending) return false;
        const steer = { method: "turn/steer", params: { threadId, expectedTurnId, input: input(message) } };
        return !(await server.request(steer))?.error;
      });
    } else if (method === "item/completed" && valueAt(params, "item", "type") === "agentMessage") {
      if (valueAt(params, "item", "phase") !== "commentary")
        answers.push(stringAt(params, "item", "text") ?? "");
    } else if (method === "turn/completed") {
      ending = valueAt(params, "turn");
      server.endInput();
    }
  }

  async function converse(server: AgentProcess): Promise<string> {
    const mode = permissionMode && { ...MODES[permissionMode], approvalsReviewer: "user" };
    const settings = { cwd, model, ...mode };
    threadId = session
      ? await openThread(server, "thread/resume", { ...settings, threadId: session.id, excludeTurns: true })
      : await openThread(server, "thread/start", { ...settings, developerInstructions: instructions });
    turn.onSession(threadId);
    await call(server, "turn/start", { threadId, input: input(turn.message) });
    const { failure } = await server.exited;
    if (!ending) throw failure;
    const status = stringAt(ending, "status");
    if (status !== "completed")
      throw new Error(`codex failed: ${stringAt(ending, "error", "message") ?? status}`);
    return answers.join("\n\n");
  }

  return withServer(turn, converse, onEvent);
}

export const codex: Driver = {
  capabilities: {
    steer: true,
    followUp: "queued",
    permissionModes: ["manual", "auto", "plan"],
    instructionsOnResume: false,
  },
  store: codexStore,
  run,
  attach({ session, model, permissionMode }, { env }) {
    const mode = permissionMode && MODES[permissionMode];
    return [
      requireProgram("codex", env),
      ...option("resume", session?.id),
      // The daemon would outlive the terminal and keep the session locked.
      "--no-daemon",
      ...option("--model", model),
      ...option("--sandbox", mode?.sandbox),
      ...option("--ask-for-approval", mode?.approvalPolicy),
      ...option("--config", mode && 'approvals_reviewer="user"'),
    ];
  },
  fork: ({ id }, launch) =>
    withServer(launch, (server) => openThread(server, "thread/fork", { threadId: id, excludeTurns: true })),
};

function codexStore({ env, userHome }: Place): Store {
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
    agent: "codex",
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
