import { spawn } from "node:child_process";
import { join } from "node:path";
import { type Command, Option } from "commander";
import { messageOf, UsageError } from "../../shared/errors.ts";
import type { JsonObject } from "../../shared/json.ts";
import { isSecretName } from "../../shared/secrets.ts";
import { harmless, oneLine } from "../../shared/terminal-text.ts";
import type { Config } from "../config/config.ts";
import { updateJsonFile } from "../config/json-file.ts";
import { loadConfig } from "../config/load.ts";
import { isDisabled, readMcpFile } from "../config/mcp-servers.ts";
import { homeFile } from "../config/paths.ts";
import { logIn, type Visit } from "../extensions/mcp/login.ts";
import { readLogin, saveLogin } from "../extensions/mcp/saved-logins.ts";
import { inForce, type ListedServer, listedServers } from "../extensions/mcp/servers.ts";
import { startServer } from "../extensions/mcp/start.ts";
import { addressOf, type Remote } from "../extensions/mcp/transport.ts";
import { labelOf } from "../extensions/sources.ts";
import { askLine, canAsk, EXIT } from "../frontends/terminal.ts";
import { findProgram } from "../system/process/find-program.ts";
import { type Context, printNotices } from "./command.ts";

interface TrustFlags {
  allowMcp?: boolean;
  trustProject?: boolean;
}

interface AddFlags {
  env?: string[];
  header?: string[];
  transport?: string;
  project?: boolean;
}

const collect = (value: string, earlier: string[] = []) => [...earlier, value];

export function define(command: Command, context: Context): void {
  const say = (text: string) => context.stdout.write(`${harmless(text)}\n`);
  async function load(flags: TrustFlags = {}) {
    // These commands say for themselves which servers lack trust.
    const config = await loadConfig({ env: context.env, cwd: context.cwd, flags, notify() {} });
    const options = { config, notify: printNotices(context) };
    return { ...options, listed: await listedServers(options) };
  }
  const withTrustFlags = (subcommand: Command) =>
    subcommand
      .option("--allow-mcp", "use the servers of the project and of ~/.agents/mcp.json")
      .option("--trust-project", "trust the project's files for this run");

  withTrustFlags(command.command("list", { isDefault: true }))
    .description("start each server, and show what it offers")
    .action(async (flags: TrustFlags) => {
      const { listed, ...options } = await load(flags);
      if (listed.length === 0)
        return void say(`There are no MCP servers. Add one with \`${context.programName} mcp add\`.`);
      const used = inForce(listed);
      const reports = listed.map(async (server) => {
        const lines = used.includes(server) ? await offerOf(server, options) : [whyUnused(server)];
        const title = `${oneLine(server.name)} (${labelOf(server.file, options.config)})`;
        return [title, ...lines].join("\n  ");
      });
      say((await Promise.all(reports)).join("\n"));
    });

  command
    .command("add <name> <url-or-command> [args...]")
    .description("add a server; put -- before a command that has flags")
    .option("-e, --env <NAME=value>", "a variable for the command (repeatable)", collect)
    .option("-H, --header <Name: value>", "a header for the address (repeatable)", collect)
    .addOption(
      new Option("-t, --transport <kind>", "by default it is worked out").choices(["stdio", "http", "sse"]),
    )
    .option("--project", "add it to the repository, for everyone who works on it")
    .action(async (name: string, target: string, args: string[], flags: AddFlags) => {
      if (!/^[\w.-]{1,32}$/.test(name))
        throw new UsageError('A name is up to 32 letters, digits, "_", "." and "-".');
      const { config, listed } = await load();
      const existing = flags.project ? config.project[0]?.mcpFiles.at(-1) : undefined;
      const path = flags.project
        ? (existing ?? join(config.project[0]?.agentsFolder ?? join(config.root, ".agents"), "mcp.json"))
        : homeFile(config.configHome, "settings.json");
      if (listed.some((server) => server.name === name && server.file.path === path))
        throw new UsageError(
          `${path} already has ${name}. Remove it first: ${context.programName} mcp remove ${name}`,
        );
      const entry = entryOf(target, args, flags);
      updateJsonFile(path, [...readMcpFile(path).keys, name], () => entry);
      say(`Added ${name} to ${path}. \`${context.programName} mcp list\` checks that it starts.`);
    });

  command
    .command("remove <name>")
    .description("remove a server, and forget its login")
    .action(async (name: string) => {
      const { config, listed } = await load();
      const server = serverNamed(listed, name);
      updateJsonFile(server.file.path, [...server.keys, name], () => undefined);
      const url = urlOf(server, config);
      const isShared = listed.some((other) => other !== server && urlOf(other, config)?.href === url?.href);
      if (url && !isShared) saveLogin(config.configHome, url, undefined);
      say(`Removed ${name} from ${server.file.path}.`);
    });

  withTrustFlags(command.command("login <name>"))
    .description("log in to a remote server, in your browser")
    .action(async (name: string, flags: TrustFlags) => {
      const { config, listed } = await load(flags);
      const server = inForce(listed).find((each) => each.name === name);
      if (!server) throw new UsageError(`${oneLine(name)}: ${whyUnused(serverNamed(listed, name))}`);
      const done = new AbortController();
      try {
        await logIn(remoteOf(server, config), config.configHome, visitor(context, done.signal));
      } catch (error) {
        throw new Error(`The login to ${oneLine(name)} failed: ${messageOf(error).replace(/\.$/, "")}.`);
      } finally {
        done.abort();
      }
      say(`Logged in to ${name}.`);
    });

  command
    .command("logout <name>")
    .description("forget a server's login")
    .action(async (name: string) => {
      const { config, listed } = await load();
      const url = urlOf(serverNamed(listed, name), config);
      if (!url || !readLogin(config.configHome, url)) return void say(`There is no saved login for ${name}.`);
      saveLogin(config.configHome, url, undefined);
      say(`Forgot the login for ${name}.`);
    });
}

