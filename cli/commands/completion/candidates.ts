import type { Argument, Command, Option } from "commander";

/** A word, and what it means. */
export type Candidate = [word: string, description?: string];

/**
 * What may stand in the last of `words`, which is being typed, going by commander's own definitions.
 * "files" leaves it to the shell.
 */
export function candidatesFor(
  program: Command,
  words: string[],
  sessionNames: () => string[],
): Candidate[] | "files" {
  // bash makes three words of `--flag=value`, and two of `--flag=`.
  const typed = words.at(-1) === "=" ? "" : (words.at(-1) ?? "");
  const { command, awaiting, operands } = walk(program, words.slice(0, -1));
  const help = command.createHelp();

  function valuesOf(slot: Option | Argument | undefined): Candidate[] | "files" {
    const placeholder = slot && ("flags" in slot ? slot.flags : `<${slot.name()}>`);
    if (slot?.argChoices) return slot.argChoices.map((choice) => [choice]);
    if (placeholder?.endsWith("<name>") && command.parent?.name() === "session")
      return sessionNames().map((name) => [name]);
    return /[<[|](file|path|dir|folder)\b/i.test(placeholder ?? "") ? "files" : [];
  }

  function all(): Candidate[] | "files" {
    if (awaiting) return valuesOf(awaiting);
    const [, flag] = /^(--[^=]+)=/.exec(typed) ?? [];
    if (flag) {
      const values = valuesOf(optionOf(command, flag));
      return values === "files" ? values : values.map(([value]) => [`${flag}=${value}`]);
    }
    const subcommands = operands === 0 ? help.visibleCommands(command) : [];
    const slot = command.registeredArguments[operands];
    if (typed.startsWith("-") || (subcommands.length === 0 && !slot))
      return help
        .visibleOptions(command)
        .flatMap(({ long, description }) => (long ? [[long, description]] : []));
    return subcommands.length > 0
      ? subcommands.map((sub) => [sub.name(), sub.description()])
      : valuesOf(slot);
  }

  const found = all();
  return found === "files" ? found : found.filter(([word]) => word.startsWith(typed));
}

function optionOf(command: Command, flag: string): Option | undefined {
  return command.options.find(({ long, short }) => flag === long || flag === short);
}

/** Follows the finished words to the command that they name. */
function walk(program: Command, words: string[]) {
  let command = program;
  let awaiting: Option | undefined;
  let operands = 0;
  for (const word of words.filter((other) => other !== "=")) {
    const subcommand = operands === 0 && command.commands.find((sub) => sub.name() === word);
    if (awaiting?.required || (awaiting && !word.startsWith("-"))) awaiting = undefined;
    else if (word.startsWith("-")) {
      const option = optionOf(command, word);
      awaiting = option?.required || option?.optional ? option : undefined;
    } else if (subcommand) command = subcommand;
    else operands++;
  }
  return { command, awaiting, operands };
}
