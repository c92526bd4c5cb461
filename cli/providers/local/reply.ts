// Draws one reply from the model, token by token: its text, then at most one call.
import { randomUUID } from "node:crypto";
import { stringAt, tryParseObject } from "../../../shared/json.ts";
import { InlineReasoning, type Split } from "../../../shared/models/inline-reasoning.ts";
import type { CallOptions, ModelReply, ToolCall } from "../../../shared/models/model.ts";
import { CALL_CLOSING, CALL_OPENING } from "./chat-template.ts";
import type { Sequence, Weights } from "./engine-api.ts";

/** Low enough to copy code faithfully. At zero, small models fall into loops. */
const TEMPERATURE = 0.2;
/** gpt-oss marks the parts of a reply with control tokens. The agent reads its calls, and this precedes an answer. */
const CHANNEL = "<|channel|>";
const ANSWER_HEADER = /^<\|channel\|>(?:final<\|message\|>|\w*$)/;
const ORDINARY_TOKEN = 1;
/** A byte-level vocabulary spells these bytes with the letters from U+0100 on, and every other byte as itself. */
const UNPRINTABLE_BYTES = Array.from({ length: 256 }, (_, byte) => byte).filter(
  (byte) => byte <= 0x20 || (byte >= 0x7f && byte <= 0xa0) || byte === 0xad,
);

export interface ReplySource {
  weights: Weights;
  /** Holds all of the prompt but `unevaluated`. */
  sequence: Sequence;
  unevaluated: number[];
  maxTokens: number;
  /** Makes the grammar's state for what follows `<tool_call>`. Without it, a call is left in the text. */
  startGrammar?: () => Promise<object>;
}

export type Reply = Pick<ModelReply, "text" | "toolCalls" | "finish"> & { outputTokens: number };

export class ReplyWriter {
  readonly #written: number[] = [];
  #isCutOff = false;

  constructor(
    private readonly source: ReplySource,
    private readonly options: CallOptions,
  ) {}

  /** Left to go on after a call, a small model adds calls that guess at its result. A step here is cheap. */
  async write(): Promise<Reply> {
    const { text, callBegins } = await this.#writeText();
    const call = callBegins ? await this.#writeCall(callBegins) : undefined;
    return {
      text,
      toolCalls: call ? [call] : [],
      finish: this.#isCutOff ? "length" : "stop",
      outputTokens: this.#written.length,
    };
  }

  /** `callBegins` holds the last tokens of a call's opening tag, which have yet to be evaluated. */
  async #writeText(): Promise<{ text: string; callBegins?: number[] }> {
    const { weights, unevaluated, startGrammar } = this.source;
    const reasoning = new InlineReasoning();
    let raw = "";
    let passedOn = 0;
    let text = "";
    const show = (split: Split) => {
      if (split.reasoning) this.options.onEvent({ type: "reasoning_delta", text: split.reasoning });
      if (split.text) this.options.onEvent({ type: "text_delta", text: split.text });
      text += split.text;
    };

    for await (const piece of this.#pieces(unevaluated)) {
      const openingAt = startGrammar ? callOpeningAt(raw, piece) : -1;
      if (openingAt >= 0) {
        const tagEnd = CALL_OPENING.slice(Math.max(0, raw.length - openingAt));
        show(reasoning.end());
        return {
          text: text.slice(0, text.length - (CALL_OPENING.length - tagEnd.length)),
          callBegins: weights.tokenize(tagEnd, true, "trimLeadingSpace"),
        };
      }
      raw += piece;
      const fresh = raw.replace(ANSWER_HEADER, "").slice(passedOn);
      passedOn += fresh.length;
      show(reasoning.push(fresh));
      if (!startGrammar && raw.includes(CALL_OPENING) && raw.trimEnd().endsWith(CALL_CLOSING)) break;
    }
    show(reasoning.end());
    return { text };
  }

  /** Nothing when the allowance ends before the call does. */
  async #writeCall(opening: number[]): Promise<ToolCall | undefined> {
    let json = "";
    for await (const piece of this.#pieces(opening, await this.source.startGrammar?.())) {
      json += piece;
      const name = /^\s*\{"name": "([^"]+)"/.exec(json)?.[1];
      const label = name ? `Writing a call to ${name}` : "Writing a call";
      this.options.onEvent({ type: "progress", label, done: this.#written.length, total: 0 });
      const call = piece.includes("}") ? tryParseObject(json) : undefined;
      if (call) {
        const id = `call_${randomUUID().slice(0, 8)}`;
        return { id, name: stringAt(call, "name") ?? "", arguments: JSON.stringify(call.arguments) };
      }
    }
    return undefined;
  }

  /** The text that the model writes after `tokens`, in whole characters. */
  async *#pieces(tokens: number[], grammarEvaluationState?: object): AsyncGenerator<string> {
    const { weights, sequence, maxTokens } = this.source;
    const written = this.#written;
    let decoded = written.length;
    let piece = "";
    this.#isCutOff = written.length >= maxTokens;
    if (this.#isCutOff) return;
    for await (const token of sequence.evaluate(tokens, {
      temperature: TEMPERATURE,
      grammarEvaluationState,
    })) {
      this.options.signal.throwIfAborted();
      written.push(token);
      const hasChannels = weights.detokenize(written.slice(0, 1), true) === CHANNEL;
      // Within a call, a control token can only be part of a string, such as a file's content.
      piece = decode(weights, written, decoded, hasChannels || grammarEvaluationState !== undefined);
      // A character's bytes may be spread over several tokens.
      if (!piece.endsWith("\ufffd")) {
        decoded = written.length;
        yield piece;
      }
      this.#isCutOff = written.length >= maxTokens;
      if (this.#isCutOff) return;
    }
    if (decoded < written.length) yield piece;
  }
}

/** Where in `before + piece` a call opens, or -1. Spelt out in the middle of a line, the tag is only being quoted. */
function callOpeningAt(before: string, piece: string): number {
  if (piece === CALL_OPENING) return before.length;
  const text = before + piece;
  const at = text.indexOf(CALL_OPENING, before.length - CALL_OPENING.length + 1);
  return at === 0 || text[at - 1] === "\n" ? at : -1;
}

/** The text of `tokens` from `start` on. With many byte-level vocabularies, the engine's own turns `a != b` into `a!= b`. */
function decode(weights: Weights, tokens: number[], start: number, controlTokens: boolean): string {
  const { model, tokens: spellings, token_type } = weights.fileInfo.metadata.tokenizer.ggml;
  if (model !== "gpt2") return weights.detokenize(tokens.slice(start), controlTokens, tokens.slice(0, start));
  const byteOf = (letter: string) => UNPRINTABLE_BYTES[letter.charCodeAt(0) - 0x100] ?? letter.charCodeAt(0);
  const bytesOf = (token: number) =>
    token_type?.[token] === ORDINARY_TOKEN
      ? Uint8Array.from(spellings[token] ?? "", byteOf)
      : Buffer.from(weights.detokenize([token], controlTokens));
  return Buffer.concat(tokens.slice(start).map(bytesOf)).toString();
}
