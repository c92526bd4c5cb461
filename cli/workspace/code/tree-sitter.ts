import { Language, Parser } from "web-tree-sitter";
import { type Asset, readAsset } from "../../system/assets.ts";

let started: Promise<void> | undefined;

export async function loadParser(grammar: Asset): Promise<Parser> {
  started ??= Parser.init({ wasmBinary: readAsset("tree-sitter"), locateFile: String });
  await started;
  return new Parser().setLanguage(await Language.load(readAsset(grammar)));
}
