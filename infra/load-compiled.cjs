// Loads a chunk of the bundle from V8's compiled form, which saves about a third of a short turn.
// That form suits one Node only, so it is kept beside the source and made by whichever Node first runs it.
const fs = require("node:fs");
const { Script } = require("node:vm");

/** @param {string} source @param {string} filename @param {string} cachePath */
function compileAndKeep(source, filename, cachePath) {
  const { setFlagsFromString } = require("node:v8");
  const temporary = `${cachePath}.${process.pid}`;
  const file = fs.openSync(temporary, "wx");
  // Otherwise V8 compiles each function only when it is first called, and there is nothing to keep.
  setFlagsFromString("--no-lazy");
  const script = new Script(source, { filename });
  setFlagsFromString("--lazy");
  fs.writeFileSync(file, script.createCachedData());
  fs.closeSync(file);
  fs.renameSync(temporary, cachePath);
  return script;
}

/** @param {string} filename @returns {Script} */
function scriptOf(filename) {
  const source = fs.readFileSync(filename, "utf8");
  const cachePath = `${filename}.${process.version}-${process.arch}.v8`;
  try {
    if (fs.existsSync(cachePath))
      return new Script(source, { filename, cachedData: fs.readFileSync(cachePath) });
    return compileAndKeep(source, filename, cachePath);
  } catch {
    // An install that cannot be written to works the same, only slower.
    return new Script(source, { filename });
  }
}

/** Fills `chunk.exports` from the function in the `.js` file beside it. @param {NodeJS.Module} chunk */
module.exports = (chunk) => {
  const filename = chunk.filename.replace(/\.cjs$/, ".js");
  scriptOf(filename).runInThisContext()(chunk, require, chunk.filename);
};
