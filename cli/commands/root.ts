import { type Command, Option } from "commander";
import { UsageError } from "../../shared/errors.ts";
import { isSessionId } from "../../shared/history/session-id.ts";
import { OUTPUT_FORMATS, type RunFlags } from "../frontends/flags.ts";
import type { Context } from "./command.ts";
import { runPrompt } from "./run.ts";
import { addSessionFlags } from "./session-flags.ts";

export interface RootFlags extends RunFlags {
  history?: boolean;
  verify?: string | true;
}

/** `polycode` with no subcommand: one turn, the REPL, or a look at the history. */
export function defineRoot(program: Command, context: Context, words: readonly string[]): void {
  program
    .usage("[options] [prompt]")
    .argument("[prompt...]", "run one turn; without it, open the interactive terminal")
    .option("-p, --print", "one turn that never asks; the prompt may come from stdin")
    .addOption(new Option("--output-format <format>", "what stdout carries").choices(OUTPUT_FORMATS))
    .option("--resume [id]", "continue a session, by default the newest in this folder")
    .option("--no-persist", "store nothing about the conversation")
    .option("--stdin", "wait for piped input, however slow it is")
    .option("--history", "show where the log is and the sessions in it")
    .option("--verify [file]", "check the log's hash chain, or an exported file's");
  addSessionFlags(program).action(async (operands: string[], given: RootFlags) => {
    const { history, verify, ...rest } = given;
    if (history) return (await import("./history.ts")).showHistory(context);
    if (verify) return (await import("./verify.ts")).verify(context, verify === true ? undefined : verify);

    const { prompt, flags } = sortOutResume(operands.join(" "), rest);
    if (!flags.resume && !words.includes("--")) await refuseMistypedCommand(prompt, program);
    await runPrompt(prompt || undefined, flags, context);
  });
}

/** `--resume` takes the next word only if it is a session id. Otherwise that word is the prompt. */
function sortOutResume(prompt: string, flags: RunFlags): { prompt: string; flags: RunFlags } {
  const { resume } = flags;
  if (typeof resume !== "string" || isSessionId(resume)) return { prompt, flags };
  // With a prompt beside it, it was meant as an id, and the newest session may well be the wrong one.
  if (prompt || !resume)
    throw new UsageError(`"${resume}" is not a session id. \`polycode --history\` lists them.`);
  return { prompt: resume, flags: { ...flags, resume: true } };
}

async function refuseMistypedCommand(prompt: string, program: Command): Promise<void> {
  if (!/^[a-z]{3,12}$/i.test(prompt)) return;
  const { nearestWord } = await import("../nearest-word.ts");
  const names = [
    ...program.commands.map((command) => command.name()),
    "help",
    "version",
    "history",
    "verify",
  ];
  const meant = nearestWord(prompt, names);
  if (!meant) return;
  const name = program.name();
  const dashes = program.commands.some((command) => command.name() === meant) ? "" : "--";
  throw new UsageError(
    `Did you mean \`${name} ${dashes}${meant}\`? To send it as a prompt: ${name} -- ${prompt}`,
  );
}
