import type MiniSearch from "minisearch";
import type { Named } from "./extensions.ts";

export interface Searchable extends Named {
  body?: string;
  /** Multiplies the score. */
  weight?: number;
}

const indexes = new WeakMap<readonly Searchable[], MiniSearch>();

/** The items that share words with `query`, best first (BM25, forgiving endings and typos). */
export async function rankByWords<Item extends Searchable>(
  items: readonly Item[],
  query: string,
): Promise<Item[]> {
  const index = indexes.get(items) ?? (await indexOf(items));
  indexes.set(items, index);
  const hits = index.search(query, {
    boost: { name: 3, description: 2 },
    prefix: (word) => word.length > 3,
    fuzzy: (word) => (word.length > 4 ? 0.25 : false),
    boostDocument: (id) => items[id]?.weight ?? 1,
  });
  return hits.flatMap(({ id }) => items[id] ?? []);
}

async function indexOf(items: readonly Searchable[]): Promise<MiniSearch> {
  const { default: Index } = await import("minisearch");
  // Scripts written without spaces are searched by character. Even reading this pattern is too slow for start-up.
  const word =
    /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]|\p{Lu}?\p{Ll}+|(?:(?!\p{sc=Han})[\p{L}\p{M}])+|\p{N}+/gu;
  const index = new Index({
    fields: ["name", "description", "body"],
    tokenize: (text) => text.match(word) ?? [],
  });
  index.addAll(items.map(({ name, description, body }, id) => ({ id, name, description, body })));
  return index;
}

export function cosineSimilarity(a: readonly number[], b: readonly number[]): number {
  const dot = (x: readonly number[], y: readonly number[]) =>
    x.reduce((sum, value, index) => sum + value * (y[index] ?? 0), 0);
  return dot(a, b) / (Math.sqrt(dot(a, a) * dot(b, b)) || 1);
}

/** Reciprocal rank fusion: joins rankings whose scores are on different scales. Ties go to the first. */
export function fuse<Item>(...rankings: Item[][]): Item[] {
  const DAMPING = 10;
  const scores = new Map<Item, number>();
  for (const ranking of rankings)
    for (const [rank, item] of ranking.entries())
      scores.set(item, (scores.get(item) ?? 0) + 1 / (DAMPING + rank));
  return [...scores].sort(([, a], [, b]) => b - a).map(([item]) => item);
}
