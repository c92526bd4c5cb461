import { isatty } from "node:tty";
import { type Command, Option } from "commander";
import { UsageError } from "../../shared/errors.ts";
import { isSessionId, mayStartId } from "../../shared/history/session-id.ts";
import { resolvePaths } from "../config/paths.ts";
import { printTurn } from "../frontends/print/turn.ts";
import { OUTPUT_FORMATS, type RunFlags } from "../frontends/terminal.ts";
import { sessionIdFor } from "../history/sessions.ts";
import { nearestWord } from "../nearest-word.ts";
import type { Context } from "./command.ts";
import { addSessionFlags } from "./command-line.ts";

interface RootFlags extends RunFlags {
  history?: boolean;
  verify?: string | true;
  askProxy?: string | true;
}

/**
 * `polycode` with no subcommand: one turn, the REPL, or a look at the history. A one-word prompt that is nearly one
 * of `commands` gets a suggestion.
 */
export function defineRoot(program: Command, context: Context, commands: readonly string[]): void {
  program
    .usage("[options] [prompt]")
    .argument("[prompt...]", "run one turn; without it, open the interactive terminal")
    .option("-p, --print", "one turn that never asks; the prompt may come from stdin")
    .addOption(new Option("--output-format <format>", "what stdout carries").choices(OUTPUT_FORMATS))
    .option("--output-schema <file>", "make the result JSON that fits this JSON Schema, or fail")
    .option("--resume [id]", "continue a session, by default the newest in this folder")
    .option("--no-persist", "store nothing about the conversation")
    .option("--stdin", "wait for piped input, however slow it is")
    .option("--history", "list the sessions in the log")
    .option("--verify [file]", "check the log's hash chain, or an exported file's")
    .option("--ask-proxy [url]", "with --verify: check receipts against a proxy, by default yours");
  addSessionFlags(program).action(async (operands: string[], given: RootFlags) => {
    const { history, verify, askProxy, ...rest } = given;
    const asJson = (rest.outputFormat ?? "text") !== "text";
    if (history) return (await import("./history.ts")).showHistory(context, asJson);
    if (verify !== undefined) return (await import("./history.ts")).verify(context, verify, asJson, askProxy);
    if (askProxy) throw new UsageError("--ask-proxy goes with --verify.");

    const { prompt, flags } = sortOutResume(operands.join(" "), rest, context);
    if (prompt === "-") return runPrompt(undefined, { ...flags, stdin: true }, context);
    if (!flags.resume) refuseMistypedCommand(prompt, commands, context.programName);
    await runPrompt(prompt || undefined, flags, context);
  });
}

/** `--resume` takes the next word only if it is a session's id or the start of one. Otherwise that word is the prompt. */
function sortOutResume(
  prompt: string,
  flags: RunFlags,
  context: Context,
): { prompt: string; flags: RunFlags } {
  const typed = flags.resume;
  const resume = typeof typed === "string" ? sessionIdFor(resolvePaths(context).home, typed) : typed;
  if (typeof resume !== "string" || isSessionId(resume)) return { prompt, flags: { ...flags, resume } };
  // With a prompt beside it, it was meant as an id, and the newest session may well be the wrong one.
  if (prompt || !resume || mayStartId(resume))
    throw new UsageError(`"${resume}" is not a session id. \`polycode --history\` lists them.`);
  return { prompt: resume, flags: { ...flags, resume: true } };
}

function refuseMistypedCommand(prompt: string, commands: readonly string[], name: string): void {
  if (!/^[a-z]{3,12}$/i.test(prompt)) return;
  const words = commands.map((command) => command.replace("--", ""));
  const meant = commands[words.indexOf(nearestWord(prompt, words) ?? "")];
  if (meant)
    throw new UsageError(`Did you mean \`${name} ${meant}\`? To send it as a prompt: ${name} -- ${prompt}`);
}

/** Runs one turn and sets the exit code, or opens the REPL when there is a terminal and nothing to run. */
async function runPrompt(prompt: string | undefined, flags: RunFlags, context: Context): Promise<void> {
  if (prompt === undefined && isatty(0) && !flags.stdin) {
    if (flags.print || flags.outputSchema !== undefined || (flags.outputFormat ?? "text") !== "text")
      throw new UsageError('Give a prompt, as in `polycode -p "explain this project"`, or pipe one in.');
    const { openRepl } = await import("../frontends/repl/open.ts");
    process.exitCode = await openRepl(flags, context);
    return;
  }
  process.exitCode = await printTurn(prompt, flags, context);
}
