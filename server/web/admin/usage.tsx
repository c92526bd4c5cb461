import { useState } from "preact/hooks";
import type { UsageFigures, UsageReport } from "../../../shared/protocol/admin.ts";
import type { ServiceStatus } from "../../../shared/protocol/status.ts";
import { compact, count, moment } from "../common/format.ts";
import { Chart, stepName } from "./chart.tsx";
import { costOf, figureOf, MEASURES, tokensOf } from "./measures.ts";
import { Table } from "./table.tsx";

interface Props {
  report: UsageReport;
  status?: ServiceStatus;
}

function Budget({ report: { budget }, status }: Props) {
  const { limit, used, reset_at } = budget;
  // An upstream can be spent before the count says so.
  const left = Math.min(budget.remaining, status?.tokens_left ?? Infinity);
  const isAllowance = status?.limits.set_by === "allowance";
  const isBlocked = status !== undefined && status.state !== "serving";
  return (
    <section class="card budget" aria-label="Budget">
      <header>
        <h2>Tokens left today</h2>
      </header>
      <div class="headline">
        <p class="figure">{compact(left)}</p>
        <span>{isBlocked && left > 0 ? "None can be used now" : `${Math.floor((left / limit) * 100)}%`}</span>
      </div>
      <progress
        aria-label="Tokens left today"
        max={limit}
        value={left}
        data-low={isBlocked || left / limit < 0.15}
      />
      <dl>
        <dt>Used</dt>
        <dd>{count(used)}</dd>
        <dt>{isAllowance ? "The providers’ allowance" : "Budget"}</dt>
        <dd>{count(limit)}</dd>
        <dt>The count restarts</dt>
        <dd>{moment(reset_at)}</dd>
      </dl>
    </section>
  );
}

export function Charts({ report, status }: Props) {
  return (
    <div class="charts">
      <Budget report={report} status={status} />
      {MEASURES.map((measure) => (
        <Chart key={measure.title} measure={measure} report={report} />
      ))}
    </div>
  );
}

export function Breakdown({ report }: { report: UsageReport }) {
  const [showsSteps, setShowsSteps] = useState(false);
  const errors = Object.entries(report.totals.errors).sort(([, a], [, b]) => b - a);
  const columns = (step: UsageFigures) =>
    MEASURES.flatMap((measure) => measure.series.map((series) => figureOf(measure, series, step)));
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
                costOf(row),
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
          {report.totals.stopped > 0 && (
            <small>Stopped by their users, which is no error: {count(report.totals.stopped)}</small>
          )}
        </section>
      </div>
      <details class="card stacked" onToggle={(event) => setShowsSteps(event.currentTarget.open)}>
        <summary>The charts as a table</summary>
        {showsSteps && (
          <Table
            label="Usage over time"
            empty="There were no requests in this period."
            headings={["From", ...MEASURES.flatMap(({ series }) => series.map(({ heading }) => heading))]}
            rows={report.series
              .filter(({ requests }) => requests > 0)
              .reverse()
              .map((step) => ({ key: step.time, cells: [stepName(report, step.time), ...columns(step)] }))}
          />
        )}
      </details>
    </>
  );
}
