/**
 * The pieces that byte-pair tokenizers tend to cut text into: a word, up to three digits, a run of
 * punctuation or of white space, or any other character.
 */
const PIECE = / ?[A-Z]?[a-z]+| ?[A-Z]+(?![a-z])|\d{1,3}| ?[!-/:-@[-`{-~]+\n*|\s+|./gsu;

/** A quick count of tokens that errs on the high side. */
export function estimateTokens(text: string): number {
  let tokens = 0;
  for (const [piece] of text.matchAll(PIECE)) tokens += Math.ceil(piece.length / 6);
  return tokens;
}
