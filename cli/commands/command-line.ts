import { parseArgs } from "node:util";
import { type Command, InvalidArgumentError, Option } from "commander";
import { UsageError } from "../../shared/errors.ts";
import { FLAGS } from "../config/flags.ts";
import type { Schema } from "../config/setting.ts";
import { OUTPUT_FORMATS, type OutputFormat } from "../frontends/terminal.ts";
import { numberWhere, wholeNumber } from "./command.ts";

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

/** A week, which is well within what a timer can hold. */
const MOST_SECONDS = 604_800;

/** Adds the flags that shape a session, for any command that runs turns. */
export function addSessionFlags(command: Command): Command {
  for (const { name, takes, group, help, schema, default: fallback } of FLAGS) {
    const long = `--${name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
    const isList = schema.safeParse([]).success;
    const note = isList ? " (repeatable)" : typeof fallback === "number" ? ` (default ${fallback})` : "";
    const option = new Option(takes ? `${long} <${takes}>` : long, help + note).helpGroup(`${group}:`);
    if (schema.options) option.choices(schema.options);
    else if (isList) option.argParser((value, earlier: string[] = []) => [...earlier, value]);
    else if (takes === "n") option.argParser(wholeNumber);
    else if (takes === "seconds") option.argParser(seconds(schema));
    else if (takes === "name" || takes === "url") option.argParser(notEmpty);
    command.addOption(option);
  }
  return command;
}

const seconds = (schema: Schema<unknown>) =>
  numberWhere(
    (value) => schema.safeParse(value).success && value <= MOST_SECONDS,
    `seconds ${schema.safeParse(0).success ? "from 0" : "above 0,"} up to ${MOST_SECONDS}`,
  );

/** An unset variable in a script must not send the prompt down another route. */
function notEmpty(text: string): string {
  if (text.trim()) return text;
  throw new InvalidArgumentError("It cannot be empty.");
}
