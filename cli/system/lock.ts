import { randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { hostname } from "node:os";
import { basename, dirname, join } from "node:path";
import { codeOf } from "../../shared/errors.ts";
import { ifExists, makeFolder, sleepSync } from "./files.ts";
import { procStatus } from "./process/proc-status.ts";
import { sha256 } from "./sha256.ts";

// To take a lock, a process puts an empty file named `<lock>.<claim>` beside it, and holds it if no other
// claim is there. No claim is made twice, so removing a dead owner's can never remove a live one, which is
// the race in locks that are a single file.

/** Process id, start time, machine, and a random part. */
const CLAIM = /^(\d+)\.(\d*)\.(\w+)\.\w+$/;
const DEFAULT_WAIT_MS = 30_000;

export class LockBusy extends Error {
  override readonly name = "LockBusy";

  constructor(
    readonly pid: number,
    readonly claim: string,
  ) {
    super(`Process ${pid} holds a lock. Wait for it, or remove ${claim} if that process is gone.`);
  }
}

/** Runs synchronous work under a lock that other processes respect. Locks are not re-entrant. */
export function withLock<T>(path: string, work: () => T): T {
  const release = acquireLock(path);
  try {
    return work();
  } finally {
    release();
  }
}

/** Blocks until the lock is free and returns its release. Throws `LockBusy` after `waitMs`. */
export function acquireLock(path: string, waitMs = DEFAULT_WAIT_MS): () => void {
  const { started, machine } = identity();
  const claim = `${path}.${process.pid}.${started}.${machine}.${randomUUID().slice(0, 8)}`;
  const release = () => ifExists(() => fs.unlinkSync(claim));
  const deadline = process.uptime() + waitMs / 1000;
  for (let attempt = 1; ; attempt++) {
    stake(claim);
    const rival = liveClaim(path, basename(claim));
    if (!rival) return release;
    release();
    if (process.uptime() >= deadline) throw new LockBusy(rival.pid, rival.claim);
    sleepSync(Math.random() * Math.min(2 * attempt, 25));
  }
}

/** Every write to polycode's home starts with a claim, so this is where a read-only or full disk shows. */
function stake(claim: string): void {
  try {
    makeFolder(dirname(claim), 0o700);
    fs.writeFileSync(claim, "", { mode: 0o600 });
  } catch (error) {
    throw new Error(
      `polycode cannot keep its files in ${dirname(claim)} (${codeOf(error)}). Set POLYCODE_HOME to a folder that you can write to.`,
    );
  }
}

/** The id of the live process that holds a lock, if any. */
export function lockHolder(path: string): number | undefined {
  return liveClaim(path)?.pid;
}

/** Clears the claims of dead processes on the way. */
function liveClaim(path: string, except?: string): { pid: number; claim: string } | undefined {
  const prefix = `${basename(path)}.`;
  for (const name of ifExists(() => fs.readdirSync(dirname(path))) ?? []) {
    const [, pid, started, machine] = CLAIM.exec(name.slice(prefix.length)) ?? [];
    if (!name.startsWith(prefix) || name === except || pid === undefined) continue;
    const claim = join(dirname(path), name);
    // A process on another machine or in another container cannot be shown to be dead.
    if (machine !== identity().machine || isAlive(Number(pid), started)) return { pid: Number(pid), claim };
    fs.rmSync(claim, { force: true });
  }
  return undefined;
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
