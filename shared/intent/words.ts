function entriesOf(list: string): string[] {
  return list
    .trim()
    .replaceAll("\n", ",")
    .split(",")
    .map((entry) => entry.trim());
}

/** Alternatives for a pattern, from a list with commas or line breaks between its entries. */
export function anyOf(list: string): string {
  return `(?:${entriesOf(list).join("|")})`;
}

/** Matches one of the entries as whole words, singular or plural, in lower-case text. */
export function words(list: string): RegExp {
  return new RegExp(`\\b${anyOf(list)}(?:e?s)?\\b`);
}

/** Matches text that begins with one of the entries, as whole words. */
export function opening(list: string): RegExp {
  return new RegExp(`^${anyOf(list)}\\b`);
}

export function wordsOf(text: string): string[] {
  return text.replaceAll(".js", "js").match(/[a-z\d+#]+(?:'t)?/g) ?? [];
}

const LONGEST_ENTRY = 3;

/** Plain words and short phrases, singular or plural. As a pattern, a list this long would be slow to compile. */
export class Lexicon {
  #entries: Set<string> | undefined;

  constructor(private readonly list: string) {}

  /** Whether an entry begins at this word. */
  isAt(sentence: readonly string[], index: number): boolean {
    this.#entries ??= new Set(entriesOf(this.list));
    for (let length = 1; length <= LONGEST_ENTRY; length++) {
      const phrase = sentence.slice(index, index + length).join(" ");
      for (const form of [phrase, phrase.replace(/s$/, ""), phrase.replace(/es$/, "")])
        if (this.#entries.has(form)) return true;
    }
    return false;
  }

  has(word: string): boolean {
    return this.isAt([word], 0);
  }

  isIn(sentence: readonly string[]): boolean {
    return sentence.some((_word, index) => this.isAt(sentence, index));
  }
}
