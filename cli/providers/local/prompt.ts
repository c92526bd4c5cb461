// Turns a request into a model's tokens.
import { randomUUID } from "node:crypto";
import { messageOf } from "../../../shared/errors.ts";
import { tryParseObject } from "../../../shared/json.ts";
import type { ToolCall } from "../../../shared/models/model.ts";
import { ChatTemplate, type Conversation } from "./chat-template.ts";
import type { Weights } from "./engine-api.ts";

/** GGUF's token types that the tokenizer picks out of text: unknown, control and user-defined. */
const MARKER_TYPES = [2, 3, 4];
/** Words that SmolLM3's template acts on when it finds them in a message. */
const TEMPLATE_SWITCHES = ["/think", "/no_think", "/system_override"];
/** Marks a place that no token may span. No text holds it by chance. */
const SEAM = randomUUID();

export interface Prompt {
  tokens: number[];
  /** How many of the tokens come before the first message, and so hold nothing of the conversation. */
  prefixLength: number;
}

export class PromptEncoder {
  readonly template: ChatTemplate;
  /** Matches the first character of any marker. */
  readonly #markerStart: RegExp;

  constructor(private readonly weights: Weights) {
    const { chat_template, ggml } = weights.fileInfo.metadata.tokenizer;
    if (!chat_template) throw new Error("it has no chat template");
    const { bosString, eosString } = weights.tokens;
    try {
      this.template = new ChatTemplate(chat_template, {
        bos_token: bosString ?? "",
        eos_token: eosString ?? "",
      });
    } catch (error) {
      throw new Error(`its chat template cannot be run here, so try --provider ollama: ${messageOf(error)}`);
    }
    const markers = ggml.tokens.filter(
      (text, token) => MARKER_TYPES.includes(ggml.token_type?.[token] ?? 0) && /^[<[]./.test(text),
    );
    const patterns = [...markers, ...TEMPLATE_SWITCHES].map((text) => text.replaceAll(/\W/g, "\\$&"));
    this.#markerStart = new RegExp(`(?=${patterns.join("|")}).`, "g");
  }

  encode(request: Conversation): Prompt {
    const conversation = this.#defuse(request);
    const tokens = this.#tokenize(conversation);
    const others = ["a", "b"].map((text) =>
      this.#tokenize({ ...conversation, messages: [{ role: "user", text }] }),
    );
    const prefixLength = tokens.findIndex((token, index) => others.some((other) => other[index] !== token));
    return { tokens, prefixLength };
  }

  /** A file that holds `<|im_end|>` must not end a message, so each marker in the text gets a seam through it. */
  #defuse({ system, messages, tools }: Conversation): Conversation {
    const defuse = (text: string) => text.replaceAll(this.#markerStart, `$&${SEAM}`);
    // Written afresh, JSON hides no marker behind an escape.
    const defuseJson = (value: unknown) => defuse(JSON.stringify(value));
    const defuseCall = ({ id, name, arguments: text }: ToolCall) => ({
      id: defuse(id),
      name: defuse(name),
      arguments: defuseJson(tryParseObject(text) ?? {}),
    });
    return {
      system: defuse(system),
      tools: JSON.parse(defuseJson(tools)),
      messages: messages.map((message) => ({
        ...message,
        text: defuse(message.text),
        ...(message.role === "assistant" && { toolCalls: message.toolCalls.map(defuseCall) }),
        ...(message.role === "tool" && { callId: defuse(message.callId), name: defuse(message.name) }),
      })),
    };
  }

  #tokenize(conversation: Conversation): number[] {
    const tokens = this.template
      .render(conversation)
      .split(SEAM)
      .flatMap((text, index) => this.weights.tokenize(text, true, index ? "trimLeadingSpace" : undefined));
    const { bos, shouldPrependBosToken } = this.weights.tokens;
    return shouldPrependBosToken && bos !== null && tokens[0] !== bos ? [bos, ...tokens] : tokens;
  }
}
