import { readFileSync } from "node:fs";
import { setFlagsFromString } from "node:v8";
import { Language, Parser } from "web-tree-sitter";
import { type Asset, assetPath } from "../../system/runtime.ts";

let started: Promise<void> | undefined;

export async function loadParser(grammar: Asset): Promise<Parser> {
  // V8 would spend longer optimising a lexer than a session spends parsing, and Node waits for it.
  setFlagsFromString("--liftoff-only");
  try {
    started ??= Parser.init({ wasmBinary: readFileSync(assetPath("tree-sitter")), locateFile: String });
    await started;
    return new Parser().setLanguage(await Language.load(readFileSync(assetPath(grammar))));
  } finally {
    // V8 takes compiled code only under the flags that it was made with.
    setFlagsFromString("--no-liftoff-only");
  }
}
