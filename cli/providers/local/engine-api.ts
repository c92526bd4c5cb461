// The part of node-llama-cpp that polycode calls. The package is fetched on first use and is no
// dependency, so its own types are not at hand; the model suite checks these against the real thing.
import type { Json, JsonObject } from "../../../shared/json.ts";

export interface EngineCall {
  type: "functionCall";
  name: string;
  params: Json;
  result: string;
  /** Marks the first of the calls that one reply made. */
  startsNewChunk: boolean;
}

export type HistoryItem =
  { type: "system" | "user"; text: string } | { type: "model"; response: (string | EngineCall)[] };

export type Functions = Record<string, { description: string; params: JsonObject }>;

export interface ChatWrapper {
  generateContextState(options: { chatHistory: HistoryItem[]; availableFunctions?: Functions }): {
    contextText: { tokenize(tokenizer: unknown): number[] };
  };
}

export interface Sequence {
  tokenMeter: { usedInputTokens: number; usedOutputTokens: number };
  compareContextTokens(tokens: number[]): { firstDifferentIndex: number };
}

export interface Weights {
  tokenizer: unknown;
  trainContextSize: number;
  createContext(options: {
    contextSize: { max: number };
    batchSize?: number;
  }): Promise<{ contextSize: number; getSequence(): Sequence }>;
}

export interface Llama {
  gpu: string | false;
  cpuMathCores: number;
  maxThreads: number;
  loadModel(options: { modelPath: string; loadSignal: AbortSignal }): Promise<Weights>;
  dispose(): Promise<void>;
}

export interface Chat {
  generateResponse(
    history: HistoryItem[],
    options: {
      functions?: Functions;
      maxParallelFunctionCalls: number;
      maxTokens: number;
      temperature: number;
      repeatPenalty: false;
      contextShift: { size: number };
      signal: AbortSignal;
      onResponseChunk(chunk: { type?: "segment"; text: string }): void;
    },
  ): Promise<{
    response: string;
    functionCalls?: { functionName: string; params?: Json }[];
    metadata: { stopReason: string };
  }>;
}

export interface Engine {
  getLlama(options: {
    gpu: "auto" | false;
    build: "never";
    skipDownload: true;
    progressLogs: false;
    logLevel: "error";
    logger(level: string, message: string): void;
  }): Promise<Llama>;
  resolveChatWrapper(
    weights: Weights,
    options: { warningLogs: false; customWrapperSettings: JsonObject },
  ): ChatWrapper;
  LlamaChat: new (options: { contextSequence: Sequence; chatWrapper: ChatWrapper }) => Chat;
}
