import { setTimeout } from "node:timers/promises";
import { UsageError } from "../../shared/errors.ts";
import { oneLine } from "../../shared/terminal-text.ts";
import { callable, findNamed, type Kind, readCollection } from "./collection.ts";
import type { LoadOptions, Named } from "./extensions.ts";
import { extensionFolders } from "./sources.ts";

const SHORTEST_INTERVAL_MS = 1000;

export interface Task extends Named {
  prompt: string;
  /** Without one, `watch` does not repeat it. */
  intervalMs?: number;
  runOnStartup: boolean;
}

const TASKS: Kind<Task> = {
  folders: ["tasks"],
  fileName: "task.md",
  read({ name, fields, body }) {
    if (!body) throw new Error("a task needs a prompt below its front matter");
    const minutes = fields.word("intervalMinutes");
    const intervalMs = minutes === undefined ? undefined : Number(minutes) * 60_000;
    if (intervalMs !== undefined && !(Number.isFinite(intervalMs) && intervalMs >= SHORTEST_INTERVAL_MS))
      throw new Error(
        `"intervalMinutes" must be a number such as 30 or 0.5, and at least a second, not ${minutes}`,
      );
    const agent = fields.word("profileId");
    return {
      name,
      description: fields.text("description") ?? fields.text("name") ?? oneLine(body, 60),
      prompt: agent ? `/agent ${callable(agent)} ${body}` : body,
      intervalMs,
      runOnStartup: fields.flag("runOnStartup") ?? false,
    };
  },
};

export function readTasks(options: Pick<LoadOptions, "config" | "notify">): Promise<Task[]> {
  return readCollection(TASKS, extensionFolders(options.config), options);
}

export const NO_TASKS = "There are no enabled tasks. Add one as .agents/tasks/<id>/task.md.";

export function taskNamed(tasks: readonly Task[], id: string): Task {
  const task = findNamed(tasks, id);
  if (task) return task;
  if (tasks.length === 0) throw new UsageError(NO_TASKS);
  const ids = tasks.map(({ name }) => name).join(", ");
  throw new UsageError(`There is no enabled task ${oneLine(id)}. The tasks are: ${ids}.`);
}

/** When `watch` runs it, in words. */
export function scheduleOf({ intervalMs, runOnStartup }: Task): string {
  const times = [runOnStartup && "at start", intervalMs && `every ${+(intervalMs / 60_000).toFixed(3)} min`];
  return times.filter(Boolean).join(", ") || "on request";
}

export function taskTable(tasks: readonly Task[]): string {
  const column = (cell: (task: Task) => string) => {
    const width = Math.max(...tasks.map((task) => cell(task).length));
    return (task: Task) => cell(task).padEnd(width);
  };
  const [id, schedule] = [column(({ name }) => name), column(scheduleOf)];
  return tasks.map((task) => `${id(task)}  ${schedule(task)}  ${oneLine(task.description)}\n`).join("");
}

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
