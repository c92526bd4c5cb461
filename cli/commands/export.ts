import { mkdirSync, statSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { type Command, Option } from "commander";
import { resolvePaths } from "../config/paths.ts";
import { newestSessionId } from "../history/sessions.ts";
import { type ExportFormat, exportFileName, exportSession } from "../history/transfer.ts";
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
      const format = options.format ?? (/\.md$/i.test(options.output ?? "") ? "markdown" : "jsonl");
      const text = await exportSession(paths.home, id, format);
      if (options.output === "-") {
        context.stdout.write(text);
        return;
      }
      const target = resolve(paths.cwd, options.output ?? ".");
      const isFolder = statSync(target, { throwIfNoEntry: false })?.isDirectory();
      const file = isFolder ? join(target, exportFileName(id, format)) : target;
      mkdirSync(dirname(file), { recursive: true });
      writeFileSync(file, text);
      context.stdout.write(`${file}\n`);
    });
}
