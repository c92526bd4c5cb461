// Bundles server/web into one module of gzipped files, which Node and Workers import alike on the first request for one.
import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { basename } from "node:path";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";

const OUT = "server/pages/built.js";

/** The preview's stand-in for `CHART_SCRIPTS`, in their order. */
export const CHART_FILES = [
  "node_modules/react/umd/react.production.min.js",
  "node_modules/react-dom/umd/react-dom.production.min.js",
  "node_modules/react-is/umd/react-is.production.min.js",
  "node_modules/recharts/umd/Recharts.js",
];

/**
 * The manifests of a package and of all that it depends on, which its own bundle holds.
 * @param {string} name
 * @returns {string[]}
 */
function manifestsUnder(name) {
  const path = `node_modules/${name}/package.json`;
  const { dependencies = {} } = JSON.parse(readFileSync(path, "utf8"));
  return [
    path,
    ...Object.keys(dependencies)
      .filter((other) => !other.startsWith("@types/"))
      .flatMap(manifestsUnder),
  ];
}

/** Resolves to what the pages are made of, for the licence notices. */
export async function buildPages() {
  const { outputFiles, metafile } = await build({
    entryPoints: {
      landing: "server/web/landing/main.ts",
      play: "server/web/play/main.tsx",
      preview: "server/web/preview/main.ts",
      admin: "server/web/admin/main.tsx",
    },
    bundle: true,
    minify: true,
    format: "iife",
    target: ["chrome123", "firefox120", "safari17.5"],
    outdir: "assets",
    metafile: true,
    write: false,
  });
  const files = new Map(outputFiles.map(({ path, text }) => [basename(path), text]));
  const charts = CHART_FILES.map((path) => readFileSync(path, "utf8"));
  files.set("charts.js", charts.join("\n;"));
  files.set("icon.svg", readFileSync("server/web/common/icon.svg", "utf8"));
  // The preview may load nothing, so its script is inline.
  files.set(
    "preview.html",
    `<!doctype html><title>Preview</title><script>${files.get("preview.js")}</script>`,
  );
  files.delete("preview.js");

  const assets = [...files].map(([name, text]) => [
    name,
    {
      version: createHash("sha256").update(text).digest("hex").slice(0, 16),
      gzipBase64: gzipSync(text).toString("base64"),
    },
  ]);
  writeFileSync(OUT, `export const ASSETS = new Map(${JSON.stringify(assets)});\n`);
  return { metafile, copied: [...CHART_FILES, ...manifestsUnder("recharts")] };
}

if (process.argv[1] === fileURLToPath(import.meta.url)) await buildPages();
