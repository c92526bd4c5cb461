import { type Command, Option } from "commander";
import { UsageError } from "../../shared/errors.ts";
import { tryParseObject } from "../../shared/json.ts";
import { attempt, type Endpoint, jsonHeaders } from "../../shared/models/endpoint.ts";
import { textOf } from "../../shared/models/http.ts";
import {
  INSTALL_VIEWS,
  type InstallList,
  type InstallRecord,
  type UsageReport,
} from "../../shared/protocol/admin.ts";
import { harmless } from "../../shared/terminal-text.ts";
import { describeInstall, describeInstalls, describeUsage } from "../frontends/admin-report.ts";
import { createFetch } from "../system/net/fetch.ts";
import type { Context } from "./command.ts";
import { wholeNumber } from "./flag-values.ts";

function proxyAt(url: string, { env }: Context): Endpoint {
  const token = env.POLYCODE_ADMIN_TOKEN?.trim();
  if (!token) throw new UsageError("Set POLYCODE_ADMIN_TOKEN to the token that the proxy was started with.");
  if (!URL.canParse(url) || !/^https?:\/\//i.test(url)) {
    throw new UsageError("--url or POLYCODE_PROXY_URL must be an address such as https://proxy.example.com.");
  }
  return {
    name: `The proxy at ${new URL(url).host}`,
    baseUrl: url.replace(/\/+$/, ""),
    fetch: createFetch(env),
    key: { value: token, source: "POLYCODE_ADMIN_TOKEN" },
    stallMs: 60_000,
  };
}

export function define(command: Command, context: Context): void {
  command
    .option("--url <address>", "the proxy (default: POLYCODE_PROXY_URL, or else http://127.0.0.1:8787)")
    .option("--json", "print the proxy's reply as it is")
    // So that these two may also follow the subcommand.
    .enablePositionalOptions(false)
    .configureHelp({ showGlobalOptions: true })
    .addHelpText("afterAll", "\nNeeds POLYCODE_ADMIN_TOKEN.");

  async function show<Reply>(
    describe: (reply: Reply) => string,
    method: string,
    path: string,
    body?: object,
  ) {
    const { url, json } = command.opts<{ url?: string; json?: boolean }>();
    const proxy = proxyAt(url ?? (context.env.POLYCODE_PROXY_URL || "http://127.0.0.1:8787"), context);
    const request = { method, headers: jsonHeaders(proxy), body: body && JSON.stringify(body) };
    const text = await attempt(proxy, new AbortController().signal, async (fetch) =>
      textOf(await fetch(`${proxy.baseUrl}/admin${path}`, request)),
    );
    const reply = tryParseObject(text);
    if (!reply) throw new Error(`${proxy.name} sent no JSON. Check the address.`);
    context.stdout.write(`${harmless(json ? text : describe(reply as Reply))}\n`);
  }

  const change = (id: string, method: string, action: string, body?: object) =>
    show<InstallRecord>(describeInstall, method, `/installs/${encodeURIComponent(id)}/${action}`, body);

  command
    .command("usage")
    .description("show turns, tokens, cost, errors and what is left of today's budget")
    .option("--hours <number>", "how far back", wholeNumber, 24)
    .action(({ hours }) => show<UsageReport>(describeUsage, "GET", `/usage?hours=${hours}`));

  command
    .command("installs")
    .description("list installs with their usage")
    .addOption(new Option("--view <which>", "which installs").choices(INSTALL_VIEWS).default("heaviest"))
    .option("--days <number>", "UTC days of usage, counting today", wholeNumber, 1)
    .option("--count <number>", "how many to list", wholeNumber, 20)
    .action(({ view, days, count }) =>
      show<InstallList>(describeInstalls, "GET", `/installs?view=${view}&days=${days}&limit=${count}`),
    );

  command
    .command("revoke <install>")
    .description("refuse an install from now on")
    .action((id) => change(id, "POST", "revoke"));

  command
    .command("restore <install>")
    .description("undo a revocation")
    .action((id) => change(id, "POST", "restore"));

  command
    .command("limit")
    .description("set one install's turns an hour")
    .argument("<install>")
    .argument("<turns>", 'a number, or "default"', (text) => (text === "default" ? text : wholeNumber(text)))
    .action((id, turns) => change(id, "PUT", "limit", { turn_limit: turns === "default" ? null : turns }));
}
