// Builds build/polycode for this platform: the same bundle as the npm package's, with Bun as its runtime.
import { execFileSync } from "node:child_process";
import { readFile, rm, writeFile } from "node:fs/promises";
import { isBuiltin } from "node:module";
import { basename, join, resolve } from "node:path";
import { bundle } from "../bundle.mjs";
import { BUN_PACKAGE, pinnedTool } from "../pinned-tools.mjs";

const OUT = "build";
const STAGE = join(OUT, "stage");

const { platform, arch } = process;
const exe = platform === "win32" ? ".exe" : "";
const abi = platform === "linux" ? "-gnu" : platform === "win32" ? "-msvc" : "";
const bunFolder = join(pinnedTool("bun"), BUN_PACKAGE);

/**
 * libsql works out its addon's package at run time, and the binary has none.
 * @type {import("esbuild").Plugin}
 */
const embeddedAddon = {
  name: "embedded-addon",
  setup(bundler) {
    bundler.onLoad({ filter: /[\\/]libsql[\\/]index\.js$/ }, async ({ path }) => ({
      contents: (await readFile(path, "utf8")).replace(
        "= requireNative()",
        '= require(__dirname + "/assets/libsql.node")',
      ),
    }));
  },
};

await rm(OUT, { recursive: true, force: true });
const { chunks, metafile, notices } = await bundle(
  {
    entryPoints: { polycode: "infra/binary/main.mjs" },
    plugins: [embeddedAddon],
    define: { __dirname: "import.meta.dirname" },
    outdir: STAGE,
  },
  {
    [`rg${exe}`]: `node_modules/@vscode/ripgrep-${platform}-${arch}/bin/rg${exe}`,
    "libsql.node": `node_modules/@libsql/${platform}-${arch}${abi}/index.node`,
  },
);
console.log(
  [
    ...new Set(
      Object.values(metafile.inputs)
        .flatMap((i) => i.imports)
        .filter((i) => i.external && !isBuiltin(i.path))
        .map((i) => i.path),
    ),
  ].filter((p) => !p.startsWith(".")),
);
for (const { path, contents } of chunks) await writeFile(join(STAGE, basename(path)), contents);

execFileSync(
  join(bunFolder, "bin", `bun${exe}`),
  [
    ...["build", "polycode.js", "--outfile", resolve(OUT, `polycode${exe}`), "--asset=assets"],
    ...["--compile", "--bytecode", "--minify", "--format=esm", "--splitting"],
    // A project's files must not set polycode's variables, or run code in it.
    ...["--no-compile-autoload-dotenv", "--no-compile-autoload-bunfig"],
    // The local engine is a package on disk.
    "--compile-autoload-package-json",
  ],
  { cwd: STAGE, stdio: "inherit" },
);
await writeFile(join(OUT, "THIRD-PARTY-NOTICES.txt"), notices);
