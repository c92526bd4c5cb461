import { Argument, type Command, Option } from "commander";
import { UsageError } from "../../shared/errors.ts";
import { allNames } from "../other-agents/names.ts";
import type { Context } from "./command.ts";
import { candidatesFor } from "./completion/candidates.ts";
import { completionScript, FILES, SHELLS, type Shell } from "./completion/scripts.ts";
import { hostFor } from "./session-host.ts";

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
      const names = () => allNames(hostFor(context)).flatMap(({ name }) => name ?? []);
      const found = candidatesFor(command.parent ?? command, words, names);
      const lines = found === "files" ? [FILES] : found.map((candidate) => candidate.join("\t"));
      context.stdout.write(lines.map((line) => `${line}\n`).join(""));
    });
}
