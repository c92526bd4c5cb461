import { extname } from "node:path";
import type { Node, Parser } from "web-tree-sitter";

export type Grammar = "go" | "java" | "javascript" | "python" | "rust" | "tsx" | "typescript";

const GRAMMARS: Record<string, Grammar> = {
  ".go": "go",
  ".java": "java",
  ".js": "javascript",
  ".jsx": "javascript",
  ".mjs": "javascript",
  ".cjs": "javascript",
  ".py": "python",
  ".pyi": "python",
  ".rs": "rust",
  ".tsx": "tsx",
  ".ts": "typescript",
  ".mts": "typescript",
  ".cts": "typescript",
};

export const MOST_PARSED_CHARS = 2_000_000;
/** Recovering from errors can take far longer than parsing. The parser reports after each hundred steps. */
const MOST_PROGRESS_REPORTS = 50_000;

const parsers = new Map<Grammar, Promise<Parser>>();

export function grammarOf(path: string): Grammar | undefined {
  return GRAMMARS[extname(path).toLowerCase()];
}

/** What `read` makes of a file's syntax tree. Undefined when there is no grammar for it, or it is too much to parse. */
export async function withTree<T>(
  path: string,
  text: string,
  read: (root: Node, grammar: Grammar) => T,
): Promise<T | undefined> {
  const grammar = grammarOf(path);
  if (!grammar || text.length > MOST_PARSED_CHARS) return undefined;
  const loading =
    parsers.get(grammar) ??
    import("./tree-sitter.ts").then(({ loadParser }) => loadParser(`${grammar}-grammar`));
  parsers.set(grammar, loading);
  const parser = await loading;
  let reports = 0;
  // A parse that was given up would otherwise be resumed.
  parser.reset();
  const tree = parser.parse(text, null, { progressCallback: () => ++reports > MOST_PROGRESS_REPORTS });
  try {
    return tree ? read(tree.rootNode, grammar) : undefined;
  } finally {
    tree?.delete();
  }
}
