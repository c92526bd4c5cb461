import bash from "highlight.js/lib/languages/bash";
import css from "highlight.js/lib/languages/css";
import go from "highlight.js/lib/languages/go";
import json from "highlight.js/lib/languages/json";
import python from "highlight.js/lib/languages/python";
import rust from "highlight.js/lib/languages/rust";
import typescript from "highlight.js/lib/languages/typescript";
import xml from "highlight.js/lib/languages/xml";
import { createLowlight } from "lowlight";
import type { ComponentChild } from "preact";
import { useMemo, useRef } from "preact/hooks";
import { copyFrom } from "../../common/copy.ts";

const lowlight = createLowlight({
  bash,
  css,
  go,
  json,
  python,
  rust,
  typescript,
  javascript: typescript,
  xml,
});
lowlight.registerAlias({ typescript: ["js", "jsx", "mjs"] });

/** Longer code stays plain, since some grammars are slow on it. */
const MAX_HIGHLIGHTED_CHARS = 50_000;

type SyntaxNode = ReturnType<typeof lowlight.highlight>["children"][number];

function viewOf(node: SyntaxNode): ComponentChild {
  if (node.type !== "element") return node.type === "text" ? node.value : null;
  return <span class={[node.properties.className].flat().join(" ")}>{node.children.map(viewOf)}</span>;
}

export function Code({ text, language = "" }: { text: string; language?: string }) {
  const code = useRef<HTMLElement>(null);
  const content = useMemo(
    () =>
      text.length <= MAX_HIGHLIGHTED_CHARS && lowlight.registered(language)
        ? lowlight.highlight(language, text).children.map(viewOf)
        : text,
    [text, language],
  );
  return (
    <div class="code">
      <pre class="lines">
        <code ref={code}>{content}</code>
      </pre>
      <button type="button" onClick={(event) => code.current && copyFrom(code.current, event.currentTarget)}>
        Copy
      </button>
    </div>
  );
}
