import type { Command } from "commander";
import { UsageError } from "../../shared/errors.ts";
import { textOf } from "../../shared/models/http.ts";
import { harmless } from "../../shared/terminal-text.ts";
import type { Config } from "../config/config.ts";
import { loadConfig } from "../config/load.ts";
import { askMasked } from "../frontends/terminal.ts";
import {
  describeQuota,
  describeRoute,
  LOGIN_NAMES,
  logIn,
  MAX_KEY_LENGTH,
  saveProxy,
} from "../providers/account.ts";
import type { Context } from "./command.ts";

export function define(command: Command, context: Context): void {
  command
    .argument("[provider]", "whose key it is, where the key does not show that")
    .option("--proxy <url>", "register with a polycode proxy instead of saving a key")
    .option("--invite <code>", "the proxy's invite code")
    .allowExcessArguments()
    .action(async (name: string | undefined, { proxy, invite }: { proxy?: string; invite?: string }) => {
      // The argument is not repeated, in case it is a key.
      if (command.args.length > (proxy ? 0 : 1) || (name && !LOGIN_NAMES.includes(name.toLowerCase())))
        throw new UsageError(
          `login takes only a provider's name: ${LOGIN_NAMES.join(", ")}. Paste the key when it asks, or pipe it in; for a proxy, use --proxy URL.`,
        );
      if (invite && !proxy) throw new UsageError("--invite goes with --proxy URL.");
      const load = () => loadConfig({ env: context.env, cwd: context.cwd, notify: () => {} });
      const config = await load();
      const saved =
        proxy === undefined ? await withKey(config, context, name) : await withProxy(config, proxy, invite);
      // What was saved may not be what is used: a variable or an earlier key can come first.
      context.stdout.write(harmless(`${saved}\n${await describeRoute(await load())}\n`));
    });
}

async function withKey(config: Config, context: Context, name?: string): Promise<string> {
  let lines: string[] | undefined;
  async function ask(what: string): Promise<string> {
    if (context.stdin.isTTY) return askMasked(`Paste ${what} (it will not show): `, context);
    lines ??= (await textOf({ body: context.stdin }, MAX_KEY_LENGTH * 2)).trim().split(/\s*\n\s*/);
    return lines.shift() ?? "";
  }
  return (await logIn(config, ask, name)).report;
}

async function withProxy(config: Config, address: string, invite?: string): Promise<string> {
  const { url, quota } = await saveProxy(config, address, invite);
  return `Registered with ${url}. ${describeQuota(quota)}`;
}
