import { chatProvider } from "./chat-provider.ts";

const usual = { contextWindow: 131_072, maxOutputTokens: 40_960 };

export const cerebras = chatProvider({
  name: "cerebras",
  title: "Cerebras",
  key: { variable: "CEREBRAS_API_KEY", shape: /^csk-/ },
  addressVariable: "CEREBRAS_BASE_URL",
  origin: "https://api.cerebras.ai",
  path: "/v1",
  defaultModel: "gpt-oss-120b",
  catalogue: {
    "gpt-oss-120b": { ...usual, vision: false, reasoningEffort: "low", price: { input: 0.35, output: 0.75 } },
    "qwen-3.8-27b": { ...usual, vision: true, reasoningEffort: "none", price: { input: 0.99, output: 1.49 } },
  },
  quirks: { allowance: "max_completion_tokens", reasoningFields: ["reasoning"] },
});
