import { CommanderError } from "commander";
import { messageOf, UsageError } from "../../shared/errors.ts";
import { ModelError } from "../../shared/models/model.ts";
import { withAdvice } from "../../shared/models/retry.ts";
import { redact } from "../../shared/secrets.ts";
import { harmless } from "../../shared/terminal-text.ts";
import { failureBeforeTurn, resultLine } from "../frontends/print/json.ts";
import { Cancelled } from "../frontends/terminal-prompt.ts";
import { type Context, EXIT, type ExitCode } from "./command.ts";
import { outputFormatIn } from "./command-line.ts";

/** Says why a command failed, in the format that `words` ask for. Commander has printed its own errors already. */
export function reportFailure(error: unknown, words: string[], context: Context): ExitCode {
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
