import { type Command, Option } from "commander";
import { resolvePaths } from "../config/paths.ts";
import { newestSessionId } from "../history/sessions.ts";
import { type ExportFormat, exportSession, exportTarget, writeExport } from "../history/transfer.ts";
import type { Context } from "./command.ts";

export function define(command: Command, context: Context): void {
  command
    .argument("[id]", "the session; by default the newest in this folder")
    .option("-o, --output <file>", "a file or folder, or - for stdout (default: polycode-<id>.jsonl)")
    .addOption(
      new Option(
        "--format <format>",
        "jsonl verifies and imports; markdown, the default for a .md file, is for reading",
      ).choices(["jsonl", "markdown"]),
    )
    .action(async (given: string | undefined, options: { output?: string; format?: ExportFormat }) => {
      const paths = resolvePaths(context);
      const id = given ?? newestSessionId(paths);
      const { file, format } = exportTarget(paths.cwd, id, options.output, options.format);
      const text = await exportSession(paths.home, id, format, (warning) =>
        context.stderr.write(`${warning}\n`),
      );
      if (options.output === "-") {
        context.stdout.write(text);
        return;
      }
      writeExport(file, text);
      context.stdout.write(`${file}\n`);
    });
}
