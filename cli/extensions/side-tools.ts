import * as z from "zod/mini";
import { defineTool, type Tool } from "../../shared/agent/tool.ts";
import type { ExtensionHost } from "./extensions.ts";
import type { Part } from "./offer.ts";
import { cosineSimilarity } from "./ranking.ts";

const ANSWER_TOKENS = 2000;
const MAX_TEXTS = 64;

/** `embed` comes with an embedding model. `llm` and `compact` cost tokens only where they are `wanted`. */
export function sideToolsPart(wanted: readonly string[], host: ExtensionHost): Part {
  const tools = [llmTool(), compactTool()].filter(({ name }) => wanted.includes(name));
  if (host.embed) tools.push(embedTool(host));
  return (_tokens, allows) => ({ tools: tools.filter(({ name }) => allows(name)) });
}

function llmTool(): Tool {
  return defineTool({
    name: "llm",
    description: "Ask a model one side question. It has no tools and sees only the prompt.",
    effects: () => [],
    schema: z.object({ prompt: z.string() }),
    async run({ prompt }, { complete }) {
      const { text, finish } = await complete({
        system: "Answer briefly.",
        text: prompt,
        maxOutputTokens: ANSWER_TOKENS,
      });
      return { text: finish === "length" ? `${text}\n[The answer was cut off here.]` : text };
    },
  });
}

function compactTool(): Tool {
  return defineTool({
    name: "compact",
    description: "Replace the steps so far with a summary, to make room.",
    effects: () => [],
    schema: z.object({}),
    async run(_input, context) {
      context.requestCompaction();
      return { text: "Compacted. Go on with the task." };
    },
  });
}

function embedTool(host: ExtensionHost): Tool {
  return defineTool({
    name: "embed",
    description: "Get one text's embedding, or how similar the first of several is to each other one.",
    effects: () => [],
    schema: z.object({ texts: z.array(z.string()).check(z.minLength(1), z.maxLength(MAX_TEXTS)) }),
    subject: ({ texts }) => texts.join(" | "),
    async run({ texts }, { signal }) {
      if (!host.embed) throw new Error("The route in use has no embedding model.");
      const [first = [], ...others] = await host.embed(texts, signal);
      if (others.length === 0)
        return { text: `${first.length} dimensions: ${first.map((value) => +value.toFixed(4)).join(",")}` };
      const lines = others.map(
        (other, index) => `texts[${index + 1}]: ${cosineSimilarity(first, other).toFixed(3)}`,
      );
      return { text: `Cosine similarity to texts[0]:\n${lines.join("\n")}` };
    },
  });
}
