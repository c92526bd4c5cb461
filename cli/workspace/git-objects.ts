// Content that the project's repository already holds need not be copied. The repository is only ever read.
import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import type { Env } from "../config/config.ts";
import { findProgram } from "../system/process/find-program.ts";

const TIMEOUT_MS = 60_000;
const MAX_OUTPUT_BYTES = 2 ** 30;

export interface Checkout {
  cwd: string;
  env: Env;
}

/** Undefined without git, outside a repository, and on any failure. */
function git({ cwd, env }: Checkout, args: string[], input = ""): Promise<Buffer | undefined> {
  const program = findProgram("git", env);
  if (!program) return Promise.resolve(undefined);
  // This runs outside the sandbox, and in a partial clone a missing object would start what the config names.
  const sealed = { HOME: env.HOME, GIT_ALLOW_PROTOCOL: "none", GIT_NO_LAZY_FETCH: "1" };
  const options = { cwd, env: sealed, timeout: TIMEOUT_MS, maxBuffer: MAX_OUTPUT_BYTES, windowsHide: true };
  return new Promise((resolve) => {
    const done = (error: Error | null, stdout: Buffer) => resolve(error ? undefined : stdout);
    const child = execFile(
      program,
      ["--no-replace-objects", ...args],
      { ...options, encoding: "buffer" },
      done,
    );
    child.stdin?.on("error", () => {}).end(input);
  });
}

/** The blob ids of a commit's files under the working folder, by path. */
export async function blobsOf(checkout: Checkout, commit: string): Promise<Map<string, string>> {
  const records = (await git(checkout, ["ls-tree", "-r", "-z", commit]))?.toString().split("\0") ?? [];
  const blobs = new Map<string, string>();
  for (const record of records) {
    const [, id, path] = /^\d+ blob (\w+)\t(.+)$/s.exec(record) ?? [];
    if (id && path) blobs.set(path, id);
  }
  return blobs;
}

/** Whether a blob is these very bytes, which it is not where git converts line endings or runs a filter. */
export function isBlob(id: string, bytes: Uint8Array): boolean {
  const hash = createHash(id.length === 40 ? "sha1" : "sha256");
  return hash.update(`blob ${bytes.length}\0`).update(bytes).digest("hex") === id;
}

export async function hasCommit(checkout: Checkout, commit: string): Promise<boolean> {
  return (await git(checkout, ["cat-file", "-e", commit])) !== undefined;
}

/** Those of the blobs that the repository still has. */
export async function readBlobs(checkout: Checkout, ids: string[]): Promise<Map<string, Buffer>> {
  const blobs = new Map<string, Buffer>();
  const output = ids.length > 0 && (await git(checkout, ["cat-file", "--batch"], `${ids.join("\n")}\n`));
  for (let at = 0; output && at < output.length; ) {
    const start = output.indexOf("\n", at) + 1;
    const [id = "", type, size] = output.toString("latin1", at, start - 1).split(" ");
    if (type === "blob") blobs.set(id, output.subarray(start, start + Number(size)));
    at = type === "blob" ? start + Number(size) + 1 : start;
  }
  return blobs;
}
