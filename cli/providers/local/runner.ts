import { randomUUID } from "node:crypto";
import { availableParallelism } from "node:os";
import { messageOf } from "../../../shared/errors.ts";
import {
  type CallOptions,
  ModelError,
  type ModelReply,
  type ModelRequest,
} from "../../../shared/models/model.ts";
import { oneLine } from "../../../shared/terminal-text.ts";
import { grammarSchema, toFunctions, toHistory } from "./conversation.ts";
import type { ChatWrapper, Engine, Sequence } from "./engine-api.ts";

/** Low enough to copy code faithfully. At zero, small models fall into loops. */
const TEMPERATURE = 0.2;
/** A batch cannot be interrupted, and on a CPU a larger one is no faster. */
const CPU_BATCH_TOKENS = 128;

/** A model in memory. It takes one request at a time. */
export interface Runner {
  complete(request: ModelRequest, options: CallOptions): Promise<Omit<ModelReply, "model" | "costUsd">>;
  close(): Promise<void>;
}

interface Loaded {
  engine: Engine;
  wrapper: ChatWrapper;
  tokenizer: unknown;
  /** Holds the evaluated tokens, so a request pays only for what follows the prefix that it shares with the last. */
  sequence: Sequence;
  contextSize: number;
}

export async function startRunner(
  engine: Engine,
  { modelPath, maxContext, threads }: { modelPath: string; maxContext: number; threads?: number },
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
    const context = await weights.createContext({
      contextSize: { max: Math.min(maxContext, weights.trainContextSize) },
      batchSize: llama.gpu ? undefined : CPU_BATCH_TOKENS,
    });
    const loaded: Loaded = {
      engine,
      // Thinking aloud would take minutes a step on a CPU.
      wrapper: engine.resolveChatWrapper(weights, {
        warningLogs: false,
        customWrapperSettings: { qwen: { thoughts: "discourage" } },
      }),
      tokenizer: weights.tokenizer,
      sequence: context.getSequence(),
      contextSize: context.contextSize,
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

async function complete(loaded: Loaded, request: ModelRequest, { signal, onEvent }: CallOptions) {
  const { engine, wrapper, tokenizer, sequence, contextSize } = loaded;
  const history = toHistory(request);
  // The model is shown the real schemas, while its calls are held to their grammar versions.
  const availableFunctions = toFunctions(request.tools);
  const chatWrapper: ChatWrapper = Object.create(wrapper);
  chatWrapper.generateContextState = (state) =>
    wrapper.generateContextState({ ...state, availableFunctions });

  const prompt = chatWrapper.generateContextState({ chatHistory: history }).contextText.tokenize(tokenizer);
  const requested = prompt.length + request.maxOutputTokens;
  // Otherwise the engine would make room by silently dropping the start of the conversation.
  if (requested > contextSize) {
    const message = `The request needs ${requested} tokens, and the local model holds ${contextSize}.`;
    throw new ModelError("too_large", message, { limit: contextSize, requested });
  }

  const cached = sequence.compareContextTokens(prompt).firstDifferentIndex;
  const outputBefore = sequence.tokenMeter.usedOutputTokens;
  const chat = new engine.LlamaChat({ contextSequence: sequence, chatWrapper });
  const { response, functionCalls, metadata } = await chat.generateResponse(history, {
    functions: toFunctions(request.tools, grammarSchema),
    // Left to go on, a small model adds calls that guess at the first one's result. A step here is cheap.
    maxParallelFunctionCalls: 1,
    maxTokens: request.maxOutputTokens,
    temperature: TEMPERATURE,
    // Code repeats itself, and an edit must repeat the file exactly.
    repeatPenalty: false,
    contextShift: { size: 1 },
    signal,
    onResponseChunk({ type, text }) {
      if (text) onEvent({ type: type === "segment" ? "reasoning_delta" : "text_delta", text });
    },
  });
  return {
    text: response,
    toolCalls: (functionCalls ?? []).map(({ functionName, params = {} }) => ({
      id: `call_${randomUUID().slice(0, 8)}`,
      name: functionName,
      arguments: JSON.stringify(params),
    })),
    finish: metadata.stopReason === "maxTokens" ? ("length" as const) : ("stop" as const),
    usage: { input: prompt.length, output: sequence.tokenMeter.usedOutputTokens - outputBefore, cached },
  };
}
