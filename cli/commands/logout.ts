import { Argument, type Command } from "commander";
import { VENDORS, type Vendor } from "../../shared/models/catalogue.ts";
import { harmless } from "../../shared/terminal-text.ts";
import { saveSetting } from "../config/json-file.ts";
import { loadConfig } from "../config/load.ts";
import { resolvePaths } from "../config/paths.ts";
import { removeSecrets, secretsPath } from "../config/secrets-file.ts";
import { describeRoute } from "../providers/account.ts";
import { KEY_VARIABLES } from "../providers/selection.ts";
import type { Context } from "./command.ts";

export function define(command: Command, { env, cwd, stdout }: Context): void {
  command
    .addArgument(new Argument("[provider]", "remove only this provider's key").choices(VENDORS))
    .option("--proxy", "forget the saved proxy instead of the keys")
    .action(async (provider: Vendor | undefined, { proxy }: { proxy?: boolean }) => {
      const { home } = resolvePaths({ env, cwd });
      const done = proxy ? forgetProxy(home) : removeKeys(home, provider ? [provider] : VENDORS);
      const config = await loadConfig({ env, cwd, notify: () => {} });
      stdout.write(harmless(`${done}\n${await describeRoute(config)}\n`));
    });
}

function removeKeys(home: string, providers: readonly Vendor[]): string {
  const removed = removeSecrets(
    home,
    providers.map((provider) => KEY_VARIABLES[provider]),
  );
  return removed.length > 0
    ? `Removed ${removed.join(", ")} from ${secretsPath(home)}.`
    : "There was no saved key to remove.";
}

/** The install is kept, so that logging in again continues it. */
function forgetProxy(home: string): string {
  saveSetting(home, ["proxyUrl"], undefined);
  return "No proxy is saved now.";
}
