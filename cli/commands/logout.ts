import { Argument, type Command } from "commander";
import { harmless } from "../../shared/terminal-text.ts";
import { saveSetting } from "../config/json-file.ts";
import { loadConfig } from "../config/load.ts";
import { resolvePaths } from "../config/paths.ts";
import { secretsPath } from "../config/secrets-file.ts";
import { describeRoute, LOGIN_NAMES, logOut } from "../providers/account.ts";
import type { Context } from "./command.ts";

export function define(command: Command, { env, cwd, stdout }: Context): void {
  command
    .addArgument(new Argument("[provider]", "remove only this provider's key").choices(LOGIN_NAMES))
    .option("--proxy", "forget the saved proxy instead of the keys")
    .action(async (provider: string | undefined, { proxy }: { proxy?: boolean }) => {
      const { configHome } = resolvePaths({ env, cwd });
      const done = proxy ? forgetProxy(configHome) : removeKeys(configHome, provider);
      const config = await loadConfig({ env, cwd, notify: () => {} });
      stdout.write(harmless(`${done}\n${await describeRoute(config)}\n`));
    });
}

function removeKeys(configHome: string, only?: string): string {
  const removed = logOut(configHome, only);
  return removed.length > 0
    ? `Removed ${removed.join(", ")} from ${secretsPath(configHome)}.`
    : "There was no saved key to remove.";
}

/** The install is kept, so that logging in again continues it. */
function forgetProxy(configHome: string): string {
  saveSetting(configHome, ["proxyUrl"], undefined);
  return "No proxy is saved now.";
}
