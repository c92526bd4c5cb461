import { UsageError } from "../../shared/errors.ts";
import { chatProvider } from "./chat-provider.ts";

const ACCOUNT = "CLOUDFLARE_ACCOUNT_ID";
const gptOss = { contextWindow: 128_000, maxOutputTokens: 16_384, vision: false, reasoningEffort: "low" };

export const workersAi = chatProvider({
  name: "workers-ai",
  title: "Workers AI",
  key: { variable: "CLOUDFLARE_API_TOKEN", shape: /^cf[ua]t_/, alsoNeeds: ACCOUNT },
  addressVariable: "CLOUDFLARE_BASE_URL",
  origin: "https://api.cloudflare.com/client/v4",
  path(config) {
    const account = config.secret(ACCOUNT)?.value;
    if (!account)
      throw new UsageError(
        `Workers AI needs your account's id. Set ${ACCOUNT}, or run: polycode login workers-ai`,
      );
    return `/accounts/${encodeURIComponent(account)}/ai/v1`;
  },
  // The list lies beside the compatible API, not within it.
  modelsPath: "/../models/search?task=Text%20Generation&per_page=100",
  defaultModel: "@cf/openai/gpt-oss-120b",
  catalogue: {
    "@cf/openai/gpt-oss-120b": { ...gptOss, price: { input: 0.35, output: 0.75 } },
    "@cf/openai/gpt-oss-20b": { ...gptOss, price: { input: 0.2, output: 0.3 } },
  },
  quirks: { needsContent: true },
});
