import { chatProvider } from "./chat-provider.ts";

const usual = { contextWindow: 262_144, maxOutputTokens: 65_536, vision: true };
const onOrOff = { ...usual, efforts: { low: "none", medium: "high" } };

export const mistral = chatProvider({
  name: "mistral",
  title: "Mistral",
  key: { variable: "MISTRAL_API_KEY" },
  addressVariable: "MISTRAL_BASE_URL",
  origin: "https://api.mistral.ai",
  path: "/v1",
  defaultModel: "mistral-large-latest",
  catalogue: {
    "mistral-large-latest": { ...usual, price: { input: 0.7, cachedInput: 0.07, output: 2.1 } },
    "mistral-medium-latest": { ...onOrOff, price: { input: 1.5, cachedInput: 0.15, output: 7.5 } },
    "mistral-small-latest": { ...onOrOff, price: { input: 0.15, cachedInput: 0.015, output: 0.6 } },
  },
  // It reports usage unasked, and refuses any field that it does not know.
  quirks: { shortIds: true, strictTurns: true, asksForUsage: false, reasoningFields: [] },
});
