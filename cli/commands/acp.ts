import { type Command, Option } from "commander";
import { UsageError } from "../../shared/errors.ts";
import { loadConfig } from "../config/load.ts";
import { serveEditor } from "../frontends/acp/agent.ts";
import { openingQuestions } from "../frontends/questions.ts";
import { canAsk } from "../frontends/terminal.ts";
import type { SessionFlags } from "../session/session.ts";
import { type Context, printNotices } from "./command.ts";
import { addSessionFlags } from "./command-line.ts";

export function define(command: Command, context: Context): void {
  addSessionFlags(command)
    .option("--no-persist", "store nothing about the conversations")
    .addOption(new Option("--login", "choose a model in this terminal; an editor runs this to sign you in"))
    .action(async ({ login, ...flags }: SessionFlags & { login?: boolean }) => {
      if (!login) return serveEditor(flags, context);
      if (!canAsk(context))
        throw new UsageError("--login needs a terminal. Without one, use `polycode login`.");
      const { env, cwd } = context;
      const config = await loadConfig({ env, cwd, flags, notify: printNotices(context) });
      await openingQuestions(context).askRoute?.(config);
    });
}
