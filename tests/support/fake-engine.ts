// Stands in for node-llama-cpp where no real model is at hand. The model suite checks the same things on the real one.
import { readFileSync, writeFileSync } from "node:fs";

export const templateOf = (name) =>
  readFileSync(new URL(`../cli/providers/local/fixtures/${name}.jinja`, import.meta.url), "utf8");

const CONTROL = ["<|im_start|>", "<|im_end|>", "<|channel|>", "<|message|>"];
const USER_DEFINED = [
  "<tool_call>",
  "</tool_call>",
  "<tool_response>",
  "</tool_response>",
  "<think>",
  "</think>",
];
export const MARKERS = [...CONTROL, ...USER_DEFINED];
const MARKER = new RegExp(`(${MARKERS.join("|").replaceAll(/(?<=<)\||\|(?=>)/g, "\\|")})`);

let unprintable = 0x100;
/** GPT-2's spelling of each byte. */
const BYTES = Array.from({ length: 256 }, (_, byte) =>
  String.fromCharCode(/[!-~¡-¬®-ÿ]/.test(String.fromCharCode(byte)) ? byte : unprintable++),
);

const spell = (text) => [...Buffer.from(text)];
const tokenize = (text) =>
  text.split(MARKER).flatMap((part, index) => (index % 2 ? [256 + MARKERS.indexOf(part)] : spell(part)));

/** A token is a byte or a marker. Each of `replies` is one reply; given as `{spelt}`, it uses no marker tokens. */
export function fakeEngine(replies = [], template = templateOf("smollm3")) {
  let held = [];
  let reply = [];
  const seen = { evaluated: 0, grammars: [], prompts: [] };
  const sequence = {
    get nextTokenIndex() {
      return held.length;
    },
    compareContextTokens: (tokens) => ({
      firstDifferentIndex: [...held, -1].findIndex((token, index) => token !== tokens[index]),
    }),
    eraseContextTokenRanges: async ([{ start, end }]) => void held.splice(start, end - start),
    async evaluateWithoutGeneratingNewTokens(tokens) {
      held.push(...tokens);
      seen.evaluated += tokens.length;
    },
    async *evaluate(tokens, { grammarEvaluationState }) {
      held.push(...tokens);
      if (!grammarEvaluationState) {
        seen.prompts.push([...held]);
        const next = replies.shift();
        reply = next.spelt ? spell(next.spelt) : tokenize(next);
      }
      while (reply.length > 0) {
        const token = reply.shift();
        yield token;
        held.push(token);
      }
    },
    saveStateToFile: async (path) => writeFileSync(path, JSON.stringify(held)),
    loadStateFromFile: async (path) => {
      held = JSON.parse(readFileSync(path, "utf8"));
    },
  };
  const token_type = [...BYTES.map(() => 1), ...CONTROL.map(() => 3), ...USER_DEFINED.map(() => 4)];
  const weights = {
    trainContextSize: 65_536,
    fileInfo: {
      metadata: {
        tokenizer: {
          chat_template: template,
          ggml: { model: "gpt2", tokens: [...BYTES, ...MARKERS], token_type },
        },
      },
    },
    tokens: { bos: null, bosString: null, eosString: "<|im_end|>", shouldPrependBosToken: false },
    tokenize,
    detokenize: (tokens, control) =>
      tokens
        .filter((token) => control || token_type[token] !== 3)
        .map((token) => MARKERS[token - 256] ?? String.fromCharCode(token))
        .join(""),
    createContext: async ({ contextSize }) => ({ contextSize: contextSize.max, getSequence: () => sequence }),
  };
  const llama = {
    gpu: false as const,
    cpuMathCores: 1,
    maxThreads: 1,
    llamaCppRelease: { release: "fake" },
    loadModel: async () => weights,
    createGrammar: async ({ grammar }) => ({ number: seen.grammars.push(grammar) }),
    dispose: async () => {},
  };
  const engine = { getLlama: async () => llama, LlamaGrammarEvaluationState: class {} };
  return { engine, sequence, seen, textOf: (tokens) => weights.detokenize(tokens, true) };
}
