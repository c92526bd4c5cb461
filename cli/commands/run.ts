import { isatty } from "node:tty";
import { UsageError } from "../../shared/errors.ts";
import type { RunFlags } from "../frontends/flags.ts";
import { printTurn } from "../frontends/print/turn.ts";
import type { Context } from "./command.ts";

/** Runs one turn and sets the exit code, or opens the REPL when there is a terminal and nothing to run. */
export async function runPrompt(
  prompt: string | undefined,
  flags: RunFlags,
  context: Context,
): Promise<void> {
  if (prompt === undefined && isatty(0) && !flags.stdin) {
    if (flags.print || (flags.outputFormat ?? "text") !== "text")
      throw new UsageError('Give a prompt, as in `polycode -p "explain this project"`, or pipe one in.');
    const { openRepl } = await import("../frontends/repl/open.ts");
    process.exitCode = await openRepl(flags, context);
    return;
  }
  process.exitCode = await printTurn(prompt, flags, context);
}
