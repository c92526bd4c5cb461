import { resolve } from "node:path";
import type { Command } from "commander";
import { resolvePaths } from "../config/paths.ts";
import { importSession, recordingsIn, theOnly } from "../history/transfer.ts";
import type { Context } from "./command.ts";

export function define(command: Command, context: Context): void {
  command
    .argument("<file>", "an export, or a day's history file")
    .option("--session <id>", "which session of a day's file")
    .action(async (file: string, options: { session?: string }) => {
      const paths = resolvePaths(context);
      const id = await importSession(paths, theOnly(recordingsIn(resolve(paths.cwd, file), options.session)));
      context.stdout.write(`${id}\n`);
      context.stderr.write(
        `Imported; no file was changed. Redo its changes with \`${context.programName} replay --apply ${id}\`,\n` +
          `and continue with \`${context.programName} --resume ${id}\`.\n`,
      );
    });
}
