import { type Command, Option } from "commander";
import { oneLine } from "../../shared/terminal-text.ts";
import { resolvePaths } from "../config/paths.ts";
import { askYesNo, canAsk } from "../frontends/terminal.ts";
import { diskWorkspace } from "../workspace/disk.ts";
import { describeUndo, undoLastTurn } from "../workspace/undo.ts";
import type { Context } from "./command.ts";

export function define(command: Command, context: Context): void {
  command
    .option("--force", "also overwrite files that changed after the turn")
    .addOption(
      new Option("--keep-changed", "leave such files alone, and restore the rest").conflicts("force"),
    )
    .action(async ({ force = false, keepChanged = false }) => {
      const paths = resolvePaths(context);
      const undone = await undoLastTurn(diskWorkspace(paths.cwd), paths, async (path) => {
        if (force || keepChanged) return force;
        const problem = `${oneLine(path, 300)} has changes that the turn's file tools did not make.`;
        if (canAsk(context)) return askYesNo(`${problem} Discard them too?`, context);
        throw new Error(`${problem} Nothing was undone. Use --force to discard them, or --keep-changed.`);
      });
      context.stdout.write(`${describeUndo(undone)}\n`);
    });
}
