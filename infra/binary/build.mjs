// Builds build/polycode for this platform: the same bundle as the npm package's, with Bun as its runtime.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { copyFile, readFile, rm, writeFile } from "node:fs/promises";
import { basename, join, resolve } from "node:path";
import { bundle } from "../bundle.mjs";
import { BUN_PACKAGE, pinnedTool } from "../pinned-tools.mjs";

const OUT = "build";
const STAGE = join(OUT, "stage");

const { platform, arch } = process;
const exe = platform === "win32" ? ".exe" : "";
const abi = platform === "linux" ? "-gnu" : platform === "win32" ? "-msvc" : "";
const NATIVE_ASSETS = {
  [`rg${exe}`]: `node_modules/@vscode/ripgrep-${platform}-${arch}/bin/rg${exe}`,
  "libsql.node": `node_modules/@libsql/${platform}-${arch}${abi}/index.node`,
};

/**
 * Two libraries look for an addon by its package's name. Bun would look in the working folder, and so run a
 * project's code. libsql gets the embedded one, and pi-tui does without, as it does in the npm package.
 * @type {[file: RegExp, lookup: string, replacement: string][]}
 */
const LOOKUPS = [
  [/libsql[\\/]index\.js$/, "= requireNative()", '= require(__dirname + "/assets/libsql.node")'],
  [/pi-tui[\\/]dist[\\/]native-module-path\.js$/, "return Array.from(new Set(candidates))", "return []"],
];

/** @type {import("esbuild").Plugin} */
const noPackageLookups = {
  name: "no-package-lookups",
  setup(bundler) {
    for (const [filter, lookup, replacement] of LOOKUPS)
      bundler.onLoad({ filter }, async ({ path }) => {
        const source = await readFile(path, "utf8");
        if (!source.includes(lookup)) throw new Error(`${path} has changed. See how it finds its addon now.`);
        return { contents: source.replace(lookup, replacement) };
      });
  },
};

const BUN_FLAGS = [
  ...["--compile", "--bytecode", "--minify", "--format=esm", "--splitting", "--asset=assets"],
  // Most of a turn's code runs a few times, and compiling it to machine code costs more than it saves.
  "--compile-jit-policy=32",
  // A project's files must not set polycode's variables, or run code in it.
  ...["--no-compile-autoload-dotenv", "--no-compile-autoload-bunfig"],
  // The local engine is a package on disk.
  "--compile-autoload-package-json",
];

await rm(OUT, { recursive: true, force: true });
const { chunks, notices } = await bundle(
  {
    entryPoints: { polycode: "infra/binary/main.mjs" },
    plugins: [noPackageLookups],
    define: { __dirname: "import.meta.dirname" },
    outdir: STAGE,
  },
  NATIVE_ASSETS,
);
for (const { path, contents } of chunks) await writeFile(join(STAGE, basename(path)), contents);

const binary = resolve(OUT, `polycode${exe}`);
const bun = join(pinnedTool("bun"), BUN_PACKAGE, "bin", `bun${exe}`);
execFileSync(bun, ["build", "polycode.js", "--outfile", binary, ...BUN_FLAGS], {
  cwd: STAGE,
  stdio: "inherit",
});
await rm(STAGE, { recursive: true });

const digest = createHash("sha256").update(await readFile(binary));
await writeFile(`${binary}.sha256`, `${digest.digest("hex")}  ${basename(binary)}\n`);
await copyFile("LICENSE", join(OUT, "LICENSE"));
const runtimeNotice = await readFile("infra/binary/runtime-notice.txt", "utf8");
await writeFile(join(OUT, "THIRD-PARTY-NOTICES.txt"), `${runtimeNotice}\n${notices}`);
