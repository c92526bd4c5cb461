import { totalmem } from "node:os";
import { join } from "node:path";
import { isSmallModel } from "../../../shared/models/catalogue.ts";
import type { CallOptions, Model } from "../../../shared/models/model.ts";
import type { Config } from "../../config/config.ts";
import type { Runner } from "./runner.ts";

const CONTEXT_TOKENS = 8_192;

/** Both are Apache-2.0, trained to call tools, and published as GGUF by their makers. */
export function defaultLocalModel(memoryBytes: number): string {
  return memoryBytes >= 7e9 ? "Qwen/Qwen3-4B-GGUF:Q4_K_M" : "Qwen/Qwen3-1.7B-GGUF:Q8_0";
}

/** A model that runs in this process. `name` is a GGUF file or a hub name. Nothing is fetched or loaded until it is asked. */
export function createLocalModel(config: Config, name?: string): Model & { close(): Promise<void> } {
  const memory = Math.min(totalmem(), process.constrainedMemory() || Number.POSITIVE_INFINITY);
  const id = name ?? config.settings.local?.model ?? defaultLocalModel(memory);
  const limits = config.settings.models?.[id];
  const contextTokens = Math.floor(limits?.contextWindow ?? CONTEXT_TOKENS);
  let runner: Runner | undefined;
  /** Settles when the engine has finished all that it was given. */
  let idle: Promise<unknown> = Promise.resolve();

  async function start(options: CallOptions): Promise<Runner> {
    const [{ findWeights }, { loadEngine }, { startRunner }] = await Promise.all([
      import("./weights.ts"),
      import("./engine.ts"),
      import("./runner.ts"),
    ]);
    // In this order, a mistyped name costs no download, and neither does a platform without an engine.
    const weights = await findWeights(id, config, options.signal);
    const engine = await loadEngine(config, options);
    await weights.fetch(options);
    const threads = config.settings.local?.threads;
    const cacheFolder = join(config.home, "prefixes");
    return startRunner(
      engine,
      { modelPath: weights.path, cacheFolder, maxContext: contextTokens, threads },
      options.signal,
    );
  }

  return {
    info: {
      provider: "local",
      id,
      limitKey: `local:${id}:${contextTokens}`,
      requestBudget: Math.min(contextTokens, limits?.requestBudget ?? contextTokens),
      maxOutputTokens: limits?.maxOutputTokens ?? Math.floor(contextTokens / 2),
      small: isSmallModel(id),
      vision: false,
    },
    complete(request, options) {
      const reply = idle.then(async () => {
        options.signal.throwIfAborted();
        runner ??= await start(options);
        return { ...(await runner.complete(request, options)), model: id, costUsd: 0 };
      });
      idle = reply.catch(() => {});
      return reply;
    },
    async close() {
      await idle;
      await runner?.close();
      runner = undefined;
    },
  };
}
