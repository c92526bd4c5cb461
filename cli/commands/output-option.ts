import { type Command, Option } from "commander";

export interface OutputFlags {
  output: "text" | "json" | "stream-json";
}

/** Adds `--output`, and `--json` as its short form. */
export function withOutput(command: Command, formats = ["text", "json"]): Command {
  return command
    .addOption(new Option("-o, --output <format>", "how to print").choices(formats).default("text"))
    .addOption(new Option("--json", "the same as --output json").implies({ output: "json" }));
}
