import { EventEmitter, on } from "node:events";
import { resolve } from "node:path";
import type { AgentEvent, Attachment } from "../shared/agent/events.ts";
import { UsageError } from "../shared/errors.ts";
import type { Env } from "./config/config.ts";
import { checkFlags } from "./config/flags.ts";
import { openSession } from "./session/open.ts";
import type { Frontend, RunResult, SessionFlags } from "./session/session.ts";

export type { AgentEvent, Attachment, StopReason, Substrate } from "../shared/agent/events.ts";
export { UsageError } from "../shared/errors.ts";
export type { PermissionMode } from "./config/settings.ts";
export type {
  AgentSession,
  Capabilities,
  Delivery,
  SendOptions,
  SendResult,
  SessionInfo,
  StartOptions,
} from "./other-agents/api.ts";
export {
  createSession,
  forkSession,
  listSessions,
  ProviderName,
  send,
  TurnError,
} from "./other-agents/api.ts";
export type { ApprovalAnswer, ApprovalRequest } from "./safety/approval.ts";
export type { RunResult };

/** The command's flags in camel case, and what a shell would otherwise supply. */
export interface RunOptions extends SessionFlags, Pick<Frontend, "approve"> {
  /** Default: the process's working folder. */
  cwd?: string;
  /** Default: the process's environment. */
  env?: Env;
  attachments?: Attachment[];
  /** A JSON Schema file that the result must fit. */
  outputSchema?: string;
  signal?: AbortSignal;
}

export type RunEvent = AgentEvent | ({ type: "result" } & RunResult);

/**
 * Runs one turn and yields the events of `--output-format stream-json`, the last of them `result`.
 * Leaving the loop early stops the turn. Only a wrong option or a session that cannot be opened throws.
 *
 * ```ts
 * for await (const event of run("fix the failing test", { permissionMode: "edits" })) {
 *   if (event.type === "result") console.log(event.result);
 * }
 * ```
 */
export async function* run(prompt: string, options: RunOptions = {}): AsyncGenerator<RunEvent, void> {
  const {
    cwd = ".",
    env = process.env,
    attachments,
    signal,
    resume,
    persist,
    instructions,
    approve,
    outputSchema,
    ...flags
  } = options;
  if (!prompt?.trim()) throw new UsageError("The prompt is empty.");
  const format =
    outputSchema === undefined
      ? undefined
      : (await import("./session/output-schema.ts")).readOutputSchema(resolve(cwd, outputSchema));
  const emitter = new EventEmitter();
  const events = on(emitter, "event");
  const onEvent = (event: RunEvent) => void emitter.emit("event", event);

  const request = { cwd: resolve(cwd), env, flags: { ...checkFlags(flags), resume, persist, instructions } };
  const session = await openSession(request, { onEvent, approve });
  const left = new AbortController();
  const turn = session
    .run(prompt, { attachments, format, signal: AbortSignal.any([left.signal, signal ?? left.signal]) })
    .then(
      (result) => onEvent({ type: "result", ...result }),
      (error) => emitter.listenerCount("error") && emitter.emit("error", error),
    );
  try {
    for await (const [event] of events as AsyncIterable<[RunEvent]>) {
      yield event;
      if (event.type === "result") return;
    }
  } finally {
    left.abort();
    await turn;
    await session.close();
  }
}
