import { chatProvider } from "./chat-provider.ts";

export const openrouter = chatProvider({
  name: "openrouter",
  title: "OpenRouter",
  key: { variable: "OPENROUTER_API_KEY", shape: /^sk-or-/ },
  addressVariable: "OPENROUTER_BASE_URL",
  origin: "https://openrouter.ai/api",
  path: "/v1",
  // Unlike the public list, this one proves the key.
  modelsPath: "/models/user",
  // It needs no catalogue: each reply names its own cost.
  defaultModel: "openai/gpt-oss-120b",
  quirks: { nestsEffort: true },
});
