import { constants } from "node:os";
import { hasSession } from "../../history/sessions.ts";
import { canAsk, type RunFlags, type Terminal } from "../terminal.ts";
import { PlainView } from "./plain-view.ts";
import { Repl } from "./repl.ts";
import { RichView } from "./rich/rich-view.ts";

const ENDING_SIGNALS = ["SIGTERM", "SIGHUP"] as const;

/** Runs the interactive terminal until the user leaves, and resolves to the exit code. */
export async function openRepl(flags: RunFlags, terminal: Terminal): Promise<number> {
  const view =
    terminal.stdout.isTTY && terminal.env.TERM !== "dumb" ? new RichView(terminal) : new PlainView(terminal);
  const repl = new Repl(view, flags, terminal);
  // Before Node prints the error, so that it is not drawn over.
  process.on("uncaughtExceptionMonitor", () => view.close());
  try {
    await repl.open(canAsk(terminal));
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
    const { id, config, persists } = repl.session;
    if (persists && repl.tally.turns > 0 && hasSession(config.home, id))
      terminal.stderr.write(`To go on: ${terminal.programName} --resume ${id}\n`);
    return exitCode;
  } finally {
    view.close();
  }
}
