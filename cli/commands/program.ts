import { closeSync, fstatSync, statSync, writeSync } from "node:fs";
import { resolve } from "node:path";
import { Command, CommanderError } from "commander";
import { version } from "../../package.json";
import { codeOf, messageOf, UsageError } from "../../shared/errors.ts";
import { ModelError, withAdvice } from "../../shared/models/model.ts";
import { redact } from "../../shared/secrets.ts";
import { harmless } from "../../shared/terminal-text.ts";
import type { Env } from "../config/config.ts";
import { failureBeforeTurn, resultLine } from "../frontends/print/turn.ts";
import { Cancelled, EXIT, type ExitCode } from "../frontends/terminal.ts";
import { ifExists } from "../system/files.ts";
import type { Context } from "./command.ts";
import { acceptCwd, handDownFlags, markText, outputFormatIn, quotesSubcommand } from "./command-line.ts";
import { defineRoot } from "./root.ts";

type Loader = () => Promise<{ define(command: Command, context: Context): void }>;

/** Each is loaded only when it is used. */
const SUBCOMMANDS: Record<string, [summary: string, load: Loader]> = {
  login: ["save a provider's key, or register with a proxy", () => import("./login.ts")],
  logout: ["forget saved keys", () => import("./logout.ts")],
  quota: ["show the free turns that are left", () => import("./quota.ts")],
  export: ["write a session to a file that verifies itself", () => import("./export.ts")],
  replay: ["show a session as it happened, or redo its changes", () => import("./replay.ts")],
  import: ["take in an exported session, to continue it", () => import("./import.ts")],
  undo: ["restore the files that the last turn changed", () => import("./undo.ts")],
  redo: ["reverse the last undo", () => import("./undo.ts")],
  session: ["continue, inspect or fork the sessions of any agent", () => import("./session.ts")],
  active: [
    "show the sessions that are running, in every project",
    async () => ({ define: (await import("./session.ts")).defineActive }),
  ],
  doctor: ["check the set-up, and say how to fix it", () => import("./doctor.ts")],
  completion: ["print a completion script for bash, zsh or fish", () => import("./completion.ts")],
  mcp: ["add, list, remove and log in to MCP servers", () => import("./mcp.ts")],
  task: ["list, run or watch the tasks in .agents/tasks/", () => import("./task.ts")],
  acp: ["work inside an editor, through the Agent Client Protocol", () => import("./acp.ts")],
  serve: ["run a proxy that gives others turns with no key", () => import("./serve.ts")],
  admin: ["see a proxy's usage, and revoke or limit installs", () => import("./admin.ts")],
};

export async function main(words: string[], env: Env, onTurnDone: Context["onTurnDone"]): Promise<void> {
  process.once("exit", releaseClosedTerminal);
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
    if (!load) return;
    pending.delete(command);
    (await load()).define(command, context);
    acceptCwd(program, command);
  };
  // The streams are getters because Node sets each one up, at some cost, when it is first touched.
  const context: Context = {
    env,
    onTurnDone,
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

  const names = Object.keys(SUBCOMMANDS);
  const offered = quotesSubcommand(words, names) ? [] : Object.entries(SUBCOMMANDS);
  for (const [name, [summary, load]] of offered)
    pending.set(program.command(name).description(summary), load);
  program.hook("preSubcommand", (_program, command) => define(command));
  program.hook("preAction", (_program, command) => handDownFlags(program, command));
  defineRoot(
    program,
    context,
    words.includes("--") ? [] : [...names, "--help", "--version", "--history", "--verify"],
  );
  for (const stream of [process.stdout, process.stderr])
    stream.once("error", onWriteError).on("error", () => {});

  const hasSubcommand = offered.some(([name]) => words.includes(name));
  try {
    await program.parseAsync(hasSubcommand ? words : words.map(markText), { from: "user" });
  } catch (error) {
    if (error instanceof CommanderError && error.exitCode === 0) return;
    process.exitCode = reportFailure(error, words, context);
  }
}

function workingFolder(given: string | undefined): string {
  const folder = resolve(given ?? ".");
  if (!ifExists(() => statSync(folder))?.isDirectory()) throw new UsageError(`${folder} is not a folder.`);
  return folder;
}

/** A reader such as `head` may leave early, and a terminal may be closed. Neither is a fault, as a full disk is. */
function onWriteError(error: Error): void {
  if (codeOf(error) === "EPIPE" || codeOf(error) === "EIO") return;
  process.stderr.write(`The output could not be written: ${error.message}\n`);
  process.on("exit", () => (process.exitCode = EXIT.failed));
}

/** Says why a command failed, in the format that `words` ask for. Commander has printed its own errors already. */
function reportFailure(error: unknown, words: string[], context: Context): ExitCode {
  const isCommanders = error instanceof CommanderError;
  const message = redact(error instanceof ModelError ? withAdvice(error) : messageOf(error));
  if (!isCommanders) context.stderr.write(`${harmless(message)}\n`);
  else if (error.code === "commander.excessArguments")
    context.stderr.write("If that was a prompt, put it in quotes.\n");

  const format = outputFormatIn(words) ?? "text";
  if (format !== "text") context.stdout.write(resultLine(failureBeforeTurn(message), format));
  if (error instanceof Cancelled) return EXIT.interrupted;
  return isCommanders || error instanceof UsageError ? EXIT.usage : EXIT.failed;
}

/** On its way out Node resets the terminal, and aborts with a core dump if the window has been closed. */
function releaseClosedTerminal(): void {
  for (const descriptor of [0, 1, 2]) {
    try {
      if (fstatSync(descriptor).isCharacterDevice()) writeSync(descriptor, "");
    } catch (error) {
      if (codeOf(error) === "EIO") closeSync(descriptor);
    }
  }
}
