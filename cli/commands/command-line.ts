import { parseArgs } from "node:util";
import { type Command, Option } from "commander";
import { UsageError } from "../../shared/errors.ts";
import { OUTPUT_FORMATS, type OutputFormat } from "../frontends/flags.ts";

const BEFORE_A_PROMPT = ["-p", "--print", "--resume", "--"];

/** Whether a subcommand's name is there only as a word of a prompt: `-p "$text"` must never undo or log out. */
export function quotesSubcommand(words: readonly string[], names: readonly string[]): boolean {
  const at = words.findIndex((word) => names.includes(word));
  return at > 0 && words.slice(0, at).some((word) => BEFORE_A_PROMPT.includes(word));
}

/** No flag's name holds a space, so "- one\n- two" is text. A space in front, which prompts lose again, says so. */
export function markText(word: string): string {
  return /^-[^=\s]*\s/.test(word) ? ` ${word}` : word;
}

/** Read apart from commander, which stops at the first fault and so may never reach this flag. */
export function outputFormatIn(args: string[]): OutputFormat | undefined {
  const { values } = parseArgs({ args, strict: false, options: { "output-format": { type: "string" } } });
  return OUTPUT_FORMATS.find((format) => format === values["output-format"]);
}

/** Lets `-C` follow a subcommand too. */
export function acceptCwd(program: Command, command: Command): void {
  for (const subcommand of command.commands) acceptCwd(program, subcommand);
  if (command.commands.length > 0) return;
  command
    .addOption(new Option("-C, --cwd <dir>").hideHelp())
    .on("option:cwd", (folder) => program.setOptionValue("cwd", folder));
}

/** A flag before a subcommand counts as if it came after. None is dropped, as it may be one that restricts. */
export function handDownFlags(program: Command, command: Command): void {
  for (const option of program.options) {
    const name = option.attributeName();
    if (program.getOptionValueSource(name) !== "cli") continue;
    if (!command.options.some(({ long }) => long === option.long))
      throw new UsageError(`${option.long} does not apply to \`${command.name()}\`.`);
    const [before, after] = [program.getOptionValue(name), command.getOptionValue(name)];
    if (command.getOptionValueSource(name) !== "cli") command.setOptionValueWithSource(name, before, "cli");
    else if (Array.isArray(before)) command.setOptionValue(name, before.concat(after));
  }
}
