// Builds the npm package's dist/. Node starts CommonJS faster than ES modules, but esbuild splits only
// ES modules into lazily loaded chunks, so the chunks are made first and converted afterwards.
import { chmod, copyFile, rm, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { transform } from "esbuild";
import { bundle } from "./bundle.mjs";

const OUT = "dist";
/** Bytes that compile faster than a second file loads. */
const SMALL_CHUNK = 20_000;

await rm(OUT, { recursive: true, force: true });
const { chunks, notices } = await bundle({
  entryPoints: { polycode: "cli/main.ts", index: "cli/index.ts" },
  external: ["libsql"],
  outdir: OUT,
  outExtension: { ".js": ".cjs" },
});
await copyFile("infra/load-compiled.cjs", join(OUT, "load-compiled.cjs"));

for (const { path, text } of chunks) {
  const { code } = await transform(text, {
    format: "cjs",
    // Marks the exports, so that an ES module can import them by name.
    platform: "node",
    target: "node20",
    minify: true,
    supported: { "dynamic-import": false },
    define: { "import.meta.url": "__filename", "import.meta.filename": "__filename" },
  });
  const target = join(OUT, basename(path));
  if (code.length > SMALL_CHUNK && basename(path) !== "index.cjs") {
    await writeFile(
      target.replace(/\.cjs$/, ".js"),
      `(function(module,require,__filename,__dirname){${code}\n})`,
    );
    await writeFile(target, 'require("./load-compiled.cjs")(module);\n');
  } else await writeFile(target, code);
}
await writeFile(join(OUT, "THIRD-PARTY-NOTICES.txt"), notices);
await chmod(join(OUT, "polycode.cjs"), 0o755);
