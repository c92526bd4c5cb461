import { spawn } from "node:child_process";
import type { Socket } from "node:net";
import { constants } from "node:os";
import type { Env } from "../../config/config.ts";
import { endTree, OWN_TREE, ProcessTrees } from "./process-tree.ts";

/** How long output is still read after the exit, when a background child holds the pipe open. */
const DRAIN_MS = 500;

export interface RunOptions {
  cwd: string;
  env: Env;
  timeoutMs: number;
  signal: AbortSignal;
  /** All of the program's standard input. Without it, the program reads the null device. */
  input?: string;
  /** Takes over the children that are left in the background. Without it, they end with the program. */
  trees?: ProcessTrees;
  onOutput(text: string, stream: "stdout" | "stderr"): void;
}

export interface Ending {
  /** 128 plus the signal's number when a signal ended it, as in a shell. */
  code: number;
  stopped?: "timeout" | "interrupted";
}

/** Runs a program with no terminal, until it exits, runs out of time or is interrupted. */
export async function runProcess([program = "", ...args]: string[], options: RunOptions): Promise<Ending> {
  const { cwd, env, timeoutMs, signal, input, trees = new ProcessTrees(), onOutput } = options;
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

  const code = await new Promise<number>((resolve) => {
    child.on("exit", (exitCode, killedBy) => {
      const finish = () => resolve(killedBy ? 128 + constants.signals[killedBy] : (exitCode ?? 1));
      clearTimeout(timer);
      // The immediate lets waiting output be read first, however late the timer fires.
      timer = setTimeout(() => setImmediate(finish), DRAIN_MS);
      child.on("close", finish);
    });
  });
  clearTimeout(timer);
  signal.removeEventListener("abort", interrupt);
  // The pipes keep flowing, or a background child would block once they filled.
  for (const pipe of [child.stdout, child.stderr] as Socket[])
    if (!pipe.destroyed) pipe.removeAllListeners("data").resume().unref();
  await stopping;
  trees.prune();
  if (!options.trees) await trees.close();
  return { code, stopped };
}
