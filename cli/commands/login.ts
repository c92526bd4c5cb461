import type { Command } from "commander";
import { UsageError } from "../../shared/errors.ts";
import { textOf } from "../../shared/models/http.ts";
import { harmless } from "../../shared/terminal-text.ts";
import type { Config } from "../config/config.ts";
import { loadConfig } from "../config/load.ts";
import { askMasked } from "../frontends/terminal.ts";
import { describeQuota, describeRoute, MAX_KEY_LENGTH, saveKey, saveProxy } from "../providers/account.ts";
import type { Context } from "./command.ts";

export function define(command: Command, context: Context): void {
  command
    .option("--proxy <url>", "register with a polycode proxy instead of saving a key")
    .option("--invite <code>", "the proxy's invite code")
    .allowExcessArguments()
    .action(async ({ proxy, invite }: { proxy?: string; invite?: string }) => {
      if (command.args.length > 0)
        throw new UsageError(
          "login takes no argument. Paste the key when it asks, or pipe it in; for a proxy, use --proxy URL.",
        );
      if (invite && !proxy) throw new UsageError("--invite goes with --proxy URL.");
      const load = () => loadConfig({ env: context.env, cwd: context.cwd, notify: () => {} });
      const config = await load();
      const saved =
        proxy === undefined ? await withKey(config, context) : await withProxy(config, proxy, invite);
      // What was saved may not be what is used: a variable or an earlier key can come first.
      context.stdout.write(harmless(`${saved}\n${await describeRoute(await load())}\n`));
    });
}

async function withKey({ configHome }: Config, context: Context): Promise<string> {
  const pasted = context.stdin.isTTY
    ? await askMasked("Paste a Groq, Anthropic or OpenAI key (it will not show): ", context)
    : await textOf({ body: context.stdin }, MAX_KEY_LENGTH * 2);
  const { provider, file } = saveKey(configHome, pasted);
  return `Saved your ${provider} key in ${file}.`;
}

async function withProxy(config: Config, address: string, invite?: string): Promise<string> {
  const { url, quota } = await saveProxy(config, address, invite);
  return `Registered with ${url}. ${describeQuota(quota)}`;
}
