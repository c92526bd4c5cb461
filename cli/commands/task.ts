import { type Command, Option } from "commander";
import { UsageError } from "../../shared/errors.ts";
import { oneLine } from "../../shared/terminal-text.ts";
import { loadConfig } from "../config/load.ts";
import {
  NO_TASKS,
  readTasks,
  scheduleOf,
  type Task,
  taskNamed,
  taskTable,
  watchTasks,
} from "../extensions/tasks.ts";
import { printTurn } from "../frontends/print/turn.ts";
import { EXIT, OUTPUT_FORMATS, type RunFlags } from "../frontends/terminal.ts";
import type { Context } from "./command.ts";
import { addSessionFlags } from "./command-line.ts";

export function define(command: Command, context: Context): void {
  const say = (text: string) => context.stderr.write(`${text}\n`);
  const run = async (task: Task, flags: RunFlags) => {
    process.exitCode = await printTurn(task.prompt, { ...flags, print: true, stdin: false }, context);
  };

  async function tasksFor(flags: RunFlags): Promise<Task[]> {
    // Each run reports on the configuration itself.
    const config = await loadConfig({ env: context.env, cwd: context.cwd, flags, notify: () => {} });
    return readTasks({ config, notify: (_level, text) => say(text) });
  }

  command
    .command("list", { isDefault: true })
    .description("show the tasks and when they run")
    .option("--trust-project", "follow links that leave the project")
    .action(async (flags: RunFlags) => {
      const tasks = await tasksFor(flags);
      if (tasks.length === 0) say(NO_TASKS);
      else context.stdout.write(taskTable(tasks));
    });

  withRunFlags(command.command("run <id>").description("run one task now")).action(
    async (id: string, flags: RunFlags) => run(taskNamed(await tasksFor(flags), id), flags),
  );

  withRunFlags(command.command("watch").description("run the tasks at their intervals, until Ctrl-C")).action(
    async (flags: RunFlags) => {
      const tasks = (await tasksFor(flags)).filter((task) => task.intervalMs || task.runOnStartup);
      if (tasks.length === 0)
        throw new UsageError("No enabled task in .agents/tasks/ has intervalMinutes or runOnStartup.");
      const stop = new AbortController();
      for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"])
        process.once(signal, () => stop.abort(EXIT.interrupted));
      context.stdout.once("error", () => stop.abort(EXIT.done));
      say(`Watching ${oneLine(tasks.map((task) => `${task.name} (${scheduleOf(task)})`).join(", "), 500)}.`);
      const announceAndRun = (task: Task) => {
        say(`${new Date().toISOString()} ${task.name}`);
        return run(task, flags);
      };
      await watchTasks(tasks, announceAndRun, stop.signal);
      if (stop.signal.aborted) process.exitCode = stop.signal.reason;
    },
  );
}

function withRunFlags(command: Command): Command {
  return addSessionFlags(command)
    .addOption(new Option("--output-format <format>", "what stdout carries").choices(OUTPUT_FORMATS))
    .option("--output-schema <file>", "make the result JSON that fits this JSON Schema, or fail")
    .option("--no-persist", "store nothing about the conversation");
}
