import { common, createLowlight } from "lowlight";
import { blue, cyan, dim, green, magenta, type Paint, plain, red, yellow } from "./paint.ts";

type Node = ReturnType<typeof lowlight.highlight>["children"][number];

/** Longer code is left plain, as highlighting it would hold up the keyboard. */
const LONGEST = 50_000;
const lowlight = createLowlight(common);

const SCOPES: [Paint, string][] = [
  [magenta, "keyword selector-tag doctag template-tag"],
  [green, "string regexp addition"],
  [yellow, "number literal symbol bullet"],
  [blue, "title section name selector-class selector-id"],
  [cyan, "built_in type attr attribute variable"],
  [dim, "comment meta quote"],
  [red, "deletion"],
];
const PAINTS = new Map<string, Paint>(
  SCOPES.flatMap(([paint, scopes]) => scopes.split(" ").map((scope) => [`hljs-${scope}`, paint] as const)),
);

/** The code's lines, each painted on its own so that any of them can be shown alone. */
export function highlight(code: string, info = ""): string[] {
  const [language = ""] = info.split(/[\s,{]/);
  if (code.length > LONGEST || !lowlight.registered(language)) return code.split("\n");
  return painted(lowlight.highlight(language, code).children, plain).split("\n");
}

function painted(nodes: Node[], paint: Paint): string {
  const pieces = nodes.map((node) => {
    if (node.type === "text") return node.value.split("\n").map(paint).join("\n");
    if (node.type !== "element") return "";
    const [scope = ""] = String(node.properties.className).split(",");
    return painted(node.children, PAINTS.get(scope) ?? paint);
  });
  return pieces.join("");
}
