// Bundles the CLI into dist/. Node starts CommonJS faster than ES modules, but esbuild splits only
// ES modules into lazily loaded chunks, so the chunks are made first and converted afterwards.
import { chmod, mkdir, rm, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { build, transform } from "esbuild";

const OUT = "dist";

const { outputFiles } = await build({
  entryPoints: { polycode: "cli/main.ts", index: "cli/index.ts" },
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20",
  mainFields: ["module", "main"],
  external: ["libsql", "@vscode/ripgrep"],
  outdir: OUT,
  outExtension: { ".js": ".cjs" },
  write: false,
});

await rm(OUT, { recursive: true, force: true });
await mkdir(OUT);
await Promise.all(
  outputFiles.map(async ({ path, text }) => {
    const { code } = await transform(text, {
      format: "cjs",
      target: "node20",
      minify: true,
      supported: { "dynamic-import": false },
      define: { "import.meta.url": "__filename" },
    });
    await writeFile(join(OUT, basename(path)), code);
  }),
);
await chmod(join(OUT, "polycode.cjs"), 0o755);
