// The part of node-llama-cpp that polycode calls. The package is fetched on first use and is no
// dependency, so its own types are not at hand; the model suite checks these against the real thing.

/** The tokens that have been evaluated, with the model's state after each. */
export interface Sequence {
  readonly nextTokenIndex: number;
  compareContextTokens(tokens: number[]): { firstDifferentIndex: number };
  eraseContextTokenRanges(ranges: { start: number; end: number }[]): Promise<void>;
  evaluateWithoutGeneratingNewTokens(tokens: number[]): Promise<void>;
  /** Evaluates `tokens`, then yields tokens until the model ends its turn. The newest is not yet evaluated. */
  evaluate(
    tokens: number[],
    options: { temperature: number; grammarEvaluationState?: object },
  ): AsyncIterable<number>;
  saveStateToFile(path: string): Promise<unknown>;
  loadStateFromFile(path: string, options: { acceptRisk: true }): Promise<void>;
}

export interface Weights {
  trainContextSize: number;
  fileInfo: {
    metadata: {
      tokenizer: { chat_template?: string; ggml: { model: string; tokens: string[]; token_type?: number[] } };
    };
  };
  tokens: {
    bos: number | null;
    bosString: string | null;
    eosString: string | null;
    shouldPrependBosToken: boolean;
  };
  tokenize(text: string, controlTokens: boolean, options?: "trimLeadingSpace"): number[];
  detokenize(tokens: number[], controlTokens: boolean, lastTokens?: number[]): string;
  createContext(options: {
    contextSize: { max: number };
    batchSize?: number;
    flashAttention?: boolean;
  }): Promise<{ contextSize: number; getSequence(): Sequence }>;
}

export interface Llama {
  gpu: string | false;
  cpuMathCores: number;
  maxThreads: number;
  llamaCppRelease: { release: string };
  loadModel(options: { modelPath: string; loadSignal: AbortSignal }): Promise<Weights>;
  createGrammar(options: { grammar: string }): Promise<object>;
  dispose(): Promise<void>;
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
  LlamaGrammarEvaluationState: new (options: { model: Weights; grammar: object }) => object;
}
