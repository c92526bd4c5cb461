import { statSync } from "node:fs";
import { availableParallelism } from "node:os";
import { messageOf } from "../../../shared/errors.ts";
import {
  type CallOptions,
  ModelError,
  type ModelReply,
  type ModelRequest,
} from "../../../shared/models/model.ts";
import { oneLine } from "../../../shared/terminal-text.ts";
import { callGrammar } from "./call-grammar.ts";
import type { Engine, Sequence, Weights } from "./engine-api.ts";
import { PrefixCache } from "./prefix-cache.ts";
import { type Prompt, PromptEncoder } from "./prompt.ts";
import { ReplyWriter } from "./reply.ts";

/** A batch cannot be interrupted, and on a CPU a larger one is no faster. */
const CPU_BATCH_TOKENS = 64;
const GPU_BATCH_TOKENS = 512;

/** A model in memory. It takes one request at a time. */
export interface Runner {
  complete(request: ModelRequest, options: CallOptions): Promise<Omit<ModelReply, "model" | "costUsd">>;
  close(): Promise<void>;
}

export interface RunnerOptions {
  modelPath: string;
  /** Where evaluated prefixes are kept. */
  cacheFolder: string;
  maxContext: number;
  threads?: number;
}

interface Loaded {
  weights: Weights;
  encoder: PromptEncoder;
  /** Holds the evaluated tokens, so a request pays only for what follows the start that it shares with the last. */
  sequence: Sequence;
  prefixes: PrefixCache;
  contextSize: number;
  batchSize: number;
  startGrammar(grammar: string): Promise<object>;
}

export async function startRunner(
  engine: Engine,
  { modelPath, cacheFolder, maxContext, threads }: RunnerOptions,
  signal: AbortSignal,
): Promise<Runner> {
  let firstComplaint: string | undefined;
  const llama = await engine.getLlama({
    gpu: process.platform === "darwin" && process.arch === "arm64" ? "auto" : false,
    build: "never",
    skipDownload: true,
    progressLogs: false,
    logLevel: "error",
    logger: (_level, message) => (firstComplaint ??= message),
  });
  // The engine's own choice is at least four, and threads beyond the cores slow it many times over.
  llama.maxThreads = threads ?? Math.min(llama.cpuMathCores, availableParallelism());
  try {
    const weights = await llama.loadModel({ modelPath, loadSignal: signal });
    const encoder = new PromptEncoder(weights);
    const batchSize = llama.gpu ? GPU_BATCH_TOKENS : CPU_BATCH_TOKENS;
    const context = await weights.createContext({
      contextSize: { max: Math.min(maxContext, weights.trainContextSize) },
      batchSize,
      // On a CPU, plain attention is the quicker.
      flashAttention: llama.gpu ? undefined : false,
    });
    const { size, mtimeMs } = statSync(modelPath);
    const owner = [modelPath, size, mtimeMs, llama.llamaCppRelease.release, llama.gpu].join("\n");
    const loaded: Loaded = {
      weights,
      encoder,
      sequence: context.getSequence(),
      prefixes: new PrefixCache(cacheFolder, owner),
      contextSize: context.contextSize,
      batchSize,
      startGrammar: async (grammar) =>
        new engine.LlamaGrammarEvaluationState({
          model: weights,
          grammar: await llama.createGrammar({ grammar }),
        }),
    };
    return {
      complete: (request, options) => complete(loaded, request, options),
      close: () => llama.dispose(),
    };
  } catch (error) {
    await llama.dispose();
    signal.throwIfAborted();
    const cause = oneLine(firstComplaint ?? messageOf(error), 200);
    throw new Error(
      `Could not load ${modelPath} (${cause}). It must be a whole GGUF chat model that fits in memory.`,
    );
  }
}

async function complete(loaded: Loaded, request: ModelRequest, options: CallOptions) {
  const { weights, encoder, sequence, contextSize } = loaded;
  const { tools, maxOutputTokens } = request;
  const prompt = encoder.encode(request);
  const input = prompt.tokens.length;
  const requested = input + maxOutputTokens;
  // Otherwise the engine would make room by silently dropping the start of the conversation.
  if (requested > contextSize) {
    const message = `The request needs ${requested} tokens, and the local model holds ${contextSize}.`;
    throw new ModelError("too_large", message, { limit: contextSize, requested });
  }

  const cached = await evaluate(loaded, prompt, options);
  const hasGrammar = tools.length > 0 && encoder.template.callSyntax !== "own";
  const source = {
    weights,
    sequence,
    unevaluated: prompt.tokens.slice(-1),
    maxTokens: maxOutputTokens,
    startGrammar: hasGrammar ? () => loaded.startGrammar(callGrammar(tools)) : undefined,
  };
  const { outputTokens, ...reply } = await new ReplyWriter(source, options).write();
  return { ...reply, usage: { input, output: outputTokens, cached } };
}

/** Brings the sequence to all of the prompt but its last token, and returns how many tokens needed no work. */
async function evaluate({ sequence, prefixes, batchSize }: Loaded, prompt: Prompt, options: CallOptions) {
  const tokens = prompt.tokens.slice(0, -1);
  const prefix = tokens.slice(0, prompt.prefixLength);
  const countShared = () => sequence.compareContextTokens(tokens).firstDifferentIndex;
  if (countShared() < prefix.length) await prefixes.restore(prefix, sequence);
  await sequence.eraseContextTokenRanges([{ start: countShared(), end: sequence.nextTokenIndex }]);

  const cached = sequence.nextTokenIndex;
  const total = tokens.length - cached;
  const report = () => {
    const done = sequence.nextTokenIndex - cached;
    options.onEvent({ type: "progress", label: "Reading the prompt", done, total });
  };
  const evaluateUpTo = async (end: number) => {
    for (let start = sequence.nextTokenIndex; start < end; start += batchSize) {
      options.signal.throwIfAborted();
      report();
      await sequence.evaluateWithoutGeneratingNewTokens(
        tokens.slice(start, Math.min(end, start + batchSize)),
      );
    }
  };

  if (cached < prefix.length) {
    await evaluateUpTo(prefix.length);
    await prefixes.keep(prefix, sequence).catch((error) => {
      const text = `The evaluated prompt could not be kept for the next run. ${messageOf(error)}`;
      options.onEvent({ type: "notice", level: "warning", text });
    });
  }
  await evaluateUpTo(tokens.length);
  if (total > 0) report();
  return cached;
}
