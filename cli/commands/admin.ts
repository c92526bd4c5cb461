import { type Command, Option } from "commander";
import { UsageError } from "../../shared/errors.ts";
import { tryParseObject } from "../../shared/json.ts";
import { attempt, type Endpoint, jsonHeaders } from "../../shared/models/endpoint.ts";
import { textOf } from "../../shared/models/http.ts";
import {
  type AdminStatus,
  INSTALL_VIEWS,
  type InstallList,
  type InstallRecord,
  type UsageReport,
  type UsageTotals,
} from "../../shared/protocol/admin.ts";
import { STATE_IN_WORDS } from "../../shared/protocol/status.ts";
import { harmless } from "../../shared/terminal-text.ts";
import { createFetch } from "../system/net/fetch.ts";
import { type Context, wholeNumber } from "./command.ts";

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
    .command("status")
    .description("show the proxy's state, what needs you, and each upstream")
    .action(() => show<AdminStatus>(describeStatus, "GET", "/status"));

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
    .option("--search <start>", "only ids that start so")
    .action(({ view, days, count: limit, search = "" }) =>
      show<InstallList>(
        describeInstalls,
        "GET",
        `/installs?${new URLSearchParams({ view, days, limit, search })}`,
      ),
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

const count = (number: number) => number.toLocaleString("en");

function costOf({ cost_usd, unpriced_tokens }: UsageTotals): string {
  if (!unpriced_tokens) return `$${cost_usd.toFixed(4)}`;
  return cost_usd > 0 ? `over $${cost_usd.toFixed(4)}` : "unknown";
}

const TOTAL_HEADINGS = ["turns", "requests", "tokens in", "tokens out", "cost"];
const totalCells = (totals: UsageTotals) => [
  ...[totals.turns, totals.requests, totals.input_tokens, totals.output_tokens].map(count),
  costOf(totals),
];

/** The first column is text and the rest are figures. */
function table(rows: string[][]): string {
  const widthOf = (column: number) => Math.max(...rows.map((row) => row[column]?.length ?? 0));
  const widths = rows[0]?.map((_, column) => widthOf(column)) ?? [];
  const pad = (cell: string, column: number) =>
    cell[column === 0 ? "padEnd" : "padStart"](widths[column] ?? 0);
  return rows.map((row) => row.map(pad).join("  ")).join("\n");
}

function describeStatus({ state, problems, upstreams }: AdminStatus): string {
  const figure = (tokens: number | null) => (tokens === null ? "-" : count(tokens));
  return [
    `The proxy ${STATE_IN_WORDS[state]}.`,
    ...problems.map(({ what, remedy }) => `- ${what} ${remedy}`),
    "",
    table([
      ["upstream", "state", "tokens today", "budget", "allowance"],
      ...upstreams.map((one) => [
        one.name,
        one.state,
        ...[one.tokens_today, one.budget, one.allowance].map(figure),
      ]),
    ]),
  ].join("\n");
}

function describeUsage({ series, totals, models, budget }: UsageReport): string {
  const errors = Object.entries(totals.errors).map(([code, requests]) => `${code} ${count(requests)}`);
  const { p50, p95 } = totals.latency_ms;
  return [
    `Since ${series[0]?.time}`,
    table([
      ["model", ...TOTAL_HEADINGS],
      ...models.map((figures) => [figures.model, ...totalCells(figures)]),
      ["all", ...totalCells(totals)],
    ]),
    "",
    `Errors: ${errors.join(", ") || "none"}`,
    ...(p50 === null ? [] : [`First token: half within ${p50} ms, 95% within ${p95} ms`]),
    `Today's tokens: ${count(budget.remaining)} of ${count(budget.limit)} left until ${budget.reset_at}`,
  ].join("\n");
}

function describeInstalls({ installs, total }: InstallList): string {
  if (installs.length === 0) return "No installs to show.";
  const more = total > installs.length ? `\n${count(installs.length)} of ${count(total)} are shown.` : "";
  const rows = table([
    ["install", ...TOTAL_HEADINGS, "limit"],
    ...installs.map(({ install_id, usage, revoked_at, turn_limit }) => [
      install_id,
      ...totalCells(usage),
      revoked_at ? "revoked" : String(turn_limit ?? "default"),
    ]),
  ]);
  return rows + more;
}

function describeInstall({ install_id, revoked_at, turn_limit }: InstallRecord): string {
  if (revoked_at) return `${install_id} is revoked.`;
  return `${install_id} gets ${turn_limit ?? "the default number of"} turns an hour.`;
}
