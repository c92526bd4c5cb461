import { chatProvider } from "./chat-provider.ts";

const usual = { contextWindow: 1_000_000, requestBudget: 200_000, maxOutputTokens: 128_000 };

export const deepseek = chatProvider({
  name: "deepseek",
  title: "DeepSeek",
  key: { variable: "DEEPSEEK_API_KEY", shape: /^sk-[0-9a-f]{32}$/ },
  addressVariable: "DEEPSEEK_BASE_URL",
  origin: "https://api.deepseek.com",
  path: "",
  defaultModel: "deepseek-flash",
  catalogue: {
    "deepseek-flash": {
      ...usual,
      vision: true,
      efforts: { medium: "high" },
      price: { input: 0.3, cachedInput: 0.006, output: 1.2 },
    },
    "deepseek-v4-pro": {
      ...usual,
      vision: false,
      efforts: { low: "high", medium: "high" },
      price: { input: 1.32, cachedInput: 0.044, output: 3.96 },
    },
  },
  quirks: { needsReasoning: true, reasoningFields: ["reasoning_content"] },
});
