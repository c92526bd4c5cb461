// Builds the npm package's dist/. Node starts CommonJS faster than ES modules, but esbuild splits only
// ES modules into lazily loaded chunks, so the chunks are made first and converted afterwards.
import { chmod, rm, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { build, transform } from "esbuild";
import { bundle, CORE } from "./bundle.mjs";

const OUT = "dist";
const ENTRIES = { polycode: "cli/main.ts", index: "cli/index.ts" };
const FOR_NODE = /** @type {const} */ ({ format: "cjs", platform: "node", target: "node20", minify: true });

/**
 * esbuild would give each of the core's hundreds of exports a getter, twice over, and copy each namespace that it
 * imports. That takes longer than the chunk's own code. No export is ever reassigned, so plain objects will do.
 * @param {string} chunk
 */
function withPlainBindings(chunk) {
  /** @param {string} names */
  const members = (names) => names.replace(/([\w$]+) as ([\w$]+)/g, "$2: $1");
  return chunk
    .replace(/^export \{([^}]*)\};$/m, (_all, names) => `module.exports = {${members(names)}};`)
    .replace(/^import \* as (\w+) from ("node:[\w/]+");$/gm, "var $1 = require($2);");
}

/** @param {string} text */
async function toCommonJs(text) {
  const { code } = await transform(text, {
    ...FOR_NODE,
    supported: { "dynamic-import": false },
    define: { "import.meta.url": "__filename", "import.meta.filename": "__filename" },
    logLevel: "error",
  });
  return code;
}

/**
 * esbuild leaves regular expressions as they are, and one wide character makes V8 widen the whole text.
 * @param {string} code
 */
const inAscii = (code) =>
  code.replace(/[\x80-\uffff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);

await rm(OUT, { recursive: true, force: true });
const { chunks, notices } = await bundle({ entryPoints: ENTRIES, external: ["libsql"], outdir: OUT });
await build({
  ...FOR_NODE,
  entryPoints: ["infra/load-compiled.ts"],
  bundle: true,
  outfile: `${OUT}/load.cjs`,
});

for (const { path, text } of chunks) {
  const name = basename(path, ".js");
  if (name in ENTRIES) {
    // An entry keeps esbuild's form, in which an ES module can import its exports by name.
    const code = (await toCommonJs(text)).replaceAll('require("./', 'require("./load.cjs").load("./');
    await writeFile(join(OUT, `${name}.cjs`), code);
  } else {
    const isCore = text.includes(`// ${CORE}\n`);
    const code = isCore ? inAscii(await toCommonJs(withPlainBindings(text))) : await toCommonJs(text);
    await writeFile(join(OUT, `${name}.js`), `(function(module,require,__filename,__dirname){${code}\n})`);
  }
}
await writeFile(join(OUT, "THIRD-PARTY-NOTICES.txt"), notices);
await chmod(join(OUT, "polycode.cjs"), 0o755);
