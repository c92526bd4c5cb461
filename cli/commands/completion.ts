import { Argument, type Command, Option } from "commander";
import { UsageError } from "../../shared/errors.ts";
import { createHost } from "../other-agents/host.ts";
import { allNames } from "../other-agents/names.ts";
import type { Context } from "./command.ts";

export function define(command: Command, context: Context): void {
  command
    .addArgument(new Argument("<shell>").choices(SHELLS))
    .addOption(new Option("--words", "complete the words that follow; the scripts use this").hideHelp())
    .allowExcessArguments()
    .action(async (shell: Shell, flags: { words?: boolean }) => {
      const words = command.args.slice(1);
      if (!flags.words && words.length > 0) throw new UsageError("Name one shell.");
      if (!flags.words) return void context.stdout.write(completionScript(shell, context.programName));

      await context.defineAllCommands();
      const names = () => allNames(createHost(context)).flatMap(({ name }) => name ?? []);
      const found = candidatesFor(command.parent ?? command, words, names);
      const lines = found === "files" ? [FILES] : found.map((candidate) => candidate.join("\t"));
      context.stdout.write(lines.map((line) => `${line}\n`).join(""));
    });
}

/** A word, and what it means. */
type Candidate = [word: string, description?: string];

/**
 * What may stand in the last of `words`, which is being typed, going by commander's own definitions.
 * "files" leaves it to the shell.
 */
function candidatesFor(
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

// Each script only asks the program what fits, so it never goes out of date. The answer is a candidate
// a line, with a tab before its description, or this one line.
const FILES = ":files";

const SCRIPTS = {
  bash: (name: string, fn: string) => `${fn}() {
  local word rest
  COMPREPLY=()
  while IFS=$'\\t' read -r word rest; do
    if [[ $word == ${FILES} ]]; then compopt -o default 2>/dev/null; else COMPREPLY+=("$word"); fi
  done < <(${name} completion bash --words -- "\${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -F ${fn} ${name}
`,
  zsh: (name: string, fn: string) => `#compdef ${name}
${fn}() {
  local -a found
  found=(\${(f)"$(${name} completion zsh --words -- "\${(@)words[2,CURRENT]}" 2>/dev/null)"})
  if [[ $found[1] == ${FILES} ]]; then
    compset -P '--*='
    _files
  else
    found=("\${(@)found/$'\\t'/:}")
    _describe ${name} found
  fi
}
if [[ $funcstack[1] == _${name} ]]; then ${fn} "$@"; else compdef ${fn} ${name}; fi
`,
  fish: (name: string, fn: string) => `function ${fn}
  set -l typed (commandline -ct)
  set -l words (commandline -opc)
  set -e words[1]
  set -l found (${name} completion fish --words -- $words "$typed" 2>/dev/null)
  if test "$found[1]" = ${FILES}
    __fish_complete_path (string replace -r -- '^--[^=]*=' '' "$typed")
  else
    string join \\n -- $found
  end
end
complete -c ${name} -f -a '(${fn})'
`,
};

type Shell = keyof typeof SCRIPTS;
const SHELLS = Object.keys(SCRIPTS);

function completionScript(shell: Shell, programName: string): string {
  if (!/^\w[\w.-]*$/.test(programName))
    throw new UsageError(
      'For completion, POLYCODE_PROG_NAME may hold only letters, digits, ".", "_" and "-".',
    );
  return SCRIPTS[shell](programName, `_${programName.replace(/\W/g, "_")}_complete`);
}
