import type { Command } from "commander";
import { UsageError } from "../../shared/errors.ts";
import { harmless } from "../../shared/terminal-text.ts";
import { loadConfig } from "../config/load.ts";
import { currentSelection, describeQuota, describeRoute, readQuota } from "../providers/account.ts";
import type { Context } from "./command.ts";
import { printNotices } from "./command.ts";

export function define(command: Command, { env, cwd, stdout, stderr }: Context): void {
  command
    .option("--json", "print the proxy's answer as JSON, or null when no proxy is in use")
    .action(async ({ json }: { json?: boolean }) => {
      const config = await loadConfig({ env, cwd, notify: printNotices({ stderr }) });
      const route = await describeRoute(config);
      if (!(await currentSelection(config))) throw new UsageError(route);
      const quota = await readQuota(config);
      const told = quota ? describeQuota(quota) : "No proxy is in use, so there is no turn limit.";
      const install = quota?.install_id ? `Install: ${quota.install_id}\n` : "";
      stdout.write(json ? `${JSON.stringify(quota ?? null)}\n` : harmless(`${told}\n${route}\n${install}`));
    });
}
