import { totalmem } from "node:os";
import { join } from "node:path";
import { isSmallModel } from "../../../shared/models/catalogue.ts";
import type { CallOptions, Model } from "../../../shared/models/model.ts";
import type { Config } from "../../config/config.ts";
import { loadEngine } from "./engine.ts";
import { type Runner, startRunner } from "./runner.ts";
import { keptWeights, obtainWeights } from "./weights.ts";

const CONTEXT_TOKENS = 8_192;

/** Best first. All are Apache-2.0 and trained to call tools. Some mirrors of the hub carry only the last. */
export function defaultLocalModels(memoryBytes: number): [string, ...string[]] {
  const qwen = memoryBytes >= 7e9 ? "Qwen/Qwen3-4B-GGUF:Q4_K_M" : "Qwen/Qwen3-1.7B-GGUF:Q8_0";
  return [qwen, "HuggingFaceTB/SmolLM3-3B"];
}

/** A default that is on the disk needs no word with the hub about the others. */
function candidatesFor(config: Config, name = config.settings.local?.model): [string, ...string[]] {
  if (name) return [name];
  const defaults = defaultLocalModels(
    Math.min(totalmem(), process.constrainedMemory() || Number.POSITIVE_INFINITY),
  );
  const kept = defaults.find((candidate) => keptWeights(candidate, config));
  return kept ? [kept] : defaults;
}

/** A model that runs in this process. `name` is a GGUF file or a hub name. Nothing is fetched or loaded until it is asked. */
export function createLocalModel(config: Config, name?: string): Model & { close(): Promise<void> } {
  const candidates = candidatesFor(config, name);
  const [id] = candidates;
  const limits = config.settings.models?.[id];
  const contextTokens = Math.floor(limits?.contextWindow ?? CONTEXT_TOKENS);
  let running: { name: string; runner: Runner } | undefined;
  /** Settles when the engine has finished all that it was given. */
  let idle: Promise<unknown> = Promise.resolve();

  async function start(options: CallOptions) {
    // In this order, a mistyped name costs no download, and neither does a platform without an engine.
    const { name, path } = await obtainWeights(candidates, config, options, () =>
      loadEngine(config, options),
    );
    const settings = {
      modelPath: path,
      cacheFolder: join(config.home, "prefixes"),
      maxContext: contextTokens,
      threads: config.settings.local?.threads,
    };
    return { name, runner: await startRunner(await loadEngine(config, options), settings, options.signal) };
  }

  return {
    info: {
      provider: "local",
      id,
      limitKey: `local:${id}:${contextTokens}`,
      requestBudget: Math.min(contextTokens, limits?.requestBudget ?? contextTokens),
      maxOutputTokens: limits?.maxOutputTokens ?? Math.floor(contextTokens / 2),
      small: limits?.small ?? isSmallModel(id),
      vision: false,
    },
    complete(request, options) {
      const reply = idle.then(async () => {
        options.signal.throwIfAborted();
        running ??= await start(options);
        return { ...(await running.runner.complete(request, options)), model: running.name, costUsd: 0 };
      });
      idle = reply.catch(() => {});
      return reply;
    },
    async close() {
      await idle;
      await running?.runner.close();
      running = undefined;
    },
  };
}
