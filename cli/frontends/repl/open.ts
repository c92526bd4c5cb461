import { constants } from "node:os";
import type { Context } from "../../commands/command.ts";
import { hasSession } from "../../history/sessions.ts";
import type { RunFlags } from "../flags.ts";
import { canAsk } from "../terminal-prompt.ts";
import { Repl } from "./repl.ts";
import { RichView } from "./rich/rich-view.ts";
import type { View } from "./view.ts";

const ENDING_SIGNALS = ["SIGTERM", "SIGHUP"] as const;

/** Runs the interactive terminal until the user leaves, and resolves to the exit code. */
export async function openRepl(flags: RunFlags, context: Context): Promise<number> {
  const view = await viewFor(context);
  const repl = new Repl(view, flags, context);
  // Before Node prints the error, so that it is not drawn over.
  process.on("uncaughtExceptionMonitor", () => view.close());
  try {
    await repl.open(canAsk(context));
    for (const signal of ENDING_SIGNALS) {
      const exitCode = 128 + constants.signals[signal];
      process.once(signal, () => {
        repl.leave(exitCode);
        // A command of the user's own may never end.
        setTimeout(() => process.exit(exitCode), 2_000).unref();
      });
    }
    const exitCode = await repl.run();
    // What a stopped turn said last comes before the farewell.
    view.close();
    const { id, config } = repl.session;
    if (repl.persists && repl.tally.turns > 0 && hasSession(config.home, id))
      context.stderr.write(`To go on: ${context.programName} --resume ${id}\n`);
    return exitCode;
  } finally {
    view.close();
  }
}

async function viewFor(context: Context): Promise<View> {
  if (context.stdout.isTTY && context.env.TERM !== "dumb") return new RichView(context);
  const { PlainView } = await import("./plain-view.ts");
  return new PlainView(context);
}
