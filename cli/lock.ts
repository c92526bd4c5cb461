import { randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { codeOf } from "../shared/errors.ts";
import { ifExists } from "./files.ts";
import { sha256 } from "./sha256.ts";

// A lock is a folder of claims, each an empty file named for its process. Whoever finds their claim alone
// there holds the lock. No name is used twice, so removing a dead owner's claim can never remove a live
// one, which is the race in locks that are a single file.

const CLAIM = /^(\d+)\.(\d*)\.(\w+)\.[\w-]+$/;
const DEFAULT_WAIT_MS = 30_000;

export class LockBusy extends Error {
  override readonly name = "LockBusy";

  constructor(
    readonly path: string,
    readonly pid: number,
  ) {
    super(`Process ${pid} holds ${path}. Wait for it, or remove that folder if the process is gone.`);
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
  const name = `${process.pid}.${started}.${machine}.${randomUUID()}`;
  const release = () => {
    ifExists(() => fs.unlinkSync(join(path, name)));
    try {
      fs.rmdirSync(path);
    } catch {
      // Another claim is in it already.
    }
  };
  const deadline = process.uptime() + waitMs / 1000;
  for (let attempt = 1; ; attempt++) {
    if (!stake(path, name)) continue;
    const rival = lockHolder(path, name);
    if (rival === undefined) return release;
    release();
    if (process.uptime() >= deadline) throw new LockBusy(path, rival);
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, Math.random() * Math.min(2 * attempt, 25));
  }
}

/** The id of the live process that holds a lock, if any. Claims of dead processes are cleared on the way. */
export function lockHolder(path: string, exceptClaim?: string): number | undefined {
  for (const name of ifExists(() => fs.readdirSync(path)) ?? []) {
    const [, pid, started, machine] = CLAIM.exec(name) ?? [];
    if (name === exceptClaim || pid === undefined) continue;
    // A process on another machine or in another container cannot be shown to be dead.
    if (machine !== identity().machine || isAlive(Number(pid), started)) return Number(pid);
    fs.rmSync(join(path, name), { force: true });
  }
  return undefined;
}

/** False when a release removed the folder in between. */
function stake(path: string, name: string): boolean {
  try {
    fs.mkdirSync(path, { recursive: true, mode: 0o700 });
    fs.writeFileSync(join(path, name), "", { mode: 0o600 });
    return true;
  } catch (error) {
    if (codeOf(error) === "ENOENT" && fs.existsSync(join(path, ".."))) return false;
    throw error;
  }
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
  if (status) return status.state !== "Z" && status.started === started;
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === "EPERM";
  }
}

/** On Linux, what tells an owner from its own zombie and from a later process with the same id. */
function procStatus(pid: number) {
  try {
    const stat = fs.readFileSync(`/proc/${pid}/stat`, "utf8");
    const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    return { state: fields[0], started: fields[19] };
  } catch {
    return undefined;
  }
}
