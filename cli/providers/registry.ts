import { UsageError } from "../../shared/errors.ts";
import { oneLine } from "../../shared/terminal-text.ts";
import { anthropic } from "./anthropic.ts";
import { cerebras } from "./cerebras.ts";
import { deepseek } from "./deepseek.ts";
import { gemini } from "./gemini.ts";
import { groq } from "./groq.ts";
import { hosted } from "./hosted.ts";
import { lmStudio } from "./lm-studio.ts";
import { mistral } from "./mistral.ts";
import { ollama } from "./ollama.ts";
import { openai } from "./openai.ts";
import { openrouter } from "./openrouter.ts";
import type { Provider } from "./provider.ts";
import { workersAi } from "./workers-ai.ts";

const local: Provider = {
  name: "local",
  connect: async ({ model }, config) => ({
    model: (await import("./local/model.ts")).createLocalModel(config, model),
  }),
};

/** When nothing names a provider, the first that is set up answers. */
export const PROVIDERS: readonly Provider[] = [
  groq,
  anthropic,
  openai,
  hosted,
  local,
  ollama,
  openrouter,
  gemini,
  mistral,
  deepseek,
  cerebras,
  workersAi,
  lmStudio,
];

export function findProvider(name: string | undefined): Provider | undefined {
  return PROVIDERS.find((provider) => provider.name === name?.trim().toLowerCase());
}

/** `source` is where the name was given, for the error. */
export function providerNamed(name: string, source: string): Provider {
  const provider = findProvider(name);
  if (provider) return provider;
  const names = PROVIDERS.map((known) => known.name).join(", ");
  throw new UsageError(
    `${source}: "${oneLine(name, 40)}" is not a provider. Use ${names}; openai with an address reaches any compatible server.`,
  );
}

/** Several keys start as OpenAI's do, so its shape is tried last. */
export function providerOfKey(key: string): Provider | undefined {
  const matches = PROVIDERS.filter((provider) => provider.key?.shape?.test(key));
  return matches.find((provider) => provider !== openai) ?? matches[0];
}
