import { type Command, InvalidArgumentError, Option } from "commander";
import { PERMISSION_MODES } from "../config/config.ts";
import { numberWhere, wholeNumber } from "./flag-values.ts";

/** A week, which is well within what a timer can hold. */
const MOST_SECONDS = 604_800;

const wait = numberWhere((value) => value >= 0 && value <= MOST_SECONDS, `0 to ${MOST_SECONDS} seconds`);
const timeout = numberWhere(
  (value) => value > 0 && value <= MOST_SECONDS,
  `seconds above 0, up to ${MOST_SECONDS}`,
);
/** An unset variable in a script must not send the prompt down another route. */
function named(text: string): string {
  if (text.trim()) return text;
  throw new InvalidArgumentError("It cannot be empty.");
}

const collect = (value: string, earlier: string[] = []) => [...earlier, value];

/** The flags of `Flags`, for any command that runs turns. */
export function addSessionFlags(command: Command): Command {
  return command
    .optionsGroup("Model:")
    .option("--provider <name>", "hosted, groq, anthropic, openai, ollama or local", named)
    .option("--model <id>", "the model; with --local, a GGUF file or a hub name")
    .option("--preset <name>", "a preset from .agents/models.json", named)
    .option("--base-url <url>", "another address for the provider", named)
    .option("--api-key <key>", "the key for this run")
    .option("--local", "run a small model on this machine")
    .optionsGroup("Permissions:")
    .addOption(new Option("--permission-mode <mode>", "what runs without asking").choices(PERMISSION_MODES))
    .option("--allow-all", "allow all that the rules permit")
    .option("--trust-project", "let this project's files loosen permissions and run programs")
    .option("--allow-mcp", "start the configured MCP servers")
    .option("--shell-allow <pattern>", "allow matching commands (repeatable)", collect)
    .option("--shell-deny <pattern>", "refuse matching commands (repeatable)", collect)
    .option("--confirm-destructive", "ask before destructive commands in every mode")
    .optionsGroup("Limits:")
    .option("--max-steps <n>", "model requests in a turn (default 50)", wholeNumber)
    .option("--max-wait <seconds>", "the longest wait for a rate limit (default 90)", wait)
    .option("--shell-timeout <seconds>", "how long a command may run", timeout)
    .option("--max-output-chars <n>", "the most output kept from a tool", wholeNumber)
    .option("--max-file-bytes <n>", "the largest file that tools read or write", wholeNumber)
    .optionsGroup("Options:")
    .option("--force-build", "use the agent in place of a plain answer or a clarifying question");
}
