import type { InstallList, InstallRecord, UsageReport, UsageTotals } from "../../shared/protocol/admin.ts";

const count = (number: number) => number.toLocaleString("en");

const TOTAL_HEADINGS = ["turns", "requests", "tokens in", "tokens out", "cost"];
const totalCells = (totals: UsageTotals) => [
  ...[totals.turns, totals.requests, totals.input_tokens, totals.output_tokens].map(count),
  `$${totals.cost_usd.toFixed(4)}`,
];

/** The first column is text and the rest are figures. */
function table(rows: string[][]): string {
  const widthOf = (column: number) => Math.max(...rows.map((row) => row[column]?.length ?? 0));
  const widths = rows[0]?.map((_, column) => widthOf(column)) ?? [];
  const pad = (cell: string, column: number) =>
    cell[column === 0 ? "padEnd" : "padStart"](widths[column] ?? 0);
  return rows.map((row) => row.map(pad).join("  ")).join("\n");
}

export function describeUsage({ series, totals, models, budget }: UsageReport): string {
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
    ...(p50 === null ? [] : [`First byte: half within ${p50} ms, 95% within ${p95} ms`]),
    `Today's tokens: ${count(budget.remaining)} of ${count(budget.limit)} left until ${budget.reset_at}`,
  ].join("\n");
}

export function describeInstalls({ installs }: InstallList): string {
  if (installs.length === 0) return "No installs to show.";
  return table([
    ["install", ...TOTAL_HEADINGS, "limit"],
    ...installs.map(({ install_id, usage, revoked_at, turn_limit }) => [
      install_id,
      ...totalCells(usage),
      revoked_at ? "revoked" : String(turn_limit ?? "default"),
    ]),
  ]);
}

export function describeInstall({ install_id, revoked_at, turn_limit }: InstallRecord): string {
  if (revoked_at) return `${install_id} is revoked.`;
  return `${install_id} gets ${turn_limit ?? "the default number of"} turns an hour.`;
}
