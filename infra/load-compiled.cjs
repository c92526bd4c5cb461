// Loads a chunk of the bundle from V8's compiled form, which saves about a third of a short turn.
// That form suits one Node only, so it is kept beside the source and made by whichever Node first runs it.
const { createHash } = require("node:crypto");
const fs = require("node:fs");
const { Script } = require("node:vm");

/** V8 trusts what it is given, and crashes on a damaged cache. So each file starts with the digest of the rest. */
const DIGEST_BYTES = 32;
/** @param {Buffer} data */
const digestOf = (data) => createHash("sha256").update(data).digest();

/** @param {string} cachePath */
function readIntact(cachePath) {
  if (!fs.existsSync(cachePath)) return undefined;
  const stored = fs.readFileSync(cachePath);
  const data = stored.subarray(DIGEST_BYTES);
  return digestOf(data).equals(stored.subarray(0, DIGEST_BYTES)) ? data : undefined;
}

/** @param {string} source @param {string} filename @param {string} cachePath */
function compileAndKeep(source, filename, cachePath) {
  const temporary = `${cachePath}.${process.pid}`;
  const file = fs.openSync(temporary, "wx");
  try {
    const { setFlagsFromString } = require("node:v8");
    // Otherwise V8 compiles each function only when it is first called, and there is nothing to keep.
    setFlagsFromString("--no-lazy");
    const script = new Script(source, { filename });
    setFlagsFromString("--lazy");
    const data = script.createCachedData();
    fs.writeFileSync(file, Buffer.concat([digestOf(data), data]));
    fs.renameSync(temporary, cachePath);
    return script;
  } finally {
    fs.closeSync(file);
    fs.rmSync(temporary, { force: true });
  }
}

/** @param {string} filename @returns {Script} */
function scriptOf(filename) {
  const source = fs.readFileSync(filename, "utf8");
  const cachePath = `${filename}.${process.version}-${process.arch}.v8`;
  try {
    const cachedData = readIntact(cachePath);
    // V8 rejects a cache that was made under other flags, and then compiles the source as usual.
    return cachedData
      ? new Script(source, { filename, cachedData })
      : compileAndKeep(source, filename, cachePath);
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
