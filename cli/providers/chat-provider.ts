import type { ModelSpec } from "../../shared/models/catalogue.ts";
import { type ChatQuirks, chatAdapter, USUAL_QUIRKS } from "../../shared/models/chat-adapter.ts";
import type { Config } from "../config/config.ts";
import type { Provider } from "./provider.ts";
import { type Api, baseUrlOf, connectToServer, embedder } from "./server.ts";

interface ChatProvider
  extends Omit<Provider, "connect" | "yields">,
    Pick<Api, "advice" | "defaultModel" | "modelsPath"> {
  /** For messages. */
  title: string;
  /** Its address up to `path`. An address of the user's own may have that path or lack it. */
  origin: string;
  path: string | ((config: Config) => string);
  quirks?: Partial<ChatQuirks>;
  unlisted?: ModelSpec;
}

/** A service that speaks Chat Completions. */
export function chatProvider(provider: ChatProvider): Provider {
  const {
    title,
    origin,
    path,
    quirks,
    unlisted = { contextWindow: 128_000, maxOutputTokens: 16_384 },
  } = provider;
  return {
    ...provider,
    yields: true,
    connect(selection, config) {
      const ending = typeof path === "string" ? path : path(config);
      const given = selection.address ? baseUrlOf(selection.address, /\/chat\/completions$/) : origin;
      const api: Api = {
        ...provider,
        name: title,
        baseUrl: given.endsWith(ending) ? given : given + ending,
        adapter: (served) => chatAdapter(served, { ...USUAL_QUIRKS, ...quirks }),
        unlisted,
      };
      const server = connectToServer(api, selection, config);
      return { ...server, embed: embedder(server.endpoint, "/embeddings", selection.model) };
    },
  };
}
