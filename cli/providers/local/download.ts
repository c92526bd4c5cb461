import { createHash } from "node:crypto";
import { createReadStream, createWriteStream, statSync } from "node:fs";
import { rename, rm, statfs } from "node:fs/promises";
import { basename, dirname } from "node:path";
import { pipeline } from "node:stream/promises";
import { codeOf, messageOf, UsageError } from "../../../shared/errors.ts";
import type { Fetch } from "../../../shared/models/http.ts";
import { type CallOptions, ModelError } from "../../../shared/models/model.ts";
import { ifExists } from "../../system/files.ts";

const STALL_MS = 60_000;
const PROGRESS_STEPS = 500;
const HASH_CHUNK_BYTES = 2 ** 20;
const REFUSALS = [401, 403, 404, 451];

export interface RemoteFile {
  url: string;
  headers: Record<string, string>;
  size: number;
  /** A large file's is the SHA-256 of its bytes. A small one has only Git's, a SHA-1 that also covers its size. */
  hash: string;
  isLarge: boolean;
}

/** The hub will not give this model to this user, so trying again is of no use. */
export class Refusal extends UsageError {
  constructor(readonly fact: string) {
    super(
      `${fact}. Check the name, set HF_TOKEN if the model is gated, ` +
        "or pass --model another hub name or the path of a GGUF file.",
    );
  }
}

export function throwIfRefused(status: number, url: string, name: string): void {
  if (REFUSALS.includes(status)) throw new Refusal(`${new URL(url).host} does not offer ${name} (${status})`);
}

export function formatSize(bytes: number): string {
  return bytes >= 1e9 ? `${(bytes / 1e9).toFixed(1)} GB` : `${Math.ceil(bytes / 1e6)} MB`;
}

export function sizeOf(files: Map<string, RemoteFile>): number {
  return [...files.values()].reduce((sum, { size }) => sum + size, 0);
}

/** Runs `write` if the disk has room for `size` bytes, of which `taken` are there already. */
export async function withRoom(
  { path, size, taken }: { path: string; size: number; taken: number },
  write: () => Promise<void>,
): Promise<void> {
  const diskFull = new Error(
    `The disk has no room for ${basename(path)} (${formatSize(size)}) in ${dirname(path)}. ` +
      "Free some space, or set POLYCODE_HOME to a folder on another disk.",
  );
  const { bavail, bsize } = await statfs(dirname(path));
  if (bavail * bsize < size - taken) throw diskFull;
  await write().catch((error) => {
    throw codeOf(error) === "ENOSPC" || codeOf(error) === "EDQUOT" ? diskFull : error;
  });
}

/** Goes on from where an earlier attempt stopped. `path` appears only once the whole file has the right hash. */
export async function download(file: RemoteFile, path: string, fetch: Fetch, options: CallOptions) {
  // The hash in the name keeps the start of one version from being joined to the end of another.
  const partial = `${path}.${file.hash.slice(0, 12)}.part`;
  const name = basename(path);
  const have = ifExists(() => statSync(partial).size) ?? 0;

  if (have < file.size) {
    await withRoom({ path, size: file.size, taken: have }, async () => {
      const size = have
        ? `${formatSize(file.size - have)} left of ${formatSize(file.size)}`
        : formatSize(file.size);
      const text = `Downloading ${name} (${size}) into ${dirname(path)}`;
      options.onEvent({ type: "notice", level: "info", text });
      await receive({ file, partial, have, label: name }, fetch, options).catch((error) => {
        options.signal.throwIfAborted();
        if (codeOf(error) || error instanceof Refusal) throw error;
        const advice = "What has arrived is kept: run the command again to go on.";
        throw new ModelError("unavailable", `The download of ${name} stopped. ${messageOf(error)}`, {
          advice,
        });
      });
    });
  }

  const hash = file.isLarge ? createHash("sha256") : createHash("sha1").update(`blob ${file.size}\0`);
  await pipeline(createReadStream(partial, { highWaterMark: HASH_CHUNK_BYTES }), hash, {
    signal: options.signal,
  });
  if (hash.digest("hex") !== file.hash) {
    await rm(partial);
    throw new Error(
      `${name} did not match its ${file.isLarge ? "SHA-256" : "SHA-1"} and was deleted. Run the command again to fetch it afresh.`,
    );
  }
  await rename(partial, path);
}

interface Transfer {
  file: RemoteFile;
  partial: string;
  have: number;
  label: string;
}

async function receive({ file, partial, have, label }: Transfer, fetch: Fetch, options: CallOptions) {
  const connection = new AbortController();
  const stall = setTimeout(() => connection.abort(new Error("Nothing arrived for a minute.")), STALL_MS);
  try {
    const { ok, status, body } = await fetch(file.url, {
      headers: { ...file.headers, ...(have > 0 && { range: `bytes=${have}-` }) },
      signal: AbortSignal.any([options.signal, connection.signal]),
    });
    throwIfRefused(status, file.url, label);
    if (!ok) throw new Error(`The server answered ${status}.`);
    // A server that ignores the range sends the whole file.
    const resumed = status === 206;
    let done = resumed ? have : 0;
    let reported = -1;
    let broken: unknown;
    async function* counted() {
      try {
        for await (const chunk of body ?? []) {
          stall.refresh();
          done += chunk.length;
          yield chunk;
          // The hash check discards it, and the disk does not fill meanwhile.
          if (done > file.size) return;
          const step = Math.floor((done / file.size) * PROGRESS_STEPS);
          if (step > reported) options.onEvent({ type: "progress", label, done, total: file.size });
          reported = step;
        }
      } catch (error) {
        // Held back, so that the file is closed with all that did arrive.
        broken = error;
      }
    }
    await pipeline(counted, createWriteStream(partial, { flags: resumed ? "a" : "w" }));
    if (done < file.size) throw broken ?? new Error("The server sent too little.");
  } finally {
    clearTimeout(stall);
    connection.abort();
  }
}
