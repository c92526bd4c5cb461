import { readFileSync } from "node:fs";
import { Language, Parser } from "web-tree-sitter";
import { MAX_TIMER_MS } from "../../../shared/timers.ts";
import { type Asset, assetPath } from "../../system/runtime.ts";

let started: Promise<void> | undefined;

export async function loadParser(grammar: Asset): Promise<Parser> {
  // With nothing else to wait for, Node would stand still until V8 has optimised the grammar in the background.
  const busy = setTimeout(() => {}, MAX_TIMER_MS);
  try {
    started ??= Parser.init({ wasmBinary: readFileSync(assetPath("tree-sitter")), locateFile: String });
    await started;
    return new Parser().setLanguage(await Language.load(readFileSync(assetPath(grammar))));
  } finally {
    clearTimeout(busy);
  }
}
