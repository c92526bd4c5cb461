// Bundles the CLI into dist/. Node starts CommonJS faster than ES modules, but esbuild splits only
// ES modules into lazily loaded chunks, so the chunks are made first and converted afterwards.
import { chmod, copyFile, mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { basename, join, resolve } from "node:path";
import { build, transform } from "esbuild";
import { buildPages } from "./build-pages.mjs";
import { builtInProxy } from "./release/built-in-proxy.mjs";
import { thirdPartyNotices } from "./release/notices.mjs";

const OUT = "dist";
/** Bytes that compile faster than a second file loads. */
const SMALL_CHUNK = 20_000;

/** With its static imports, all that a plain turn runs. */
const CORE = "./cli/commands/program.ts";

/**
 * esbuild makes a chunk for each set of entry points that share code, which would scatter the core over sixty
 * files. When every lazy module imports the whole core, they all share it alike, and it is one.
 * @type {import("esbuild").Plugin}
 */
const oneCoreChunk = {
  name: "one-core-chunk",
  setup(bundler) {
    bundler.onResolve({ filter: /\.ts$/ }, ({ kind, path, resolveDir }) =>
      kind === "dynamic-import" || (kind === "entry-point" && path.endsWith("index.ts"))
        ? { path: resolve(resolveDir, path), namespace: "with-core" }
        : undefined,
    );
    bundler.onLoad({ filter: /./, namespace: "with-core" }, ({ path }) => ({
      contents: `import "${CORE}"; export * from ${JSON.stringify(path)};`,
      resolveDir: ".",
    }));
  },
};

// First, since the CLI holds the proxy, and the proxy holds its pages.
const pages = await buildPages();

const { outputFiles, metafile } = await build({
  entryPoints: { polycode: "cli/main.ts", index: "cli/index.ts" },
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20",
  mainFields: ["module", "main"],
  // Its ES module declares a `require` of its own, which would hide the real one once it is converted.
  alias: { "web-tree-sitter": "./node_modules/web-tree-sitter/web-tree-sitter.cjs" },
  external: ["libsql", "@vscode/ripgrep"],
  plugins: [builtInProxy(process.env.POLYCODE_BUILT_IN_PROXY_URL), oneCoreChunk],
  outdir: OUT,
  outExtension: { ".js": ".cjs" },
  metafile: true,
  write: false,
});

await rm(OUT, { recursive: true, force: true });
await mkdir(OUT);
await copyFile("infra/load-compiled.cjs", join(OUT, "load-compiled.cjs"));

/** @type {string[]} */
const assets = Object.values(JSON.parse(await readFile("cli/system/assets.json", "utf8"))).map(
  (path) => `node_modules/${path}`,
);
await mkdir(join(OUT, "assets"));
for (const path of assets) await copyFile(path, join(OUT, "assets", basename(path)));

for (const { path, text } of outputFiles) {
  const { code } = await transform(text, {
    format: "cjs",
    // Marks the exports, so that an ES module can import them by name.
    platform: "node",
    target: "node20",
    minify: true,
    supported: { "dynamic-import": false },
    define: { "import.meta.url": "__filename" },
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
await writeFile(
  join(OUT, "THIRD-PARTY-NOTICES.txt"),
  thirdPartyNotices([metafile, pages.metafile], [...pages.copied, ...assets]),
);
await chmod(join(OUT, "polycode.cjs"), 0o755);
