import type { Message, ModelRequest, ToolSpec } from "./model.ts";

/**
 * The pieces that byte-pair tokenizers tend to cut text into: a long run of letters and digits (a hash,
 * base64), a word, up to three digits, punctuation, white space, or any other character.
 */
const PIECE =
  /((?=[A-Za-z+/]{0,15}\d)[A-Za-z\d+/]{16,})|[ ._(/-]?([A-Z]?[a-z]+|[A-Z]+(?![a-z]))|\d{1,3}| ?([!-/:-@[-`{-~]+)\n*|(\s+)|./gsu;

const LONGEST_REAL_WORD = 14;
const MESSAGE_OVERHEAD = 6;
/** About what a screenshot costs once a provider has scaled it. */
const IMAGE_TOKENS = 1_600;

function pieceTokens([piece, noise, word, punctuation, space]: RegExpMatchArray): number {
  if (noise) return noise.length * 0.72;
  if (word) return word.length > LONGEST_REAL_WORD ? word.length * 0.6 : Math.max(1, word.length / 5.5);
  if (punctuation) return Math.max(1, punctuation.length / 2.4);
  if (space) return 1 + space.length / 12;
  const code = piece.codePointAt(0) ?? 0;
  if (code < 0x80) return 1;
  if (code < 0x530) return 0.7;
  return code < 0x10000 ? 1.3 : 3;
}

/** A quick count of tokens that errs on the high side. Counting stops once it passes `enough`. */
export function estimateTokens(text: string, enough = Number.POSITIVE_INFINITY): number {
  let tokens = 0;
  for (const match of text.matchAll(PIECE)) {
    tokens += pieceTokens(match);
    if (tokens > enough) break;
  }
  return Math.ceil(tokens);
}

export function fits(text: string, tokens: number): boolean {
  return text.length * 3 <= tokens || estimateTokens(text, tokens) <= tokens;
}

/** How many UTF-16 units from the start of `text` fit in `tokens`. */
export function lengthWithin(text: string, tokens: number): number {
  let left = tokens;
  for (const match of text.matchAll(PIECE)) {
    const cost = pieceTokens(match);
    // Only ASCII and spaces make long pieces, so cutting inside one never splits a character.
    if (cost > left)
      return match.index + (match[0].length > 2 ? Math.floor((match[0].length * left) / cost) : 0);
    left -= cost;
  }
  return text.length;
}

// Messages and tools never change, so each is counted once however many requests carry it.
const counted = new WeakMap<object, number>();

function countOnce(item: object, text: () => string): number {
  const tokens = counted.get(item) ?? MESSAGE_OVERHEAD + estimateTokens(text());
  counted.set(item, tokens);
  return tokens;
}

export function messagesTokens(messages: readonly Message[]): number {
  const textOf = (message: Message) =>
    message.role === "assistant"
      ? [
          message.text + (message.reasoning?.text ?? ""),
          ...message.toolCalls.map((call) => `call function ${call.name} ${call.arguments}`),
        ].join("\n")
      : message.text;
  const images = messages.flatMap((message) => (message.role === "user" && message.images) || []);
  const inText = messages.reduce((sum, message) => sum + countOnce(message, () => textOf(message)), 0);
  return inText + images.length * IMAGE_TOKENS;
}

export function toolsTokens(tools: readonly ToolSpec[]): number {
  const textOf = ({ name, description, parameters }: ToolSpec) =>
    JSON.stringify([name, description, parameters]);
  return tools.reduce((sum, tool) => sum + countOnce(tool, () => textOf(tool)), 0);
}

export function promptTokens(request: Pick<ModelRequest, "system" | "messages" | "tools">): number {
  return (
    MESSAGE_OVERHEAD +
    estimateTokens(request.system) +
    toolsTokens(request.tools) +
    messagesTokens(request.messages)
  );
}
