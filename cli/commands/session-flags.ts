import { type Command, InvalidArgumentError, Option } from "commander";
import { FLAGS } from "../config/flags.ts";
import type { Schema } from "../config/setting.ts";
import { numberWhere, wholeNumber } from "./flag-values.ts";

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
