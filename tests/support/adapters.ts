import { anthropicAdapter } from "../../cli/providers/anthropic-messages.ts";
import { ollamaAdapter } from "../../cli/providers/ollama.ts";
import { responsesAdapter } from "../../cli/providers/openai-responses.ts";
import { createFetch } from "../../cli/system/net/fetch.ts";
import { UNLISTED } from "../../shared/models/catalogue.ts";
import { chatAdapter, GROQ_QUIRKS } from "../../shared/models/chat-adapter.ts";
import type { Endpoint } from "../../shared/models/endpoint.ts";
import { hostedModel } from "../../shared/models/hosted.ts";
import { FORMATS, type Played, wireServer } from "./fake-wires.ts";

export const ADAPTERS = {
  groq: { format: FORMATS.chat, create: (served) => chatAdapter(served, GROQ_QUIRKS) },
  hosted: {
    format: FORMATS.chat,
    create: ({ endpoint, model }) => hostedModel(endpoint, { id: model }).complete,
  },
  compatible: { format: FORMATS.chat, create: chatAdapter },
  anthropic: { format: FORMATS.anthropic, create: anthropicAdapter },
  responses: { format: FORMATS.responses, create: responsesAdapter },
  ollama: { format: FORMATS.ollama, create: ollamaAdapter },
};

export const TEST_KEY = { value: "a-key-for-tests", source: "TEST_KEY" };

export function adapterAt(name: string, endpoint: Partial<Endpoint>, spec = {}) {
  const usual = { name: "Server", baseUrl: "", fetch: createFetch({}), key: TEST_KEY, stallMs: 60_000 };
  const target = { endpoint: { ...usual, ...endpoint }, model: "m", spec: { ...UNLISTED.other, ...spec } };
  return { complete: ADAPTERS[name].create(target) };
}

/** An adapter in front of a server that plays `script`. */
export async function adapterPlaying(name: string, script: Played[], { endpoint = {}, spec = {} } = {}) {
  const server = await wireServer(script);
  return { ...server, model: adapterAt(name, { baseUrl: server.url, ...endpoint }, spec) };
}
