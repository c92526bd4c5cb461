import { spawn } from "node:child_process";
import type { Socket } from "node:net";
import { constants } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import type { Env } from "../../config/config.ts";
import { endTree, isAlive, OWN_TREE, ProcessTrees } from "./process-tree.ts";

/** How long output is still read after the exit, when a background child holds the pipe open. */
const DRAIN_MS = 500;
/** How often a tree that holds no pipe is looked at, to learn of its end. */
const WATCH_MS = 1_000;

export interface RunOptions {
  cwd: string;
  env: Env;
  timeoutMs: number;
  signal: AbortSignal;
  /** All of the program's standard input. Without it, the program reads the null device. */
  input?: string;
  /** Takes over the children that are left in the background. Without it, they end with the program. */
  trees?: ProcessTrees;
  /** With `trees`: once this resolves, the program is left running, and its time is no longer limited. */
  letGo?: Promise<void>;
  /** With `trees`, it goes on being called for whatever is left running. */
  onOutput(text: string, stream: "stdout" | "stderr"): void;
}

export interface Ending {
  /** 128 plus the signal's number when a signal ended it, as in a shell. */
  code: number;
  stopped?: "timeout" | "interrupted";
  left?: Remnant;
}

/** A tree that still runs when its caller goes on. */
export interface Remnant {
  pid: number;
  /** With the exit code if the program itself was let go. That of a child in its background cannot be known. */
  ended: Promise<number | undefined>;
}

/** Runs a program with no terminal, until it exits, runs out of time or is interrupted. */
export async function runProcess([program = "", ...args]: string[], options: RunOptions): Promise<Ending> {
  const { cwd, env, timeoutMs, signal, input, trees = new ProcessTrees(), letGo, onOutput } = options;
  signal.throwIfAborted();
  const stdin = input === undefined ? "ignore" : "pipe";
  const child = spawn(program, args, { ...OWN_TREE, cwd, env, stdio: [stdin, "pipe", "pipe"] });
  const { pid } = child;
  if (pid === undefined) throw await new Promise((resolve) => child.on("error", resolve));
  trees.add(pid);
  // A program is free to exit without reading its input.
  child.stdin?.on("error", () => {}).end(input);
  for (const stream of ["stdout", "stderr"] as const)
    child[stream]?.setEncoding("utf8").on("data", (text: string) => onOutput(text, stream));

  let stopped: Ending["stopped"];
  let stopping: Promise<void> | undefined;
  const stop = (reason: Ending["stopped"]) => {
    stopped ??= reason;
    stopping ??= endTree(pid);
  };
  const interrupt = () => stop("interrupted");
  signal.addEventListener("abort", interrupt);
  let timer = setTimeout(stop, timeoutMs, "timeout");

  const drained = new Promise<void>((resolve) => child.on("close", resolve));
  const exited = new Promise<number>((resolve) => {
    child.on("exit", (exitCode, killedBy) => {
      const finish = () => resolve(killedBy ? 128 + constants.signals[killedBy] : (exitCode ?? 1));
      clearTimeout(timer);
      // The immediate lets waiting output be read first, however late the timer fires.
      timer = setTimeout(() => setImmediate(finish), DRAIN_MS);
      void drained.then(finish);
    });
  });
  const hasExited = () => child.exitCode !== null || child.signalCode !== null;
  const released = letGo?.then(() => (hasExited() || stopped ? exited : undefined));
  const code = await Promise.race([exited, released ?? exited]);
  clearTimeout(timer);
  signal.removeEventListener("abort", interrupt);
  const pipes = ([child.stdout, child.stderr] as Socket[]).filter((pipe) => !pipe.destroyed);
  for (const handle of [child, ...pipes]) handle.unref();
  await stopping;
  // A process closes its output a moment before it is gone.
  const isGone = options.trees && code !== undefined && (await whenGone(pid, pipes.length ? 0 : DRAIN_MS));
  trees.prune();
  if (!options.trees) await trees.close();
  if (stopped || !options.trees || isGone) {
    // The pipes keep flowing, or a child that has left the tree would block once they filled.
    for (const pipe of pipes) pipe.removeAllListeners("data").resume();
    return { code: code ?? 0, stopped };
  }

  const ended = drained.then(async () => {
    await whenGone(pid, DRAIN_MS);
    while (isAlive(pid)) await sleep(WATCH_MS, undefined, { ref: false });
    trees.prune();
    return code === undefined ? exited : undefined;
  });
  return { code: code ?? 0, left: { pid, ended } };
}

/** False if the tree still lives after `mostMs`. */
async function whenGone(pid: number, mostMs: number): Promise<boolean> {
  const deadline = performance.now() + mostMs;
  for (let pauseMs = 1; isAlive(pid); pauseMs *= 2) {
    if (performance.now() >= deadline) return false;
    await sleep(Math.min(pauseMs, 10));
  }
  return true;
}
