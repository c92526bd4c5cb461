// The Agent Client Protocol's methods. Each conversation is an `EditorSession`.
import { Console } from "node:console";
import { isAbsolute } from "node:path";
import { Readable, Writable } from "node:stream";
import * as acp from "@agentclientprotocol/sdk";
import { version } from "../../../package.json";
import { messageOf, UsageError } from "../../../shared/errors.ts";
import { isSessionId } from "../../../shared/history/session-id.ts";
import type { JsonObject } from "../../../shared/json.ts";
import { ModelError, withAdvice } from "../../../shared/models/model.ts";
import { redact } from "../../../shared/secrets.ts";
import { oneLine } from "../../../shared/terminal-text.ts";
import { resolvePaths } from "../../config/paths.ts";
import { listSessions } from "../../history/sessions.ts";
import { NoRoute } from "../../session/routing.ts";
import type { SessionFlags } from "../../session/session.ts";
import type { Terminal } from "../terminal.ts";
import { EditorSession } from "./editor-session.ts";

const PAGE = 100;

const CAPABILITIES: acp.AgentCapabilities = {
  loadSession: true,
  promptCapabilities: { image: true, embeddedContext: true },
  mcpCapabilities: { http: true, sse: true },
  sessionCapabilities: { list: {}, resume: {}, close: {} },
};

const LOGIN: acp.AuthMethod = {
  type: "terminal",
  id: "login",
  name: "Choose a model",
  description: "A small local model, your own key, or a polycode proxy",
  args: ["--login"],
};

type Launch = Pick<Terminal, "env" | "cwd" | "onTurnDone">;

/** Speaks the protocol on stdin and stdout, until the editor leaves or a signal comes. */
export async function serveEditor(flags: SessionFlags, terminal: Terminal): Promise<void> {
  const { stdin, stdout, stderr } = terminal;
  // A library's stray log line would break the stream.
  globalThis.console = new Console(stderr);
  const { app, closeSessions } = createAgent(flags, terminal);
  const input = Readable.toWeb(stdin) as ReadableStream<Uint8Array>;
  const connection = app.connect(acp.ndJsonStream(Writable.toWeb(stdout), input));
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(signal, () => connection.close());
  await connection.closed;
  await closeSessions();
  stdin.destroy();
}

export function createAgent(flags: SessionFlags, launch: Launch) {
  const sessions = new Map<string, EditorSession>();
  let abilities: acp.ClientCapabilities = {};

  function sessionOf({ sessionId }: { sessionId: string }): EditorSession {
    const session = sessions.get(sessionId);
    if (!session) throw acp.RequestError.sessionNotFound(sessionId);
    return session;
  }

  async function close(sessionId: string): Promise<void> {
    const session = sessions.get(sessionId);
    sessions.delete(sessionId);
    await session?.close();
  }

  async function open(
    client: acp.AgentContext,
    { cwd, mcpServers = [] }: Pick<acp.ResumeSessionRequest, "cwd" | "mcpServers">,
    resume?: string,
  ): Promise<EditorSession> {
    if (!isAbsolute(cwd)) throw new UsageError("The session's folder must be an absolute path.");
    if (resume !== undefined && !isSessionId(resume)) throw acp.RequestError.sessionNotFound(resume);
    if (resume) await close(resume);
    const request = { cwd, env: launch.env, flags: { ...flags, resume }, mcpServers: serversOf(mcpServers) };
    const session = await EditorSession.open(request, { client, abilities }, launch.onTurnDone);
    sessions.set(session.id, session);
    return session;
  }

  function list({ cwd, cursor }: acp.ListSessionsRequest): acp.ListSessionsResponse {
    const place = resolvePaths({ env: launch.env, cwd: cwd ?? launch.cwd });
    const all = listSessions(cwd ? place : { home: place.home });
    const start = cursor ? all.findIndex(({ id }) => id === cursor) : 0;
    if (start < 0) throw new UsageError("That cursor is not from this list.");
    const page = all.slice(start, start + PAGE).map(({ id, folder, firstPrompt, updated }) => ({
      sessionId: id,
      cwd: cwd ?? folder,
      title: oneLine(firstPrompt),
      updatedAt: updated,
    }));
    return { sessions: page, nextCursor: all[start + PAGE]?.id };
  }

  const app = acp.agent({ name: "polycode" });

  /** Left to itself, the SDK would report every failure as "Internal error". */
  function on<Method extends acp.AgentRequestMethod>(
    method: Method,
    handle: (
      params: acp.AgentRequestParamsByMethod[Method],
      request: { client: acp.AgentContext; signal: AbortSignal },
    ) => acp.MaybePromise<acp.AgentRequestResponsesByMethod[Method]>,
  ): void {
    const handler: acp.AgentRequestHandler<acp.AgentRequestParamsByMethod[Method], unknown> = async (
      request,
    ) => {
      try {
        return await handle(request.params, request);
      } catch (error) {
        throw protocolError(error);
      }
    };
    app.onRequest(method, handler as acp.AgentRequestHandlersByMethod[Method]);
  }

  on("initialize", ({ clientCapabilities = {} }) => {
    abilities = clientCapabilities;
    return {
      protocolVersion: acp.PROTOCOL_VERSION,
      agentInfo: { name: "polycode", version },
      agentCapabilities: CAPABILITIES,
      authMethods: abilities.auth?.terminal ? [LOGIN] : [],
    };
  });
  on("session/new", async (params, { client }) => {
    const session = await open(client, params);
    return { sessionId: session.id, ...(await session.introduce()) };
  });
  on("session/load", async (params, { client }) => {
    const session = await open(client, params, params.sessionId);
    session.replay();
    return session.introduce();
  });
  on("session/resume", async (params, { client }) =>
    (await open(client, params, params.sessionId)).introduce(),
  );
  on("session/list", list);
  on("session/close", (params) => close(sessionOf(params).id).then(() => ({})));
  on("session/prompt", async (params, { signal }) => ({
    stopReason: await sessionOf(params).prompt(params.prompt, signal),
  }));
  on("session/set_mode", (params) =>
    sessionOf(params)
      .choose("mode", params.modeId)
      .then(() => ({})),
  );
  on("session/set_config_option", async (params) => ({
    configOptions: await sessionOf(params).choose(params.configId, String(params.value)),
  }));
  app.onNotification("session/cancel", ({ params }) => sessions.get(params.sessionId)?.cancel());

  return { app, closeSessions: () => Promise.all([...sessions.keys()].map(close)) };
}

/** The editor's MCP servers, as `settings.json` would list them. */
function serversOf(servers: acp.McpServer[]): JsonObject {
  const byName = (pairs: acp.EnvVariable[]) =>
    Object.fromEntries(pairs.map(({ name, value }) => [name, value]));
  const entries = servers.map((server) => [
    server.name,
    "url" in server
      ? { transport: server.type, url: server.url, headers: byName(server.headers) }
      : { command: server.command, args: server.args, env: byName(server.env) },
  ]);
  return Object.fromEntries(entries);
}

function protocolError(error: unknown): acp.RequestError {
  if (error instanceof acp.RequestError) return error;
  const message = redact(error instanceof ModelError ? withAdvice(error) : messageOf(error));
  if (error instanceof NoRoute) return acp.RequestError.authRequired(undefined, message);
  const { code } =
    error instanceof UsageError ? acp.RequestError.invalidParams() : acp.RequestError.internalError();
  return new acp.RequestError(code, message);
}
