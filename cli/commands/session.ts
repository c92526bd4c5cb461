import { type Command, Option } from "commander";
import { messageOf, UsageError } from "../../shared/errors.ts";
import { harmless } from "../../shared/terminal-text.ts";
import { PERMISSION_MODES } from "../config/settings.ts";
import { Cancelled } from "../frontends/terminal.ts";
import { AGENT_NAMES, DELIVERIES } from "../other-agents/driver.ts";
import { sessionDetails, sessionTable, toJson } from "../other-agents/format.ts";
import { createHost, type Host, type HostOptions } from "../other-agents/host.ts";
import { type ListRequest, list, listActive, PREVIEWS, show } from "../other-agents/list.ts";
import { attach, fork, removeName, requireFreeName, reserveName } from "../other-agents/manage.ts";
import { identityOf, readMessage, type SendRequest, send, TurnError } from "../other-agents/send.ts";
import { type Context, type OutputFlags, printNotices, wholeNumber, withOutput } from "./command.ts";

type TurnFlags = Partial<SendRequest> & OutputFlags & { file?: string };

const provider = () => new Option("-p, --provider <provider>", "whose session").choices(AGENT_NAMES);
const permissionMode = () =>
  new Option(
    "--permission-mode <mode>",
    "what the agent may do (default: the session's, or the agent's own)",
  ).choices(PERMISSION_MODES);

function withSelector(command: Command): Command {
  return command
    .addOption(provider())
    .option("--session-name <name>", "the session with this name")
    .option("--session-id <id>", "the session with this id")
    .option("--session-path <path>", "the session in this file");
}

function withTurn(command: Command): Command {
  return withOutput(command, ["text", "json", "stream-json"])
    .option("--model <model>", "a model, as the provider names it")
    .addOption(permissionMode())
    .option("-m, --message <text>", "what to say")
    .addOption(
      new Option("--file <file>", "read the message from a file, or - for stdin").conflicts("message"),
    );
}

export function define(session: Command, context: Context): void {
  const { stdout, stderr } = context;
  const subcommand = (usage: string, description: string) => session.command(usage).description(description);

  withTurn(subcommand("create", "start a session, or reserve its name"))
    .option("--session-name <new-name>", "a name for it")
    .addOption(provider())
    .action(async (flags: TurnFlags) => {
      const host = hostFor(context);
      requireFreeName(host, flags.sessionName);
      if ((flags.message ?? flags.file) !== undefined) return runTurn(flags, context);
      if (flags.sessionName === undefined) throw new UsageError("Give --session-name, --message or both.");
      const reserved = identityOf(await reserveName(host, flags));
      stdout.write(
        flags.output === "text"
          ? `Reserved ${flags.sessionName} for ${reserved.provider}.\n`
          : toJson(reserved),
      );
    });

  withTurn(withSelector(subcommand("send", "send a message and print the answer")))
    .addOption(new Option("--delivery <how>", "how to reach a session that is running").choices(DELIVERIES))
    .action((flags: TurnFlags) => runTurn(flags, context));

  withSelector(subcommand("attach", "open a session in its provider's own interface"))
    .addOption(permissionMode())
    .action(async (flags) => {
      // Ctrl-C is for the provider, which shares the terminal.
      process.on("SIGINT", () => {});
      const signal = abortOn("SIGTERM", "SIGHUP");
      process.exitCode = await attach(hostFor(context, { signal }), flags);
    });

  withOutput(withSelector(subcommand("fork", "copy a session, and print the copy's id")))
    .option("--name <new-name>", "a name for the copy")
    .action(async (flags) => {
      const copy = identityOf(await fork(hostFor(context), flags));
      stdout.write(flags.output === "text" ? `${copy.sessionId}\n` : toJson(copy));
    });

  withOutput(withSelector(subcommand("show", "print a session's details and conversation"))).action(
    (flags) => {
      const details = show(hostFor(context), flags);
      stdout.write(flags.output === "text" ? sessionDetails(details) : toJson(details));
    },
  );

  withOutput(subcommand("list", "list this folder's sessions, newest first"), ["text", "json", "stream-json"])
    .addOption(provider())
    .option("--active", "only those that are running")
    .option("--named", "only those that have a name")
    .option("-l, --limit <count>", "at most this many", wholeNumber)
    .addOption(new Option("--message <which>", "the message to show").choices(PREVIEWS).default("first"))
    .action((flags: ListRequest & OutputFlags) => {
      const sessions = list(hostFor(context), flags);
      if (flags.output === "json") stdout.write(toJson(sessions));
      else if (flags.output === "stream-json") stdout.write(sessions.map(toJson).join(""));
      else if (sessions.length === 0) stderr.write("No sessions.\n");
      else stdout.write(sessionTable(sessions, flags.message === "none" ? undefined : "MESSAGE"));
    });

  subcommand("remove <name>", "forget a name, and keep the provider's files").action(async (name: string) => {
    await removeName(hostFor(context), name);
    stdout.write(`Forgot the name ${name}.\n`);
  });
}

function hostFor({ env, cwd, stderr }: Context, more?: Pick<HostOptions, "signal" | "onLine">): Host {
  return createHost({ env, cwd, notify: printNotices({ stderr }), ...more });
}

function abortOn(...signals: NodeJS.Signals[]): AbortSignal {
  const controller = new AbortController();
  for (const signal of signals) process.once(signal, () => controller.abort(new Cancelled("Interrupted.")));
  return controller.signal;
}

async function runTurn(flags: TurnFlags, context: Context): Promise<void> {
  const { stdin, stdout, stderr } = context;
  const { output, file } = flags;
  const printId = (id: string | undefined) => id && stderr.write(`session: ${id}\n`);
  const readerLeft = new AbortController();
  stdout.on("error", () => readerLeft.abort());
  try {
    if ((flags.message ?? file) === undefined && stdin.isTTY)
      throw new UsageError("Give the message with --message or --file, or pipe it in.");
    const message = flags.message ?? (await readMessage(file ?? "-", context));
    const signal = AbortSignal.any([abortOn("SIGINT", "SIGTERM", "SIGHUP"), readerLeft.signal]);
    const onLine = output === "stream-json" ? (line: string) => stdout.write(`${line}\n`) : undefined;
    const { text, ...session } = await send(hostFor(context, { signal, onLine }), { ...flags, message });
    if (output === "json") stdout.write(toJson({ ...session, result: text, isError: false }));
    if (output === "text")
      stdout.write(`${stdout.isTTY ? harmless(text) : text}${text.endsWith("\n") ? "" : "\n"}`);
    printId(session.sessionId);
  } catch (error) {
    if (readerLeft.signal.aborted) return;
    const { provider, sessionId, sessionName } = error instanceof TurnError ? error.session : flags;
    if (output === "json")
      stdout.write(toJson({ provider, sessionId, sessionName, result: messageOf(error), isError: true }));
    if (error instanceof TurnError) printId(sessionId);
    throw error;
  }
}

export function defineActive(command: Command, context: Context): void {
  withOutput(command).action(({ output }: OutputFlags) => {
    const sessions = listActive(hostFor(context));
    if (output === "json") context.stdout.write(toJson(sessions));
    else
      context.stdout.write(
        sessions.length > 0 ? sessionTable(sessions, "FOLDER") : "No session is running.\n",
      );
  });
}
