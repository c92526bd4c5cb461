// OpenAI itself, and at any other address, whatever speaks Chat Completions.

import type { Adapter, ServedModel } from "../../shared/models/adapter.ts";
import { CATALOGUE, DEFAULT_MODELS, OPENAI_IMAGE_MODEL, UNLISTED } from "../../shared/models/catalogue.ts";
import { chatAdapter } from "../../shared/models/chat-adapter.ts";
import { requestPicture } from "../../shared/models/endpoint.ts";
import type { Provider } from "./provider.ts";
import { type Api, baseUrlOf, connectToServer, embedder } from "./server.ts";

const OPENAI_URL = "https://api.openai.com/v1";

export const openai: Provider = {
  name: "openai",
  key: { variable: "OPENAI_API_KEY", shape: /^sk-/ },
  addressVariable: "OPENAI_BASE_URL",
  catalogue: CATALOGUE.openai,
  connect(selection, config) {
    const { address, key } = selection;
    const baseUrl = address ? baseUrlOf(address, /\/chat\/completions$/) : OPENAI_URL;
    const own: Omit<Api, "baseUrl"> = {
      name: "OpenAI",
      authHeaders: {
        authorization: key && `Bearer ${key.value}`,
        "openai-organization": config.secret("OPENAI_ORG_ID")?.value,
        "openai-project": config.secret("OPENAI_PROJECT_ID")?.value,
      },
      adapter: async (served) => (await import("./openai-responses.ts")).responsesAdapter(served),
      unlisted: UNLISTED.openai,
      defaultModel: DEFAULT_MODELS.openai[0],
    };
    const compatible = {
      name: `The server at ${new URL(baseUrl).host}`,
      adapter: compatibleAdapter,
      unlisted: UNLISTED.other,
    };
    const api = { ...(baseUrl === OPENAI_URL ? own : compatible), baseUrl, catalogue: CATALOGUE.openai };
    const server = connectToServer(api, selection, config);
    return {
      ...server,
      embed: embedder(server.endpoint, "/embeddings", selection.model),
      makePicture: (prompt, { signal }) =>
        requestPicture(server.endpoint, "/images/generations", {
          body: { model: OPENAI_IMAGE_MODEL, prompt },
          signal,
        }),
    };
  },
};

/** Over Chat Completions, OpenAI's smaller models call tools only when they do not reason. */
function compatibleAdapter(served: ServedModel): Adapter {
  const adapter = chatAdapter(served);
  const mustNotReason =
    served.spec.reasoningEffort === "none" && Object.hasOwn(CATALOGUE.openai, served.model);
  return (request, options) => adapter(mustNotReason ? { ...request, effort: "none" } : request, options);
}
