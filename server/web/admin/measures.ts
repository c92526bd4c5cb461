import type { LatencyRange, UsageFigures, UsageTotals } from "../../../shared/protocol/admin.ts";
import { compact, dollars, milliseconds } from "../common/format.ts";

export interface Series {
  label: string;
  /** Its column in the table. */
  heading: string;
  /** The name of a colour in base.css. */
  colour: string;
  /** What is drawn. */
  of(figures: UsageFigures): number | null;
  /** What is written, where one number would not be the truth. */
  text?(figures: UsageFigures): string;
}

/** One chart. The first series gives its headline, and the others are drawn in front of it. */
export interface Measure {
  title: string;
  /** What the drawing leaves unsaid. */
  note?: string;
  series: [Series, ...Series[]];
  format(value: number): string;
  /** Drawn as lines. Sums are drawn as bars. */
  isLevel?: boolean;
  isFractional?: boolean;
}

export const tokensOf = (totals: UsageTotals): number => totals.input_tokens + totals.output_tokens;
const errorsOf = ({ errors }: UsageFigures): number => Object.values(errors).reduce((sum, n) => sum + n, 0);

export function costOf(totals: UsageTotals): string {
  if (totals.unpriced_tokens === 0) return dollars(totals.cost_usd);
  return totals.cost_usd > 0 ? `at least ${dollars(totals.cost_usd)}` : "no price";
}

function rangeText({ over, within }: LatencyRange): string {
  if (within === null) return `over ${milliseconds(over)}`;
  if (over === 0) return `up to ${milliseconds(within)}`;
  const isOneUnit = over >= 1000 || within < 1000;
  return `${isOneUnit ? Number.parseFloat(milliseconds(over)) : milliseconds(over)}–${milliseconds(within)}`;
}

const latency = (rank: "p50" | "p95"): Pick<Series, "of" | "text"> => ({
  of: ({ first_token_ms: ranges }) => ranges && (ranges[rank].within ?? ranges[rank].over),
  text: ({ first_token_ms: ranges }) => (ranges ? rangeText(ranges[rank]) : "–"),
});

export const MEASURES: Measure[] = [
  {
    title: "Turns",
    format: compact,
    series: [{ label: "turns", heading: "Turns", colour: "accent", of: (step) => step.turns }],
  },
  {
    title: "Tokens",
    format: compact,
    series: [
      { label: "all", heading: "Tokens", colour: "pale-blue", of: tokensOf },
      { label: "output", heading: "Output tokens", colour: "blue", of: (step) => step.output_tokens },
    ],
  },
  {
    title: "Cost at list prices",
    format: dollars,
    isFractional: true,
    series: [{ label: "cost", heading: "Cost", colour: "violet", of: (step) => step.cost_usd, text: costOf }],
  },
  {
    title: "Errors",
    format: compact,
    series: [{ label: "errors", heading: "Errors", colour: "bad", of: errorsOf }],
  },
  {
    title: "Time to first token",
    note: "drawn at each range’s top",
    format: milliseconds,
    isLevel: true,
    series: [
      { label: "median", heading: "First token, median", colour: "accent", ...latency("p50") },
      { label: "p95", heading: "First token, p95", colour: "warn", ...latency("p95") },
    ],
  },
];

export const figureOf = ({ format }: Measure, { text, of }: Series, figures: UsageFigures): string =>
  text?.(figures) ?? format(of(figures) ?? 0);
