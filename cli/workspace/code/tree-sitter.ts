import { readFileSync } from "node:fs";
import { Language, Parser } from "web-tree-sitter";
import { type Asset, assetPath } from "../../system/runtime.ts";

let started: Promise<void> | undefined;

export async function loadParser(grammar: Asset): Promise<Parser> {
  started ??= Parser.init({ wasmBinary: readFileSync(assetPath("tree-sitter")), locateFile: String });
  await started;
  return new Parser().setLanguage(await Language.load(readFileSync(assetPath(grammar))));
}
