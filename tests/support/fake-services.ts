// Chat Completions services, each as its own docs, its SDK and its users' reports describe it. No request has been
// made to any of them.
import { chunk, data } from "./fake-wires.ts";
import { httpServer, sendJson } from "./http-server.ts";

const assistants = ({ messages }) => messages.filter(({ role }) => role === "assistant");
const calls = (body) => assistants(body).flatMap(({ tool_calls = [] }) => tool_calls);
const listOf = (id) => ({ data: [{ id }] });

/** `refusal` gives the body of the 400 for a request that the service would not take. */
export const SERVICES = {
  // openrouter.ai/docs
  openrouter: {
    origin: "https://openrouter.ai/api",
    variables: ["OPENROUTER_API_KEY", "OPENROUTER_BASE_URL"],
    key: `sk-or-v1-${"a".repeat(64)}`,
    path: "/v1",
    model: "openai/gpt-oss-120b",
    list: ["/v1/models/user", listOf],
  },
  // ai.google.dev/gemini-api/docs/openai
  gemini: {
    origin: "https://generativelanguage.googleapis.com",
    variables: ["GEMINI_API_KEY", "GEMINI_BASE_URL"],
    key: `AIza${"a".repeat(35)}`,
    path: "/v1beta/openai",
    model: "gemini-3.8-flash",
    list: ["/v1beta/openai/models", (id) => listOf(`models/${id}`)],
    refusal: (body) =>
      calls(body).some((call) => !call.extra_content?.google?.thought_signature) && [
        {
          error: {
            code: 400,
            message: "Function call is missing a thought_signature in functionCall parts.",
          },
        },
      ],
  },
  // @mistralai/mistralai 2.7.0; NousResearch/hermes-agent#20154; anomalyco/opencode#1680
  mistral: {
    origin: "https://api.mistral.ai",
    variables: ["MISTRAL_API_KEY", "MISTRAL_BASE_URL"],
    key: "A".repeat(32),
    path: "/v1",
    model: "mistral-large-latest",
    list: ["/v1/models", listOf],
    refusal(body) {
      const long = calls(body).find(({ id }) => !/^[a-zA-Z0-9]{9}$/.test(id));
      if (long)
        return { message: `Tool call id was ${long.id} but must be a-z, A-Z, 0-9, with a length of 9.` };
      if (
        body.messages
          .map(({ role }) => role)
          .join()
          .includes("tool,user")
      )
        return { message: "Unexpected role 'user' after role 'tool'" };
      return body.stream_options && { message: { detail: [{ loc: ["body", "stream_options"] }] } };
    },
  },
  // @ai-sdk/deepseek 3.0.94; anomalyco/opencode#28945
  deepseek: {
    origin: "https://api.deepseek.com",
    variables: ["DEEPSEEK_API_KEY", "DEEPSEEK_BASE_URL"],
    key: `sk-${"0a".repeat(16)}`,
    path: "",
    model: "deepseek-flash",
    list: ["/models", listOf],
    refusal: (body) =>
      assistants(body).some((message) => !("reasoning_content" in message)) && {
        error: { message: "The reasoning_content in the thinking mode must be passed back to the API." },
      },
  },
  // @cerebras/cerebras_cloud_sdk 1.91.0
  cerebras: {
    origin: "https://api.cerebras.ai",
    variables: ["CEREBRAS_API_KEY", "CEREBRAS_BASE_URL"],
    key: `csk-${"a".repeat(48)}`,
    path: "/v1",
    model: "gpt-oss-120b",
    list: ["/v1/models", listOf],
  },
  // The model catalogue of @earendil-works/pi-ai 1.10.0, and the errors that public clients record.
  "workers-ai": {
    origin: "https://api.cloudflare.com/client/v4",
    variables: ["CLOUDFLARE_API_TOKEN", "CLOUDFLARE_BASE_URL"],
    key: `cfut_${"a".repeat(48)}`,
    env: { CLOUDFLARE_ACCOUNT_ID: "acct" },
    path: "/accounts/acct/ai/v1",
    model: "@cf/openai/gpt-oss-120b",
    list: ["/accounts/acct/ai/models/search", (name) => ({ result: [{ id: "3f1c", name }] })],
    refusal: (body) =>
      assistants(body).some(({ content }) => content === null) && {
        errors: [
          { code: 5006, message: "AiError: Type mismatch of '/messages/2/content', 'string' not in 'null'" },
        ],
      },
  },
  // lmstudio.ai/docs/developer
  lmstudio: {
    origin: "http://localhost:1234",
    variables: ["LM_API_TOKEN", "LMSTUDIO_BASE_URL"],
    key: "sk-lm-aaaaaaaa:bbbbbbbb",
    path: "/v1",
    model: "qwen/qwen3-4b",
    list: ["/v1/models", listOf],
  },
};

/** Answers "Hi" to whatever the service would take. `env` points polycode at it. */
export async function fakeService(name: string, usage?: object) {
  const { variables, key, path, model, list, refusal, env } = SERVICES[name];
  const server = await httpServer((request, response) => {
    if (request.headers.authorization !== `Bearer ${key}`) throw new Error("The key was not sent.");
    if (request.path.split("?")[0] === list[0]) return sendJson(response, 200, list[1](model));
    if (request.path !== `${path}/chat/completions`) throw new Error(`Nothing is at ${request.path}.`);
    const refused = refusal?.(request.body);
    if (refused) return sendJson(response, 400, refused);
    response.end(chunk({ content: "Hi" }, "stop") + data({ usage }));
  });
  const chats = () => server.requests.filter(({ method }) => method === "POST").map(({ body }) => body);
  return { ...server, chats, env: { ...env, [variables[0]]: key, [variables[1]]: server.url } };
}
