// Finds what a file defines, by the types of its syntax tree's nodes. The grammars' own queries take far longer to load.
import type { Node } from "web-tree-sitter";
import type { Definition } from "../../../shared/files/outline.ts";
import { type Grammar, withTree } from "./parser.ts";

/** By a node's type, the word that an outline puts before its name. A function needs none. */
type Kinds = Record<string, string>;

const SCRIPT: Kinds = {
  function_declaration: "",
  generator_function_declaration: "",
  method_definition: "",
  class_declaration: "class",
  abstract_class_declaration: "class",
  interface_declaration: "interface",
  type_alias_declaration: "type",
  enum_declaration: "enum",
  internal_module: "namespace",
  variable_declarator: "",
  assignment_expression: "",
  field_definition: "",
  public_field_definition: "",
  pair: "",
  call_expression: "test",
};

const KINDS: Record<Grammar, Kinds> = {
  javascript: SCRIPT,
  typescript: SCRIPT,
  tsx: SCRIPT,
  python: { function_definition: "", class_definition: "class" },
  go: { function_declaration: "", method_declaration: "", type_spec: "type" },
  rust: {
    function_item: "",
    function_signature_item: "",
    struct_item: "struct",
    enum_item: "enum",
    trait_item: "trait",
    impl_item: "impl",
    mod_item: "mod",
    type_item: "type",
    macro_definition: "macro",
  },
  java: {
    method_declaration: "",
    constructor_declaration: "",
    class_declaration: "class",
    interface_declaration: "interface",
    enum_declaration: "enum",
    record_declaration: "record",
  },
};

const FUNCTION = /^(?:arrow_function|function_expression|generator_function|class)$/;
const TEST = /^(?:describe|suite|test|it)(?:\.\w+)?$/;
const WRAPPER = /^(?:decorated_definition|export_statement)$/;
const PREFACE = /comment$|^(?:attribute_item|decorator)$/;
/** Each step back through a run of comments takes as long as the run. */
const MOST_PREFACES = 100;
/** Deeper ones are of no use in an outline. */
const MOST_DEPTH = 8;

export async function definitionsOf(path: string, text: string): Promise<Definition[]> {
  return (await withTree(path, text, (root, grammar) => collect(root, KINDS[grammar]))) ?? [];
}

function collect(root: Node, kinds: Kinds): Definition[] {
  const top: Definition[] = [];
  const open: { members: Definition[]; endIndex: number }[] = [];
  for (const node of root.descendantsOfType(Object.keys(kinds))) {
    while ((open.at(-1)?.endIndex ?? Infinity) <= node.startIndex) open.pop();
    const name = open.length < MOST_DEPTH && nameOf(node, open.length === 0);
    if (!name) continue;
    const members: Definition[] = [];
    const [start, end] = [firstRow(node) + 1, node.endPosition.row + 1];
    (open.at(-1)?.members ?? top).push({ name, kind: kinds[node.type] ?? "", start, end, members });
    open.push({ members, endIndex: node.endIndex });
  }
  return top;
}

/** Undefined for a node that defines nothing worth listing, such as a local variable or an ordinary call. */
function nameOf(node: Node, isOutermost: boolean): string | undefined {
  const field = (name: string) => node.childForFieldName(name);
  switch (node.type) {
    case "variable_declarator":
    case "assignment_expression":
    case "field_definition":
    case "public_field_definition":
    case "pair": {
      const isLong = isOutermost && node.type !== "pair" && node.endPosition.row > node.startPosition.row;
      const name = node.firstNamedChild?.type.endsWith("_pattern")
        ? null
        : (field("name") ?? field("left") ?? field("key") ?? field("property"));
      return isLong || FUNCTION.test((field("value") ?? field("right"))?.type ?? "") ? name?.text : undefined;
    }
    case "call_expression": {
      const callee = field("function");
      const isTest = callee && callee.endIndex - callee.startIndex < 30 && TEST.test(callee.text);
      const title = isTest ? field("arguments")?.firstNamedChild : null;
      return title?.type.endsWith("string") ? title.text.slice(1, -1) : undefined;
    }
    case "impl_item":
      return typeName(field("type"));
    default:
      return [typeName(field("receiver")), field("name")?.text].filter(Boolean).join(".");
  }
}

function typeName(node: Node | null): string | undefined {
  return (node?.descendantsOfType("type_identifier")[0] ?? node)?.text;
}

/** With the decorators and the comments that stand directly above it. */
function firstRow(node: Node): number {
  let first = node.type === "variable_declarator" || node.type === "type_spec" ? soleParent(node) : node;
  if (first.parent && WRAPPER.test(first.parent.type)) first = first.parent;
  for (let taken = 0; taken < MOST_PREFACES; taken++) {
    const above = first.previousSibling;
    if (!above || !PREFACE.test(above.type)) break;
    const startsLine = above.previousSibling?.endPosition.row !== above.startPosition.row;
    const { row, column } = above.endPosition;
    // Rust's doc comments hold their line break, and so end on the next row.
    if (row + Math.sign(column) < first.startPosition.row || (!startsLine && above.startPosition.column > 0))
      break;
    first = above;
  }
  return first.startPosition.row;
}

function soleParent(node: Node): Node {
  return node.parent?.namedChildCount === 1 ? node.parent : node;
}
