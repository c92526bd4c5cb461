import { type Command, Option } from "commander";
import { harmless } from "../../shared/terminal-text.ts";
import { resolvePaths } from "../config/paths.ts";
import { folderOf, newestSessionId, sessionIdFor } from "../history/sessions.ts";
import { type ExportFormat, exportSession, exportTarget, writeExport } from "../history/transfer.ts";
import { redactorFor } from "../safety/redactor.ts";
import type { Context } from "./command.ts";

export function define(command: Command, context: Context): void {
  command
    .argument("[id]", "the session; by default the newest in this folder")
    .option("-o, --output <file>", "a file or folder, or - for stdout (default: polycode-<id>.jsonl)")
    .option("--force", "replace the file if it exists")
    .option("--keep-secrets", "write JSONL even if it holds a secret that became known after it was logged")
    .addOption(
      new Option(
        "--format <format>",
        "jsonl verifies and imports; markdown, the default for a .md file, is for reading",
      ).choices(["jsonl", "markdown"]),
    )
    .action(
      async (
        given: string | undefined,
        options: { output?: string; format?: ExportFormat; force?: boolean; keepSecrets?: boolean },
      ) => {
        const paths = resolvePaths(context);
        const id = given === undefined ? newestSessionId(paths) : sessionIdFor(paths.home, given);
        const { file, format } = exportTarget(paths.cwd, id, options.output, options.format);
        const warn = (warning: string) => context.stderr.write(`${warning}\n`);
        const text = await exportSession(paths.home, id, format, {
          warn,
          redact: await redactorFor(context.env, [paths.cwd, folderOf(paths.home, id)]),
          keepSecrets: options.keepSecrets,
        });
        if (options.output === "-") {
          context.stdout.write(text);
          return;
        }
        writeExport(file, text, options.force);
        context.stdout.write(`${harmless(file)}\n`);
      },
    );
}
