import * as acp from "@agentclientprotocol/sdk";
import { onTestFinished } from "vitest";
import { createAgent } from "../../cli/frontends/acp/agent.ts";

/**
 * The SDK's client, joined to the agent in this process. With `buffers` it offers file methods, and never saves.
 * `answers` are the options that its user picks, in turn: an id, or a function that gives one.
 */
export async function editor(
  { cwd, env },
  { abilities = {}, buffers = undefined, answers = [], flags = {} } = {},
) {
  const updates = [];
  const asked = [];
  const { app, closeSessions } = createAgent(flags, { cwd, env, onTurnDone() {} });
  const connection = acp
    .client({ name: "test" })
    .onNotification("session/update", ({ params }) => void updates.push(params.update))
    .onRequest("session/request_permission", async ({ params }) => {
      asked.push(params);
      const answer = answers.shift();
      return {
        outcome: { outcome: "selected", optionId: typeof answer === "function" ? await answer() : answer },
      };
    })
    .onRequest("fs/read_text_file", ({ params: { path } }) => {
      if (!(path in buffers)) throw acp.RequestError.resourceNotFound(path);
      return { content: buffers[path] };
    })
    .onRequest("fs/write_text_file", ({ params: { path, content } }) => {
      buffers[path] = content;
      return {};
    })
    .connect(app);
  onTestFinished(async () => {
    await closeSessions();
    connection.close();
  });

  const request = (method, params): Promise<Record<string, never>> =>
    connection.agent.request(method, params);
  const fs = { readTextFile: Boolean(buffers), writeTextFile: Boolean(buffers) };
  const hello = await request("initialize", { protocolVersion: 1, clientCapabilities: { fs, ...abilities } });
  const ofKind = (kind) => updates.filter(({ sessionUpdate }) => sessionUpdate === kind);

  async function open(params = {}, method = "session/new") {
    const opened = { ...params, ...(await request(method, { cwd, mcpServers: [], ...params })) };
    const { sessionId } = opened;
    const blockOf = (part) => (typeof part === "string" ? { type: "text", text: part } : part);
    return {
      ...opened,
      send: (method, params = {}) => request(method, { sessionId, ...params }),
      prompt: async (...parts) =>
        (await request("session/prompt", { sessionId, prompt: parts.map(blockOf) })).stopReason,
      cancel: () => connection.agent.notify("session/cancel", { sessionId }),
    };
  }

  return {
    hello,
    request,
    open,
    asked,
    ofKind,
    said: (kind = "agent_message_chunk") =>
      ofKind(kind)
        .map(({ content }) => content.text)
        .join(""),
    /** Each tool call as it stands after its updates. */
    calls: () =>
      ofKind("tool_call").map((call) =>
        Object.assign({}, ...updates.filter(({ toolCallId }) => toolCallId === call.toolCallId)),
      ),
  };
}
