// Files of packages that are read at run time and not bundled. The build copies each into dist/assets.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, dirname, join } from "node:path";
import ASSETS from "./assets.json";

export type Asset = keyof typeof ASSETS;

export function readAsset(name: Asset): Uint8Array<ArrayBuffer> {
  // In the bundle, this is the path of its own file.
  const here = import.meta.url;
  return readFileSync(
    here.endsWith(".ts")
      ? createRequire(here).resolve(ASSETS[name])
      : join(dirname(here), "assets", basename(ASSETS[name])),
  );
}
