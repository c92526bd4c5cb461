import { randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { connect, createServer } from "node:net";
import { hostname } from "node:os";
import { basename, dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { codeOf } from "../../shared/errors.ts";
import { explainDiskError, ifExists, makeFolder, removeFile, sleepSync, withFile } from "./files.ts";
import { procStatus } from "./process/proc-status.ts";
import { sha256 } from "./sha256.ts";

// A lock says that something is in use, such as a session or a download. Files are changed with `commit` instead.
//
// To take a lock, a process puts a claim named `<lock>.<claim>` beside it, and holds it if no other claim is there.
// No claim is made twice, so removing a dead owner's can never remove a live one, which is the race in locks that
// are a single file. On Linux a claim is a listening socket: another container cannot see its owner's process, but
// the kernel refuses a connection as soon as that process is gone.

/** Process id, start time, machine, and a random part. */
const CLAIM = /\.(\d+)\.(\d*)\.(\w+)\.\w+$/;
/** Two processes that claim at the same moment both step back, and one of them must win. */
const ATTEMPTS = 4;
const RECHECK_MS = 25;

export class LockBusy extends Error {
  override readonly name = "LockBusy";

  constructor(readonly pid: number) {
    super(`Process ${pid} is at work on it.`);
  }
}

/** Takes a lock and returns its release. It never waits for a holder, but throws `LockBusy`. */
export function acquireLock(path: string): () => void {
  const { started, machine } = identity();
  for (let attempt = 1; ; attempt++) {
    const claim = `${path}.${process.pid}.${started}.${machine}.${randomUUID().slice(0, 8)}`;
    const release = stake(claim);
    const rival = lockHolder(path, claim);
    if (rival === undefined) return release;
    release();
    if (attempt === ATTEMPTS) throw new LockBusy(rival);
    sleepSync(Math.random() * attempt);
  }
}

/** Like `acquireLock`, but undefined when the lock is held. */
export function tryLock(path: string): (() => void) | undefined {
  try {
    return acquireLock(path);
  } catch (error) {
    if (error instanceof LockBusy) return undefined;
    throw error;
  }
}

/** Waits until nobody holds a lock, but no longer than `waitMs`. */
export async function untilFree(path: string, waitMs: number, signal?: AbortSignal): Promise<void> {
  for (const deadline = performance.now() + waitMs; ; await sleep(RECHECK_MS)) {
    signal?.throwIfAborted();
    await clearDeadClaims(dirname(path));
    if (lockHolder(path) === undefined || performance.now() >= deadline) return;
  }
}

/** The id of the process that holds a lock. One in another container counts until `clearDeadClaims` has asked it. */
export function lockHolder(path: string, ownClaim?: string): number | undefined {
  for (const { claim, lock, pid, started, isForeign } of claimsIn(dirname(path))) {
    if (lock !== basename(path) || claim === ownClaim) continue;
    if (isForeign || isAlive(pid, started)) return pid;
    removeFile(claim);
  }
  return undefined;
}

/** Removes the claims in a folder whose owners, in other containers, have ended. */
export async function clearDeadClaims(folder: string): Promise<void> {
  for (const { claim, isForeign } of claimsIn(folder))
    if (isForeign && !(await answers(claim))) removeFile(claim);
}

function claimsIn(folder: string) {
  return (ifExists(() => fs.readdirSync(folder)) ?? []).flatMap((name) => {
    const match = CLAIM.exec(name);
    if (!match) return [];
    const [, pid, started, machine] = match;
    const [claim, lock] = [join(folder, name), name.slice(0, match.index)];
    return { claim, lock, pid: Number(pid), started, isForeign: machine !== identity().machine };
  });
}

function stake(claim: string): () => void {
  try {
    makeFolder(dirname(claim), 0o700);
    const server = process.platform === "linux" ? listenAt(claim) : undefined;
    if (!server) fs.writeFileSync(claim, "", { mode: 0o600 });
    return () => {
      removeFile(claim);
      server?.close();
    };
  } catch (error) {
    throw new Error(
      `polycode cannot keep its files in ${dirname(claim)}, so nothing was saved: ${explainDiskError(error)} Set POLYCODE_HOME to use another folder.`,
    );
  }
}

/** Undefined on a disk that cannot hold a socket. The claim gets its name only once it answers. */
function listenAt(claim: string) {
  const server = createServer((socket) => socket.destroy()).on("error", () => {});
  return withFile(dirname(claim), "r", (folder) => {
    // A socket's address has room for about a hundred bytes, which a home folder's path may not leave.
    const address = `/proc/self/fd/${folder}/${randomUUID()}`;
    if (!server.listen({ path: address, exclusive: true }).unref().listening) return undefined;
    fs.renameSync(join(dirname(claim), basename(address)), claim);
    return server;
  });
}

/** Linux's flag for a descriptor that only names a file. */
const O_PATH = 0o10000000;

async function answers(claim: string): Promise<boolean> {
  const fd = process.platform === "linux" ? ifExists(() => fs.openSync(claim, O_PATH)) : undefined;
  if (fd === undefined) return false;
  const socket = connect(`/proc/self/fd/${fd}`);
  const refusal = await new Promise((resolve) => socket.on("connect", resolve).on("error", resolve));
  socket.destroy();
  fs.closeSync(fd);
  return codeOf(refusal) !== "ECONNREFUSED";
}

let self: { started: string; machine: string } | undefined;

function identity() {
  self ??= {
    started: procStatus(process.pid)?.started ?? "",
    machine: sha256(`${hostname()} ${ifExists(() => fs.readlinkSync("/proc/self/ns/pid"))}`).slice(0, 12),
  };
  return self;
}

function isAlive(pid: number, started: string | undefined): boolean {
  const status = procStatus(pid);
  // Linux can tell an owner from its own zombie, and from a later process with the same id.
  if (status) return !status.isZombie && status.started === started;
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === "EPERM";
  }
}
