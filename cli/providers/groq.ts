import {
  CATALOGUE,
  DEFAULT_MODELS,
  FREE_GROQ,
  FREE_GROQ_PLAN,
  GROQ_VISION_MODEL,
  UNLISTED,
} from "../../shared/models/catalogue.ts";
import { chatAdapter, GROQ_QUIRKS } from "../../shared/models/chat-adapter.ts";
import { attempt } from "../../shared/models/endpoint.ts";
import type { Provider } from "./provider.ts";
import { type Api, baseUrlOf, connectToServer, PATIENCE_MS, sdkOptions } from "./server.ts";

const PAID = `${FREE_GROQ_PLAN} Its paid plan, or another provider's, allows more.`;

export const groq: Provider = {
  name: "groq",
  key: { variable: "GROQ_API_KEY", shape: /^gsk_/ },
  addressVariable: "GROQ_BASE_URL",
  catalogue: CATALOGUE.groq,
  failover: DEFAULT_MODELS.groq,
  connect(selection, config) {
    const { address } = selection;
    const origin = address
      ? baseUrlOf(address, /(\/openai)?\/v1(\/chat\/completions)?$/)
      : "https://api.groq.com";
    const api: Api = {
      name: "Groq",
      baseUrl: `${origin}/openai/v1`,
      stallSeconds: 60,
      advice: { rate_limit: PAID, too_large: PAID },
      adapter: (served) => chatAdapter(served, GROQ_QUIRKS),
      catalogue: CATALOGUE.groq,
      unlisted: UNLISTED.groq,
      guessesBudget: true,
      defaultModel: DEFAULT_MODELS.groq[0],
    };
    const { endpoint, model, modelNamed } = connectToServer(api, selection, config);
    const seer = model.info.vision ? model.info.id : GROQ_VISION_MODEL;
    const maxOutputTokens = config.settings.models?.[seer]?.maxOutputTokens ?? FREE_GROQ.visionOutputTokens;
    return {
      endpoint,
      model,
      vision: modelNamed(seer, { maxOutputTokens }),
      listModels: (signal) =>
        attempt({ ...endpoint, stallMs: PATIENCE_MS }, signal, async (fetch) => {
          const { Groq } = await import("groq-sdk");
          return (await new Groq({ ...sdkOptions(endpoint, fetch), baseURL: origin }).models.list()).data;
        }),
    };
  },
};
