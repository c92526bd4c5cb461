import { statSync } from "node:fs";
import { resolve } from "node:path";
import { Command, CommanderError } from "commander";
import { version } from "../package.json";
import { ModelError } from "../shared/agent/model.ts";
import { withAdvice } from "../shared/agent/requests/retry.ts";
import { codeOf, messageOf, UsageError } from "../shared/errors.ts";
import { harmless } from "../shared/terminal-text.ts";
import { type Context, EXIT, type ExitCode } from "./commands/command.ts";
import { defineRoot, type RootFlags } from "./commands/root.ts";
import type { Env } from "./config/config.ts";

type Loader = () => Promise<{ define(command: Command, context: Context): void }>;

/** Each is loaded only when it is used. */
const SUBCOMMANDS: Record<string, [summary: string, load: Loader]> = {
  login: ["save a provider's key, or register with a proxy", () => import("./commands/login.ts")],
  logout: ["forget saved keys", () => import("./commands/logout.ts")],
  quota: ["show the free turns that are left", () => import("./commands/quota.ts")],
  export: ["write a session to a file that verifies itself", () => import("./commands/export.ts")],
  replay: ["show a session as it happened, or redo its changes", () => import("./commands/replay.ts")],
  import: ["take in an exported session, to continue it", () => import("./commands/import.ts")],
  undo: ["restore the files that the last turn changed", () => import("./commands/undo.ts")],
  session: ["continue, inspect or fork the sessions of any agent", () => import("./commands/session.ts")],
  active: ["show the sessions that are running, in every project", () => import("./commands/active.ts")],
  doctor: ["check the set-up, and say how to fix it", () => import("./commands/doctor.ts")],
  completion: ["print a completion script for bash, zsh or fish", () => import("./commands/completion.ts")],
  task: ["list, run or watch the tasks in .agents/tasks/", () => import("./commands/task.ts")],
  serve: ["run a proxy that gives others turns with no key", () => import("./commands/serve.ts")],
  admin: ["see a proxy's usage, and revoke or limit installs", () => import("./commands/admin.ts")],
};

export async function main(words: string[], env: Env): Promise<void> {
  const program = new Command(env.POLYCODE_PROG_NAME || "polycode")
    .description("A frugal coding agent that starts with no key and keeps a verifiable log.")
    .version(version, "-v, --version", "print the version")
    .helpOption("-h, --help", "show this help")
    .option("-C, --cwd <dir>", "work in this folder")
    .helpCommand(false)
    .enablePositionalOptions()
    .exitOverride()
    .configureOutput({ outputError: (text, write) => write(harmless(text)) });

  const pending = new Map<Command, Loader>();
  const define = async (command: Command) => {
    const load = pending.get(command);
    pending.delete(command);
    (await load?.())?.define(command, context);
  };
  // The streams are getters because Node sets each one up, at some cost, when it is first touched.
  const context: Context = {
    env,
    programName: program.name(),
    get cwd() {
      return workingFolder(program.opts().cwd);
    },
    get stdin() {
      return process.stdin;
    },
    get stdout() {
      return process.stdout;
    },
    get stderr() {
      return process.stderr;
    },
    defineAllCommands: async () => void (await Promise.all(program.commands.map(define))),
  };

  for (const [name, [summary, load]] of Object.entries(SUBCOMMANDS)) {
    pending.set(program.command(name).description(summary), load);
  }
  program.hook("preSubcommand", (_program, command) => define(command));
  defineRoot(program, context, words);
  for (const stream of [process.stdout, process.stderr]) stream.on("error", ignoreClosedPipe);

  try {
    await program.parseAsync(words, { from: "user" });
  } catch (error) {
    process.exitCode = await report(error, program.opts());
  }
}

function workingFolder(given: string | undefined): string {
  const folder = resolve(given ?? ".");
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory())
    throw new UsageError(`${folder} is not a folder.`);
  return folder;
}

/** A reader such as `head` may leave early, and a terminal may be closed. Neither is a fault. */
function ignoreClosedPipe(error: Error): void {
  if (codeOf(error) !== "EPIPE" && codeOf(error) !== "EIO") throw error;
}

async function report(error: unknown, { outputFormat }: Partial<RootFlags>): Promise<ExitCode> {
  const isCommanders = error instanceof CommanderError;
  if (isCommanders && error.exitCode === 0) return EXIT.done;
  const { redact } = await import("../shared/secrets.ts");
  const message = redact(error instanceof ModelError ? withAdvice(error) : messageOf(error));
  if (!isCommanders) process.stderr.write(`${harmless(message)}\n`);
  if (outputFormat && outputFormat !== "text") {
    const { failureBeforeTurn, resultLine } = await import("./frontends/print/json.ts");
    process.stdout.write(resultLine(failureBeforeTurn(message), outputFormat));
  }
  if (error instanceof Error && error.name === "Cancelled") return EXIT.interrupted;
  return isCommanders || error instanceof UsageError ? EXIT.usage : EXIT.failed;
}
