// Loads a chunk of the bundle from V8's compiled form, which saves about a third of a short turn.
// That form suits one Node only, so it is not shipped. It is kept beside the source when the first turn ends,
// because V8 has then compiled the functions that a turn needs and no others.
const { createHash } = require("node:crypto");
const { subscribe, unsubscribe } = require("node:diagnostics_channel");
const fs = require("node:fs");
const { Script } = require("node:vm");

const TURN_ENDED = "polycode:turn-ended";

/** V8 trusts what it is given, and crashes on a damaged cache. So each file starts with the digest of the rest. */
const DIGEST_BYTES = 32;
/** @param {Buffer} data */
const digestOf = (data) => createHash("sha256").update(data).digest();

/** @param {string} cachePath */
function readIntact(cachePath) {
  try {
    const stored = fs.readFileSync(cachePath);
    const data = stored.subarray(DIGEST_BYTES);
    return digestOf(data).equals(stored.subarray(0, DIGEST_BYTES)) ? data : undefined;
  } catch {
    return undefined;
  }
}

/** @param {Script} script @param {string} cachePath */
function keep(script, cachePath) {
  const temporary = `${cachePath}.${process.pid}`;
  try {
    fs.writeFileSync(temporary, "");
    const data = script.createCachedData();
    fs.writeFileSync(temporary, Buffer.concat([digestOf(data), data]));
    fs.renameSync(temporary, cachePath);
  } catch {
    // An install that cannot be written to works the same, only slower.
    fs.rm(temporary, { force: true }, () => {});
  }
}

/** Fills `chunk.exports` from the function in the `.js` file beside it. @param {NodeJS.Module} chunk */
module.exports = (chunk) => {
  const filename = chunk.filename.replace(/\.cjs$/, ".js");
  const cachePath = `${filename}.${process.version}-${process.arch}.v8`;
  const cachedData = readIntact(cachePath);
  // V8 rejects a cache that was made under other flags, and then compiles the source as usual.
  const script = new Script(fs.readFileSync(filename, "utf8"), { filename, cachedData });
  if (!cachedData) {
    subscribe(TURN_ENDED, function keepOnce() {
      setImmediate(() => unsubscribe(TURN_ENDED, keepOnce));
      keep(script, cachePath);
    });
  }
  script.runInThisContext()(chunk, require, chunk.filename, __dirname);
};
