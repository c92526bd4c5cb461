// A model that answers in each agent's wire format, and the configuration that points each agent at it.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";

/** Text, a call of the agent's shell tool or of a tool by name, or a refusal with status 400. */
export type MockReply =
  string | { shell: string; escalate?: true } | { tool: string; input: object } | { error: string };

function messagesEvents(reply, { model }) {
  const usage = { input_tokens: 1, output_tokens: 1 };
  const [content_block, delta, stop_reason] =
    typeof reply === "object"
      ? [
          { type: "tool_use", id: `toolu_${randomUUID()}`, name: reply.tool ?? "Bash", input: {} },
          { type: "input_json_delta", partial_json: JSON.stringify(reply.input ?? { command: reply.shell }) },
          "tool_use",
        ]
      : [{ type: "text", text: "" }, { type: "text_delta", text: reply }, "end_turn"];
  const message = {
    id: `msg_${randomUUID()}`,
    type: "message",
    role: "assistant",
    model,
    content: [],
    usage,
  };
  return [
    { type: "message_start", message },
    { type: "content_block_start", index: 0, content_block },
    { type: "content_block_delta", index: 0, delta },
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason }, usage },
    { type: "message_stop" },
  ];
}

const OUT_OF_SANDBOX = { sandbox_permissions: "require_escalated", justification: "It needs to write." };

function responsesEvents(reply) {
  const id = randomUUID();
  const item = reply.shell
    ? {
        type: "function_call",
        call_id: id,
        name: "exec_command",
        arguments: JSON.stringify({ cmd: reply.shell, ...(reply.escalate && OUT_OF_SANDBOX) }),
      }
    : {
        type: "message",
        id: `msg_${id}`,
        role: "assistant",
        content: [{ type: "output_text", text: reply }],
      };
  return [
    { type: "response.output_item.done", item },
    { type: "response.completed", response: { id: `resp_${id}` } },
  ];
}

function chatEvents(reply, { tools }) {
  const name = tools?.find((tool) => /^bash$/i.test(tool.function.name))?.function.name ?? "bash";
  const call = {
    name: reply.tool ?? name,
    arguments: JSON.stringify(reply.input ?? { command: reply.shell }),
  };
  const isCall = typeof reply === "object";
  const delta = isCall
    ? { tool_calls: [{ index: 0, id: `call_${randomUUID()}`, type: "function", function: call }] }
    : { content: reply };
  return [
    { choices: [{ index: 0, delta: { role: "assistant", ...delta } }] },
    { choices: [{ index: 0, delta: {}, finish_reason: isCall ? "tool_calls" : "stop" }] },
    "[DONE]",
  ];
}

const FORMATS = {
  "/v1/messages": messagesEvents,
  "/v1/responses": responsesEvents,
  "/v1/chat/completions": chatEvents,
  "/openai/v1/chat/completions": chatEvents,
};

function serverSent(event) {
  if (typeof event === "string") return `data: ${event}\n\n`;
  return `${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`;
}

/** Serves on loopback. `answer` gets each request's body, and may take its time. */
export async function startAgentMock(answer: (body) => MockReply | Promise<MockReply>) {
  const server = createServer(async (request, response) => {
    const format = FORMATS[request.url.split("?")[0]];
    const body = format && (await json(request).catch(() => undefined));
    if (!body) return response.writeHead(404).end();
    const reply = await answer(body);
    if (typeof reply === "object" && "error" in reply) {
      const error = { type: "invalid_request_error", message: reply.error };
      response.writeHead(400, { "content-type": "application/json" });
      return response.end(JSON.stringify({ type: "error", error }));
    }
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(format(reply, body).map(serverSent).join(""));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    close() {
      server.closeAllConnections();
      server.close();
    },
  };
}

const switchedOn = (...names) => Object.fromEntries(names.map((name) => [name, "1"]));

/**
 * For each agent, the variables and the files under HOME that make it use the mock at `url` in the
 * folder `cwd`, with no onboarding, retries, updates or telemetry.
 */
export function agentSetups(url: string, cwd: string) {
  return {
    claude: {
      env: {
        ANTHROPIC_BASE_URL: url,
        ANTHROPIC_API_KEY: "dummy",
        CLAUDE_CODE_MAX_RETRIES: "0",
        ...switchedOn(
          "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
          "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL",
          "DISABLE_AUTOUPDATER",
          "DISABLE_TELEMETRY",
          "DISABLE_ERROR_REPORTING",
        ),
      },
      homeFiles: {
        ".claude.json": JSON.stringify({
          hasCompletedOnboarding: true,
          customApiKeyResponses: { approved: ["dummy"] },
          projects: { [cwd]: { hasTrustDialogAccepted: true } },
        }),
      },
    },
    codex: {
      env: { MOCK_KEY: "dummy" },
      homeFiles: {
        ".codex/config.toml": `model = "mock-model"
model_provider = "mock"
check_for_update_on_startup = false
web_search = "disabled"
analytics.enabled = false
feedback.enabled = false
[model_providers.mock]
name = "mock"
base_url = "${url}/v1"
env_key = "MOCK_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
[features]
plugins = false
apps = false
api_key_model_discovery = false
model_catalog_lookup = false
daemon_auto_start = false
daemon_updates = false
[projects.${JSON.stringify(cwd)}]
trust_level = "trusted"
`,
      },
    },
    kimi: {
      env: switchedOn(
        "KIMI_DISABLE_TELEMETRY",
        "KIMI_CODE_NO_AUTO_UPDATE",
        "KIMI_LOOP_MAX_ATTEMPTS_PER_STEP",
      ),
      homeFiles: {
        ".kimi-code/config.toml": `default_model = "mock-model"
[providers.mock]
type = "openai"
base_url = "${url}/v1"
api_key = "dummy"
${["mock-model", "other-model"]
  .map((id) => `[models.${id}]\nprovider = "mock"\nmodel = "${id}"\nmax_context_size = 200000\n`)
  .join("")}`,
      },
    },
    pi: {
      env: { PI_TELEMETRY: "0", ...switchedOn("PI_OFFLINE", "PI_SKIP_VERSION_CHECK") },
      homeFiles: {
        ".pi/agent/settings.json": JSON.stringify({ defaultProvider: "mock", defaultModel: "mock-model" }),
        ".pi/agent/models.json": JSON.stringify({
          providers: {
            mock: {
              baseUrl: `${url}/v1`,
              api: "openai-completions",
              apiKey: "dummy",
              models: [{ id: "mock-model" }, { id: "other-model" }],
            },
          },
        }),
      },
    },
    polycode: {
      env: { OPENAI_BASE_URL: `${url}/v1`, OPENAI_API_KEY: "dummy", POLYCODE_MODEL: "mock-model" },
      homeFiles: {},
    },
  };
}
