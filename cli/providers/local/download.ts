import { createHash } from "node:crypto";
import { createReadStream, createWriteStream, statSync } from "node:fs";
import { rename, rm, statfs } from "node:fs/promises";
import { basename, dirname } from "node:path";
import { pipeline } from "node:stream/promises";
import { codeOf, messageOf } from "../../../shared/errors.ts";
import type { Fetch } from "../../../shared/models/http.ts";
import { type CallOptions, ModelError } from "../../../shared/models/model.ts";
import { ifExists } from "../../system/files.ts";

const STALL_MS = 60_000;
const PROGRESS_STEPS = 500;

export interface RemoteFile {
  url: string;
  headers: Record<string, string>;
  size: number;
  sha256: string;
}

export function formatSize(bytes: number): string {
  return bytes >= 1e9 ? `${(bytes / 1e9).toFixed(1)} GB` : `${Math.ceil(bytes / 1e6)} MB`;
}

/** Goes on from where an earlier attempt stopped. `path` appears only once the whole file has the right hash. */
export async function download(file: RemoteFile, path: string, fetch: Fetch, options: CallOptions) {
  // The hash in the name keeps the start of one version from being joined to the end of another.
  const partial = `${path}.${file.sha256.slice(0, 12)}.part`;
  const name = basename(path);
  const folder = dirname(path);
  const have = ifExists(() => statSync(partial).size) ?? 0;

  if (have < file.size) {
    const diskFull = () =>
      new Error(
        `The disk has no room for ${name} (${formatSize(file.size)}) in ${folder}. ` +
          "Free some space, or set POLYCODE_HOME to a folder on another disk.",
      );
    const { bavail, bsize } = await statfs(folder);
    if (bavail * bsize < file.size - have) throw diskFull();
    const size = have
      ? `${formatSize(file.size - have)} left of ${formatSize(file.size)}`
      : formatSize(file.size);
    options.onEvent({ type: "notice", level: "info", text: `Downloading ${name} (${size}) into ${folder}` });
    try {
      await receive({ file, partial, have, label: name }, fetch, options);
    } catch (error) {
      options.signal.throwIfAborted();
      if (codeOf(error) === "ENOSPC" || codeOf(error) === "EDQUOT") throw diskFull();
      if (codeOf(error)) throw error;
      const advice = "What has arrived is kept: run the command again to go on.";
      throw new ModelError("unavailable", `The download of ${name} stopped. ${messageOf(error)}`, { advice });
    }
  }

  const hash = createHash("sha256");
  await pipeline(createReadStream(partial), hash, { signal: options.signal });
  if (hash.digest("hex") !== file.sha256) {
    await rm(partial);
    throw new Error(
      `${name} did not match its SHA-256 and was deleted. Run the command again to fetch it afresh.`,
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
