import * as z from "zod/mini";
import type { Notify } from "../../shared/agent/events.ts";
import { head, shorten } from "../../shared/agent/prompt/cut.ts";
import { defineTool } from "../../shared/agent/tool.ts";
import { messageOf } from "../../shared/errors.ts";
import { fits, toolsTokens } from "../../shared/models/tokens.ts";
import { oneLine } from "../../shared/terminal-text.ts";
import type { Embedder } from "../providers/provider.ts";
import { findNamed, type Kind } from "./collection.ts";
import type { ExtensionHost } from "./extensions.ts";
import type { Part } from "./offer.ts";
import { linesFrom, offsetSchema } from "./offer.ts";
import { cosineSimilarity, fuse, rankByWords, type Searchable } from "./ranking.ts";

const RESULTS = 5;
const RESULT_TOKENS = 200;
/** Small embedding models read no further than this. */
const EMBEDDED_TOKENS = 400;
const EMBEDDING_BATCH = 64;
const WEIGHTS = new Map([
  ["low", 0.8],
  ["high", 1.2],
  ["critical", 1.4],
]);

export interface Memory extends Searchable {
  /** All of it, as the model reads it. */
  text: string;
  /** Goes into every request, without being searched for. */
  standing: boolean;
}

export const MEMORIES: Kind<Memory> = {
  folders: ["memories", "knowledge"],
  fileName: "memory.md",
  grouped: true,
  read({ name, fields, body }) {
    const title = fields.text("title");
    const summary = fields.text("summary") ?? fields.text("content");
    if (!summary && !body) throw new Error("it has no summary, content or body");
    return {
      name,
      description: [title, summary, ...(fields.list("tags") ?? [])].join(" "),
      body,
      weight: WEIGHTS.get(fields.word("importance")?.toLowerCase() ?? ""),
      text: [title ? `## ${title} (${name})` : `## ${name}`, summary, body].filter(Boolean).join("\n"),
      standing: fields.word("context")?.toLowerCase() === "auto",
    };
  },
};

export function memoriesPart(memories: readonly Memory[], host: ExtensionHost, notify: Notify): Part {
  const tool = searchTool(memories, ranker(memories, host, notify));
  const standing = memories
    .filter((memory) => memory.standing)
    .sort((a, b) => (b.weight ?? 1) - (a.weight ?? 1));
  const notes = standing.map(({ text }) => `${text}\n`).join("\n");
  return (tokens, allows) => {
    const tools = allows(tool.name) ? [tool] : [];
    const room = Math.max(0, tokens - toolsTokens(tools));
    if (fits(notes, room)) return { tools, instructions: notes.trim() };
    return {
      tools,
      instructions: `${head(notes, Math.max(0, room - 15))}\n[More notes are in search_memories.]`.trim(),
      notice: "Not every note marked context: auto fits in a request. The model can search for the rest.",
    };
  };
}

type Ranker = (query: string, signal: AbortSignal) => Promise<Memory[]>;

function searchTool(memories: readonly Memory[], rank: Ranker) {
  return defineTool({
    name: "search_memories",
    description: "Search the user's saved notes and decisions.",
    effects: () => [],
    schema: z.object({ query: z.string(), offset: offsetSchema }),
    async run({ query, offset }, { signal }) {
      const named = offset === undefined ? undefined : findNamed(memories, query);
      if (named) return linesFrom(named.text, offset, "search_memories");
      const best = (await rank(query, signal)).slice(0, RESULTS);
      return { text: best.map(excerpt).join("\n\n") || "No memory matches. Try other words." };
    },
  });
}

function excerpt({ name, text }: Memory): string {
  if (fits(text, RESULT_TOKENS)) return text;
  return `${shorten(text, RESULT_TOKENS)}\n[For all of it, use query "${name}" with offset 1.]`;
}

/** By words, and by meaning too when there is an embedding model. Memories are embedded once for each route. */
function ranker(memories: readonly Memory[], host: ExtensionHost, notify: Notify): Ranker {
  // One model's vectors mean nothing beside another's.
  const embedded = new WeakMap<Embedder, number[][]>();
  return async (query, signal) => {
    const byWords = await rankByWords(memories, query);
    const { embed } = host;
    if (!embed) return byWords;
    const vectors = embedded.get(embed) ?? [];
    embedded.set(embed, vectors);
    try {
      for (let start = vectors.length; start < memories.length; start += EMBEDDING_BATCH) {
        const batch = memories
          .slice(start, start + EMBEDDING_BATCH)
          .map(({ text }) => shorten(host.redact(text), EMBEDDED_TOKENS));
        vectors.splice(start, batch.length, ...(await embed(batch, signal)));
      }
      const [asked = []] = await embed([query], signal);
      const byMeaning = memories
        .map((memory, index) => ({ memory, score: cosineSimilarity(asked, vectors[index] ?? []) }))
        .sort((a, b) => b.score - a.score);
      return fuse(
        byMeaning.slice(0, RESULTS).map(({ memory }) => memory),
        byWords,
      );
    } catch (error) {
      signal.throwIfAborted();
      notify(
        "warning",
        `Memories were ranked by words alone. Embedding failed: ${oneLine(messageOf(error), 200)}`,
      );
      return byWords;
    }
  };
}
