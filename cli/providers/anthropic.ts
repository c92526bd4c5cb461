import type { ModelInfo } from "../../shared/models/model.ts";
import type { Provider } from "./provider.ts";
import { type Api, baseUrlOf, connectToServer } from "./server.ts";

// Budgets stop short of the size at which Anthropic starts to charge more for each token.
const claude = { contextWindow: 1_000_000, requestBudget: 200_000, maxOutputTokens: 128_000, vision: true };
const thinker = { ...claude, adaptiveThinking: true };
const catalogue = {
  "claude-sonnet-5-6": { ...thinker, price: { input: 2, cachedInput: 0.1, cacheWrite: 2.5, output: 10 } },
  "claude-opus-5-6": { ...thinker, price: { input: 4, cachedInput: 0.2, cacheWrite: 5, output: 20 } },
  "claude-haiku-5-5": {
    ...claude,
    requestBudget: 100_000,
    price: { input: 0.1, cachedInput: 0.01, cacheWrite: 0.125, output: 0.5 },
  },
};

export const anthropic: Provider = {
  name: "anthropic",
  key: { variable: "ANTHROPIC_API_KEY", shape: /^sk-ant-/ },
  addressVariable: "ANTHROPIC_BASE_URL",
  catalogue,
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
      catalogue,
      unlisted: { contextWindow: 200_000, maxOutputTokens: 32_000, vision: true },
      defaultModel: "claude-sonnet-5-6",
      modelsPath: "/v1/models",
    };
    const server = connectToServer(api, selection, config);
    return { ...server, selector: server.modelNamed("claude-haiku-5-5") };
  },
};

const CLAUDE = /^(?:claude-|(sonnet|opus|haiku|fable)(?:\[1m\]|plan)?$)/i;

/**
 * The model that a sub-agent's file asks for. Most were written for Claude Code, and name one of its models: where
 * those are not to be had, this is undefined and the session's own will do.
 */
export function modelMeant(name: string, current: Pick<ModelInfo, "provider" | "id">): string | undefined {
  const [isClaude, family] = CLAUDE.exec(name) ?? [];
  if (!isClaude) return name;
  if (current.provider !== "anthropic") return !family && CLAUDE.test(current.id) ? name : undefined;
  return family ? Object.keys(catalogue).find((id) => id.includes(family.toLowerCase())) : name;
}
