import { useState } from "preact/hooks";
import type { UsageFigures, UsageReport } from "../../../shared/protocol/admin.ts";
import { compact, count, dollars, moment } from "../common/format.ts";
import { Chart, stepName } from "./chart.tsx";
import { figureOf, MEASURES, tokensOf } from "./measures.ts";
import { Table } from "./table.tsx";

function Budget({ budget: { limit, used, remaining, reset_at } }: Pick<UsageReport, "budget">) {
  const share = remaining / limit;
  return (
    <section class="card budget" aria-label="Budget">
      <header>
        <h2>Tokens left today</h2>
      </header>
      <div class="headline">
        <p class="figure">{compact(remaining)}</p>
        <span>{Math.floor(share * 100)}% of the day’s budget</span>
      </div>
      <progress aria-label="Tokens left today" max={limit} value={remaining} data-low={share < 0.15} />
      <dl>
        <dt>Used</dt>
        <dd>{count(used)}</dd>
        <dt>Budget</dt>
        <dd>{count(limit)}</dd>
        <dt>Resets</dt>
        <dd>{moment(reset_at)}</dd>
      </dl>
    </section>
  );
}

export function Charts({ report }: { report: UsageReport }) {
  return (
    <div class="charts">
      <Budget budget={report.budget} />
      {MEASURES.map((measure) => (
        <Chart key={measure.title} measure={measure} report={report} />
      ))}
    </div>
  );
}

export function Breakdown({ report }: { report: UsageReport }) {
  const [showsSteps, setShowsSteps] = useState(false);
  const errors = Object.entries(report.totals.errors).sort(([, a], [, b]) => b - a);
  const headlines = (step: UsageFigures) =>
    MEASURES.map((measure) => figureOf(measure, measure.series[0], step));
  return (
    <>
      <div class="breakdown">
        <section class="card">
          <header>
            <h2>Models</h2>
          </header>
          <Table
            label="Models"
            empty="No model has answered in this period."
            headings={["Model", "Requests", "Tokens", "Cost"]}
            rows={report.models.map((row) => ({
              key: row.model,
              cells: [
                <code key="model">{row.model}</code>,
                count(row.requests),
                compact(tokensOf(row)),
                dollars(row.cost_usd),
              ],
            }))}
          />
        </section>
        <section class="card">
          <header>
            <h2>Errors by code</h2>
          </header>
          <Table
            label="Errors by code"
            empty="No request has failed in this period."
            headings={["Code", "Requests"]}
            rows={errors.map(([code, requests]) => ({
              key: code,
              cells: [<code key="code">{code}</code>, count(requests)],
            }))}
          />
        </section>
      </div>
      <details class="card" onToggle={(event) => setShowsSteps(event.currentTarget.open)}>
        <summary>The charts as a table</summary>
        {showsSteps && (
          <Table
            label="Usage over time"
            empty="There were no requests in this period."
            headings={["From", ...MEASURES.map(({ title }) => title)]}
            rows={report.series
              .filter(({ requests }) => requests > 0)
              .reverse()
              .map((step) => ({ key: step.time, cells: [stepName(report, step.time), ...headlines(step)] }))}
          />
        )}
      </details>
    </>
  );
}
