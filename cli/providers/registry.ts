import { UsageError } from "../../shared/errors.ts";
import { oneLine } from "../../shared/terminal-text.ts";
import { anthropic } from "./anthropic.ts";
import { groq } from "./groq.ts";
import { hosted } from "./hosted.ts";
import { ollama } from "./ollama.ts";
import { openai } from "./openai.ts";
import type { Provider } from "./provider.ts";

const local: Provider = {
  name: "local",
  connect: async ({ model }, config) => ({
    model: (await import("./local/model.ts")).createLocalModel(config, model),
  }),
};

/** When nothing names a provider, the first that is set up answers. */
export const PROVIDERS: readonly Provider[] = [groq, anthropic, openai, hosted, local, ollama];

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

export function providerOfKey(key: string): Provider | undefined {
  return PROVIDERS.find((provider) => provider.key?.shape?.test(key));
}