function serverNamed(listed: readonly ListedServer[], name: string): ListedServer {
  const server = listed.findLast((each) => each.name === name);
  if (server) return server;
  const known = oneLine(listed.map((each) => each.name).join(", "), 300);
  throw new UsageError(`There is no MCP server ${oneLine(name)}.${known && ` The servers are: ${known}.`}`);
}

function whyUnused({ written, mayStart, file }: ListedServer): string {
  if (isDisabled(written)) return "It is disabled.";
  if (mayStart) return "A later entry of that name replaces it.";
  const remedy = file.scope === "home" ? 'set "allowHomeMcp" in settings.json' : "trust the project";
  return `It may not start. Pass --allow-mcp, or ${remedy}.`;
}

async function offerOf(...how: Parameters<typeof startServer>): Promise<string[]> {
  try {
    const { tools, commands, resources, close } = await startServer(...how);
    await close();
    const kinds = {
      Tools: tools.map(({ name }) => name),
      Prompts: commands.map(({ name }) => `/${name}`),
      Resources: resources.map(({ name }) => `@${name}`),
    };
    const lines = Object.entries(kinds).flatMap(([kind, names]) =>
      names.length > 0 ? `${kind} (${names.length}): ${oneLine(names.join(" "), 300)}` : [],
    );
    return lines.length > 0 ? lines : ["It starts, and offers nothing."];
  } catch (error) {
    process.exitCode = EXIT.failed;
    return [messageOf(error)];
  }
}

function remoteOf(server: ListedServer, config: Config): Remote {
  const address = addressOf(server, config);
  if ("url" in address) return address;
  throw new Error('it is a local program, which takes its keys from "env"');
}

function urlOf(server: ListedServer, config: Config): URL | undefined {
  try {
    return remoteOf(server, config).url;
  } catch {
    // A faulty entry must still be removable.
    return undefined;
  }
}

function entryOf(target: string, args: string[], { env, header, transport, project }: AddFlags): JsonObject {
  const pairs = (given: string[], mark: string, example: string) =>
    Object.fromEntries(
      given.map((pair) => {
        const at = pair.indexOf(mark);
        if (at < 1) throw new UsageError(`Write it as ${example}.`);
        const [name, value] = [pair.slice(0, at).trim(), pair.slice(at + 1).trim()];
        if (project && (isSecretName(name) || /^authorization$/i.test(name)) && !value.includes("$"))
          throw new UsageError(
            `${oneLine(name)} would be shared with the repository. Give '\${NAME}' in place of its value.`,
          );
        return [name, value];
      }),
    );
  const isRemote = /^https?:\/\//i.test(target);
  if (isRemote && (env || args.length > 0 || transport === "stdio" || !URL.canParse(target)))
    throw new UsageError("A remote server takes one http(s) address, and --header in place of --env.");
  if (!isRemote && (header || (transport && transport !== "stdio")))
    throw new UsageError("--header and that transport need an address that starts with http:// or https://.");
  if (!isRemote)
    return {
      command: target,
      ...(args.length > 0 && { args }),
      ...(env && { env: pairs(env, "=", "--env NAME=value") }),
    };
  const headers = header && pairs(header, ":", '--header "Name: value"');
  return { ...(transport && { type: transport }), url: target, ...(headers && { headers }) };
}

const OPENERS: Partial<Record<NodeJS.Platform, string[]>> = {
  darwin: ["open"],
  win32: ["rundll32", "url.dll,FileProtocolHandler"],
};

function visitor(context: Context, done: AbortSignal): Visit {
  return async (page, arrived) => {
    context.stderr.write(`Log in at this address:\n${page.href}\n`);
    if (!canAsk(context)) return;
    const [name = "xdg-open", ...args] = OPENERS[process.platform] ?? [];
    const opener = findProgram(name, context.env);
    if (opener)
      spawn(opener, [...args, page.href], { env: context.env, stdio: "ignore", detached: true })
        .on("error", () => {})
        .unref();
    const question = "If the browser is on another machine, paste the address that it ends on: ";
    try {
      while (!arrived(await askLine(question, context, { signal: done })));
    } catch {
      if (!done.aborted) process.exit(EXIT.interrupted);
    }
  };
}
