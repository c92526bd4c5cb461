import { chatProvider } from "./chat-provider.ts";

// The budget stops short of the size at which Google starts to charge more for each token.
const usual = { contextWindow: 1_048_576, requestBudget: 200_000, maxOutputTokens: 65_536, vision: true };

export const gemini = chatProvider({
  name: "gemini",
  title: "Gemini",
  key: { variable: "GEMINI_API_KEY", shape: /^(AIza|AQ\.)/ },
  addressVariable: "GEMINI_BASE_URL",
  origin: "https://generativelanguage.googleapis.com",
  path: "/v1beta/openai",
  defaultModel: "gemini-3.8-flash",
  catalogue: {
    "gemini-3.8-flash": { ...usual, price: { input: 0.75, cachedInput: 0.075, output: 3.75 } },
    "gemini-3.5-flash-lite": { ...usual, price: { input: 0.3, cachedInput: 0.03, output: 2.5 } },
    "gemini-3.1-pro-preview": { ...usual, price: { input: 2, cachedInput: 0.2, output: 12 } },
  },
  unlisted: usual,
  quirks: { needsSignature: true, reasoningFields: [] },
});
