import {
  ANTHROPIC_SELECTOR_MODEL,
  CATALOGUE,
  DEFAULT_MODELS,
  UNLISTED,
} from "../../shared/models/catalogue.ts";
import type { Provider } from "./provider.ts";
import { type Api, baseUrlOf, connectToServer } from "./server.ts";

export const anthropic: Provider = {
  name: "anthropic",
  key: { variable: "ANTHROPIC_API_KEY", shape: /^sk-ant-/ },
  addressVariable: "ANTHROPIC_BASE_URL",
  catalogue: CATALOGUE.anthropic,
  connect(selection, config) {
    const { address, key } = selection;
    const api: Api = {
      name: "Anthropic",
      baseUrl: address ? baseUrlOf(address, /\/v1(\/messages)?$/) : "https://api.anthropic.com",
      authHeaders: {
        "anthropic-version": "2023-06-01",
        "x-api-key": key?.value,
        "anthropic-workspace-id": config.secret("ANTHROPIC_WORKSPACE_ID")?.value,
      },
      stallSeconds: 300,
      adapter: async (served) => (await import("./anthropic-messages.ts")).anthropicAdapter(served),
      catalogue: CATALOGUE.anthropic,
      unlisted: UNLISTED.anthropic,
      defaultModel: DEFAULT_MODELS.anthropic[0],
      modelsPath: "/v1/models",
    };
    const server = connectToServer(api, selection, config);
    return { ...server, selector: server.modelNamed(ANTHROPIC_SELECTOR_MODEL) };
  },
};
