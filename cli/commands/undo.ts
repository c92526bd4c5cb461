import { type Command, Option } from "commander";
import { oneLine } from "../../shared/terminal-text.ts";
import { resolvePaths } from "../config/paths.ts";
import { askYesNo, canAsk } from "../frontends/terminal.ts";
import { projectOf } from "../workspace/snapshot.ts";
import { describeReversal, redo, undo } from "../workspace/undo.ts";
import type { Context } from "./command.ts";

/** Both `undo` and `redo`. */
export function define(command: Command, context: Context): void {
  const [reverse, since] = command.name() === "redo" ? [redo, "the undo"] : [undo, "the turn"];
  command
    .option("--force", `also overwrite files that changed after ${since}`)
    .addOption(
      new Option("--keep-changed", "leave such files alone, and restore the rest").conflicts("force"),
    )
    .action(async ({ force = false, keepChanged = false }) => {
      async function mayOverwrite(path: string): Promise<boolean> {
        if (force || keepChanged) return force;
        const problem = `${oneLine(path, 300)} has changes that ${since} did not make.`;
        if (canAsk(context)) return askYesNo(`${problem} Discard them too?`, context);
        throw new Error(
          `${problem} Nothing was ${command.name()}ne. Use --force to discard them, or --keep-changed.`,
        );
      }
      const reversal = await reverse({ ...projectOf(resolvePaths(context), context.env), mayOverwrite });
      context.stdout.write(`${describeReversal(reversal)}\n`);
    });
}
