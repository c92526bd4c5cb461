import { useLayoutEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import type { UsageReport } from "../../../shared/protocol/admin.ts";
import { moment } from "../common/format.ts";
import { figureOf, type Measure } from "./measures.ts";

const HEIGHT = 150;
const WHOLE_STEPS = Array.from({ length: 13 }, (_, power) =>
  [1, 2, 5].map((digit) => digit * 10 ** power),
).flat();

const isDaily = (report: UsageReport) => report.step_minutes >= 24 * 60;

/** The proxy's days are UTC days, so they are named as such. Shorter steps are in local time. */
const dayName = (time: string | number, timeZone?: string) =>
  new Date(time).toLocaleDateString([], { month: "short", day: "numeric", timeZone });

export const stepName = (report: UsageReport, time: string): string =>
  isDaily(report) ? dayName(time, "UTC") : moment(time);

/** A canvas cannot read CSS variables, so the browser is asked what one comes to. */
function colourOf(name: string, element: HTMLElement): string {
  element.style.color = `var(--${name})`;
  return getComputedStyle(element).color;
}

function draw(
  box: HTMLElement,
  measure: Measure,
  report: UsageReport,
  onPoint: (at?: number) => void,
): uPlot {
  const colour = (name: string) => () => colourOf(name, box);
  const times = report.series.map(({ time }) => Date.parse(time));
  const halfStep = report.step_minutes * 30_000;
  const axis = { stroke: colour("muted"), font: "11px system-ui, sans-serif", ticks: { show: false } };
  const tickName = (time: number, stepMs: number) =>
    stepMs >= 86_400_000
      ? dayName(time)
      : new Date(time).toLocaleTimeString([], {
          hour: "numeric",
          minute: stepMs < 3_600_000 ? "2-digit" : undefined,
        });

  const options: uPlot.Options = {
    width: box.clientWidth,
    height: HEIGHT,
    ms: 1,
    padding: [8, 14, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false }, points: { show: false } },
    hooks: { setCursor: [({ cursor }) => onPoint(cursor.idx ?? undefined)] },
    scales: {
      x: { range: (_, first, last) => [first - halfStep, last + halfStep] },
      y: { range: (_, __, most) => [0, most * 1.1 || 1] },
    },
    axes: [
      {
        ...axis,
        size: 24,
        space: 64,
        grid: { show: false },
        values: (_, ticks, __, ___, step) => ticks.map((tick) => tickName(tick, step)),
      },
      {
        ...axis,
        size: 52,
        grid: { stroke: colour("line"), width: 1 },
        ...(!measure.isFractional && { incrs: WHOLE_STEPS }),
        values: (_, ticks) => ticks.map(measure.format),
      },
    ],
    series: [
      {},
      ...measure.series.map(({ colour: name }) =>
        measure.isLevel
          ? { stroke: colour(name), width: 2, points: { show: true, size: 4, fill: colour(name) } }
          : {
              fill: colour(name),
              width: 0,
              points: { show: false },
              paths: uPlot.paths.bars?.({ size: [0.72, 28] }),
            },
      ),
    ],
  };
  return new uPlot(options, [times, ...measure.series.map(({ of }) => report.series.map(of))], box);
}

/** Its headline is the whole period's, or that of the step under the pointer. */
export function Chart({ measure, report }: { measure: Measure; report: UsageReport }) {
  const box = useRef<HTMLDivElement>(null);
  const [pointedAt, setPointedAt] = useState<number>();

  useLayoutEffect(() => {
    const element = box.current;
    if (!element) return;
    const plot = draw(element, measure, report, setPointedAt);
    const observer = new ResizeObserver(() => plot.setSize({ width: element.clientWidth, height: HEIGHT }));
    observer.observe(element);
    const scheme = matchMedia("(prefers-color-scheme: dark)");
    scheme.onchange = () => plot.redraw();
    return () => {
      scheme.onchange = null;
      observer.disconnect();
      plot.destroy();
    };
  }, [measure, report]);

  const step = pointedAt === undefined ? undefined : report.series[pointedAt];
  const figures = step ?? report.totals;
  const { title, series } = measure;
  return (
    <section class="card" aria-label={title}>
      <header>
        <h2>{title}</h2>
        <span>{step ? stepName(report, step.time) : measure.note}</span>
      </header>
      <div class="headline">
        <p class="figure">{figureOf(measure, series[0], figures)}</p>
        {series.length > 1 &&
          series.map((one, at) => (
            <span key={one.label} class="key" style={{ "--key": `var(--${one.colour})` }}>
              {one.label} {at > 0 && figureOf(measure, one, figures)}
            </span>
          ))}
      </div>
      <div
        ref={box}
        class="plot"
        role="img"
        aria-label={`${title} over time. The same figures are in a table below.`}
      />
    </section>
  );
}
