import { setTimeout } from "node:timers/promises";
import type { Task } from "./tasks.ts";

/** Timers stand still while a laptop sleeps, so the clock is read again this often. */
const LONGEST_SLEEP_MS = 60_000;

export interface Clock {
  now(): number;
  /** Resolves early when the signal aborts. */
  sleep(ms: number, signal: AbortSignal): Promise<void>;
}

const SYSTEM_CLOCK: Clock = {
  now: Date.now,
  sleep: (ms, signal) => setTimeout(ms, undefined, { signal }).catch(() => {}),
};

/**
 * Runs tasks one at a time until `signal` aborts or none is left to run. Times count from the start, so a slow
 * run shifts no later one, and the runs that were missed meanwhile are not made up.
 */
export async function watchTasks(
  tasks: readonly Task[],
  run: (task: Task) => Promise<void>,
  signal: AbortSignal,
  clock = SYSTEM_CLOCK,
): Promise<void> {
  const start = clock.now();
  const nextTime = ({ intervalMs }: Task) =>
    intervalMs
      ? start + (Math.floor((clock.now() - start) / intervalMs) + 1) * intervalMs
      : Number.POSITIVE_INFINITY;
  const queue = tasks.map((task) => ({ task, due: task.runOnStartup ? start : nextTime(task) }));
  while (!signal.aborted) {
    const [next] = queue.filter(({ due }) => Number.isFinite(due)).sort((a, b) => a.due - b.due);
    if (!next) return;
    const wait = next.due - clock.now();
    if (wait > 0) {
      await clock.sleep(Math.min(wait, LONGEST_SLEEP_MS), signal);
    } else {
      await run(next.task);
      next.due = nextTime(next.task);
    }
  }
}
