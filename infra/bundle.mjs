// What the npm package and the binary have in common: the source, bundled into chunks, and the files that it reads.
import { copyFile, mkdir, readFile } from "node:fs/promises";
import { basename, join, resolve } from "node:path";
import { build } from "esbuild";
import { buildPages } from "./build-pages.mjs";
import { builtInProxy } from "./release/built-in-proxy.mjs";
import { thirdPartyNotices } from "./release/notices.mjs";

/** With its static imports, all that a plain turn runs. */
export const CORE = "cli/commands/program.ts";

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
      contents: `import "./${CORE}"; export * from ${JSON.stringify(path)};`,
      resolveDir: ".",
    }));
  },
};

/**
 * What esbuild drops from a library is what no chunk uses, and the SDKs use all of zod. With a copy of their own,
 * the core holds only the small part that polycode uses.
 * @type {import("esbuild").Plugin}
 */
const zodForSdks = {
  name: "zod-for-sdks",
  setup(bundler) {
    const suffix = "?sdk";
    bundler.onResolve({ filter: /^zod|^\./ }, async ({ path, importer, kind, resolveDir, pluginData }) => {
      const isFromSdk = path.startsWith("zod") && importer.includes("node_modules");
      if (!isFromSdk && pluginData !== suffix) return undefined;
      return { ...(await bundler.resolve(path, { kind, resolveDir })), suffix };
    });
    bundler.onLoad({ filter: /[\\/]zod[\\/]/ }, async (file) =>
      file.suffix ? { contents: await readFile(file.path), pluginData: suffix } : undefined,
    );
  },
};

/**
 * Copies the assets into `outdir`, and resolves to the chunks, as ES modules, and the licences of all that they hold.
 * @param {import("esbuild").BuildOptions & { outdir: string }} options
 * @param {Record<string, string>} moreAssets The path of each, by the name that it is to have.
 */
export async function bundle({ plugins = [], ...options }, moreAssets = {}) {
  // First, since the CLI holds the proxy, and the proxy holds its pages.
  const pages = await buildPages();
  const { outputFiles, metafile } = await build({
    bundle: true,
    splitting: true,
    format: "esm",
    platform: "node",
    target: "node20",
    mainFields: ["module", "main"],
    // Its ES module declares a `require` of its own, which would hide the real one.
    alias: { "web-tree-sitter": "./node_modules/web-tree-sitter/web-tree-sitter.cjs" },
    plugins: [...plugins, builtInProxy(process.env.POLYCODE_BUILT_IN_PROXY_URL), oneCoreChunk, zodForSdks],
    ...options,
    metafile: true,
    write: false,
  });

  /** @type {string[]} */
  const listed = Object.values(JSON.parse(await readFile("cli/system/assets.json", "utf8")));
  const assets = {
    ...Object.fromEntries(listed.map((path) => [basename(path), `node_modules/${path}`])),
    ...moreAssets,
  };
  await mkdir(join(options.outdir, "assets"), { recursive: true });
  for (const [name, path] of Object.entries(assets))
    await copyFile(path, join(options.outdir, "assets", name));

  const notices = thirdPartyNotices([metafile, pages.metafile], [...pages.copied, ...Object.values(assets)]);
  return { chunks: outputFiles, metafile, notices };
}
