import type { UsageFigures, UsageTotals } from "../../../shared/protocol/admin.ts";
import { compact, dollars, milliseconds } from "../common/format.ts";

export interface Series {
  label: string;
  /** The name of a colour in base.css. */
  colour: string;
  of(figures: UsageFigures): number | null;
}

/** One chart. The first series gives its headline, and the others are drawn in front of it. */
export interface Measure {
  title: string;
  series: [Series, ...Series[]];
  format(value: number): string;
  /** Drawn as lines. Sums are drawn as bars. */
  isLevel?: boolean;
  isFractional?: boolean;
}

export const tokensOf = (totals: UsageTotals): number => totals.input_tokens + totals.output_tokens;
const errorsOf = ({ errors }: UsageFigures): number => Object.values(errors).reduce((sum, n) => sum + n, 0);

export const MEASURES: Measure[] = [
  {
    title: "Turns",
    format: compact,
    series: [{ label: "turns", colour: "accent", of: (step) => step.turns }],
  },
  {
    title: "Tokens",
    format: compact,
    series: [
      { label: "all", colour: "pale-blue", of: tokensOf },
      { label: "output", colour: "blue", of: (step) => step.output_tokens },
    ],
  },
  {
    title: "Cost at list prices",
    format: dollars,
    isFractional: true,
    series: [{ label: "cost", colour: "violet", of: (step) => step.cost_usd }],
  },
  { title: "Errors", format: compact, series: [{ label: "errors", colour: "bad", of: errorsOf }] },
  {
    title: "Latency to first byte",
    format: milliseconds,
    isLevel: true,
    series: [
      { label: "median", colour: "accent", of: (step) => step.latency_ms.p50 },
      { label: "p95", colour: "warn", of: (step) => step.latency_ms.p95 },
    ],
  },
];

export function figureOf({ format }: Measure, series: Series, figures: UsageFigures): string {
  const value = series.of(figures);
  return value === null ? "–" : format(value);
}
