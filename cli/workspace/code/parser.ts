import { extname } from "node:path";
import type { Node, Parser } from "web-tree-sitter";
import { readAsset } from "../../system/assets.ts";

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
/** Recovering from errors can take far longer than parsing. Work is counted in reports of progress, of which a megabyte of code makes about 10,000. */
const MOST_PROGRESS_REPORTS = 50_000;

let runtime: Promise<typeof import("web-tree-sitter")> | undefined;
const parsers = new Map<Grammar, Promise<Parser>>();

export function grammarOf(path: string): Grammar | undefined {
  return GRAMMARS[extname(path).toLowerCase()];
}

async function loadParser(grammar: Grammar): Promise<Parser> {
  runtime ??= import("web-tree-sitter").then(async (library) => {
    await library.Parser.init({ wasmBinary: readAsset("tree-sitter"), locateFile: String });
    return library;
  });
  const { Language, Parser } = await runtime;
  return new Parser().setLanguage(await Language.load(readAsset(`${grammar}-grammar`)));
}

/** What `read` makes of a file's syntax tree. Undefined when there is no grammar for it, or it is too much to parse. */
export async function withTree<T>(
  path: string,
  text: string,
  read: (root: Node, grammar: Grammar) => T,
): Promise<T | undefined> {
  const grammar = grammarOf(path);
  if (!grammar || text.length > MOST_PARSED_CHARS) return undefined;
  const loading = parsers.get(grammar) ?? loadParser(grammar);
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
