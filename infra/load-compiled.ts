// Loads the chunks of the npm package from V8's compiled form, which saves about a third of a short turn.
// That form suits one Node only, so it is not shipped. It is stored when a turn ends, and holds the functions that
// have run by then. Each new kind of turn adds its own, so it does not matter which kind came first.
import { createHash } from "node:crypto";
import { subscribe } from "node:diagnostics_channel";
import { accessSync, constants, mkdirSync, readFileSync, renameSync, rm, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Script } from "node:vm";
import { ownFolders, userHomeOf } from "../cli/config/paths.ts";

/** V8 trusts what it is given, and crashes on a damaged cache. So each file starts with the digest of the rest. */
const DIGEST_BYTES = 32;
/** After this many, little is left to add. */
const MOST_KINDS = 16;

interface Chunk {
  module: { exports: unknown };
  script: Script;
  /** The kinds of turn that its compiled form has seen. Undefined if it is not to be stored. */
  kinds?: string[];
}

const chunks = new Map<string, Chunk>();
const digestOf = (data: Uint8Array | string) => createHash("sha256").update(data).digest();

/** Beside the source, or among the user's own files where the install is not theirs to write. */
function findFolder(): string {
  try {
    accessSync(__dirname, constants.W_OK);
    return __dirname;
  } catch {
    return join(ownFolders(process.env, process.cwd(), userHomeOf(process.env)).cacheHome, "compiled");
  }
}

const folder = findFolder();
const cachePath = (name: string) => join(folder, `${name}.${process.version}-${process.arch}.v8`);

/** After the digest come the kinds, on a line of their own, and then V8's bytes. */
function readIntact(name: string): { kinds: string[]; cachedData?: Buffer } {
  try {
    const stored = readFileSync(cachePath(name));
    const body = stored.subarray(DIGEST_BYTES);
    if (!digestOf(body).equals(stored.subarray(0, DIGEST_BYTES))) return { kinds: [] };
    const end = body.indexOf("\n");
    return { kinds: body.toString("latin1", 0, end).trim().split(" "), cachedData: body.subarray(end + 1) };
  } catch {
    return { kinds: [] };
  }
}

function keep(name: string, script: Script, kinds: string[]): void {
  const draft = `${cachePath(name)}.${process.pid}`;
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    // V8 copies bytes that do not start at a multiple of eight.
    const line = kinds.join(" ").padEnd(MOST_KINDS * 16 - 1);
    const body = Buffer.concat([Buffer.from(`${line}\n`), script.createCachedData()]);
    writeFileSync(draft, Buffer.concat([digestOf(body), body]));
    renameSync(draft, cachePath(name));
  } catch {
    // Without it polycode works the same, only slower.
    rm(draft, { force: true }, () => {});
  }
}

subscribe("polycode:turn-ended", (turn) => {
  // The chunks in use tell the frontend and the tools, and `turn` the rest.
  const kind = digestOf(`${turn} ${[...chunks.keys()].sort()}`).toString("hex", 0, 4);
  for (const [name, { script, kinds }] of chunks) {
    if (!kinds || kinds.includes(kind) || kinds.length >= MOST_KINDS) continue;
    kinds.push(kind);
    keep(name, script, kinds);
  }
});

/** Bytes that compile faster than a second file is read. */
const SMALL_CHUNK = 20_000;

/** The `require` of the bundle. A chunk's file is one function, which Node's own loader never sees. */
export function load(specifier: string): unknown {
  if (!specifier.startsWith("./")) return require(specifier);
  const name = specifier.slice(2);
  const loaded = chunks.get(name);
  if (loaded) return loaded.module.exports;

  const filename = join(__dirname, name);
  const source = readFileSync(filename, "utf8");
  const { kinds, cachedData } = source.length > SMALL_CHUNK ? readIntact(name) : {};
  const script = new Script(source, { filename, cachedData });
  // V8 rejects what was compiled under other flags. It is kept for the runs that it suits.
  const chunk = { module: { exports: {} }, script, kinds: script.cachedDataRejected ? undefined : kinds };
  script.runInThisContext()(chunk.module, load, filename, __dirname);
  chunks.set(name, chunk);
  return chunk.module.exports;
}
