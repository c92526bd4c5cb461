import { type ChildProcess, spawn, spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { procStatus } from "./proc-status.ts";

const WINDOWS = process.platform === "win32";
const GRACE_MS = 500;

/** Spawn options that make a child the root of a tree, with no controlling terminal. */
export const OWN_TREE = { detached: !WINDOWS, windowsHide: true } as const;

/** Signals a child spawned with `OWN_TREE`, and all that it started. False when none of them is left. */
export function killTree(pid: number, signal: NodeJS.Signals | 0 = "SIGKILL"): boolean {
  try {
    if (!WINDOWS || signal === 0) return process.kill(WINDOWS ? pid : -pid, signal);
    // Windows looks for a program in the working folder first, and that may be a cloned project.
    const options = { cwd: dirname(process.execPath), windowsHide: true };
    return spawnSync("taskkill", ["/pid", String(pid), "/t", "/f"], options).status === 0;
  } catch {
    return false;
  }
}

/** In a container nothing may collect the dead, and a signal cannot tell them from the living. */
export function isAlive(pid: number): boolean {
  if (!killTree(pid, 0)) return false;
  if (process.platform !== "linux") return true;
  return readdirSync("/proc").some((entry) => /^\d+$/.test(entry) && livesInGroup(Number(entry), pid));
}

function livesInGroup(pid: number, group: number): boolean {
  const status = procStatus(pid);
  return status?.group === group && !status.isZombie;
}

/** Asks a tree to end, so that it can remove its lock files, and kills what is left after a moment. */
export async function endTree(pid: number): Promise<void> {
  const deadline = performance.now() + GRACE_MS;
  if (!killTree(pid, "SIGTERM")) return;
  while (isAlive(pid) && performance.now() < deadline) await sleep(10);
  killTree(pid);
}

/** Remembers the last line that it was sent, and kills those groups when its input closes. */
const REAPER = 'while read -r line; do groups=$line; done; [ -z "$groups" ] || kill -s KILL -- $groups';

/** Trees that must not outlive this process. No handler runs on `kill -9`, so a small `sh` waits for that. */
export class ProcessTrees {
  readonly #pids = new Set<number>();
  #reaper: ChildProcess | undefined;

  readonly #killAll = () => {
    for (const pid of this.#pids) killTree(pid);
  };

  add(pid: number): void {
    if (this.#pids.size === 0) process.on("exit", this.#killAll);
    this.#pids.add(pid);
    this.#publish();
  }

  /** Forgets the trees that have ended, whose ids the system may give to someone else. */
  prune(): void {
    for (const pid of this.#pids) if (!killTree(pid, 0)) this.#pids.delete(pid);
    this.#publish();
  }

  async close(): Promise<void> {
    await Promise.all([...this.#pids].map(endTree));
    this.#pids.clear();
    this.#publish();
    this.#reaper?.stdin?.end();
    this.#reaper = undefined;
  }

  #publish(): void {
    if (this.#pids.size === 0) process.off("exit", this.#killAll);
    else if (!WINDOWS) this.#reaper ??= startReaper();
    this.#reaper?.stdin?.write(`${[...this.#pids].map((pid) => -pid).join(" ")}\n`);
  }
}

function startReaper(): ChildProcess {
  const reaper = spawn("/bin/sh", ["-c", REAPER], {
    ...OWN_TREE,
    env: {},
    stdio: ["pipe", "ignore", "ignore"],
  });
  // Without a reaper, the exit handler still covers every ordinary end.
  for (const emitter of [reaper, reaper.stdin]) emitter.on("error", () => {});
  reaper.unref();
  return reaper;
}
