import { distance } from "fastest-levenshtein";

const letters = (word: string) => [...word].sort().join("");

/** The name that `typed` is a slip of the keyboard away from, if there is one. */
export function nearestWord(typed: string, names: readonly string[]): string | undefined {
  const word = typed.toLowerCase();
  const slips = (name: string) => distance(word, name);
  // Two letters swapped are two edits, but one slip.
  const allowed = (name: string) => (name.length > 7 || letters(name) === letters(word) ? 2 : 1);
  return names.filter((name) => slips(name) <= allowed(name)).sort((a, b) => slips(a) - slips(b))[0];
}
