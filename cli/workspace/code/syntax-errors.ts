import type { Node } from "web-tree-sitter";
import { withTree } from "./parser.ts";

export interface Fault {
  line: number;
  message: string;
}

/** What does not parse, in order. The grammars lag behind their languages, so valid code may have some. */
export async function syntaxErrorsIn(path: string, text: string): Promise<Fault[]> {
  const faults = await withTree(path, text, (root, grammar) =>
    root.hasError ? unparsed(root) : grammar === "python" ? misindented(root) : [],
  );
  return (faults ?? []).sort((a, b) => a.line - b.line);
}

function unparsed(root: Node): Fault[] {
  const faults: Fault[] = [];
  const pending = [root];
  for (let node = pending.pop(); node; node = pending.pop()) {
    const inner = node.children.filter((child) => child.hasError || child.isMissing);
    for (const child of inner) pending.push(child);
    if (inner.length > 0) continue;
    const [line, last] = [node.startPosition.row + 1, node.endPosition.row + 1];
    const span = last > line ? `something in the ${last - line + 1} lines from here` : "this";
    faults.push({ line, message: node.isMissing ? `${node.type} is missing` : `${span} does not parse` });
  }
  return faults;
}

/** Python's grammar lets these pass, and they are what an edit most often gets wrong. */
function misindented(root: Node): Fault[] {
  return [root, ...root.descendantsOfType("block")].flatMap((block) => {
    const statements = block.namedChildren.filter(({ isExtra }) => !isExtra);
    const [first] = statements;
    if (!first)
      return block === root
        ? []
        : { line: block.startPosition.row + 1, message: "an indented block must follow" };
    const column = block === root ? 0 : first.startPosition.column;
    const stray = statements.find(
      ({ startPosition: start }, at) =>
        start.column !== column && start.row > (statements[at - 1]?.endPosition.row ?? -1),
    );
    return stray ? { line: stray.startPosition.row + 1, message: "the indentation does not match" } : [];
  });
}
