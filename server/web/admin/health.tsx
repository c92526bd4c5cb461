import { formatDuration } from "../../../shared/models/clock.ts";
import type { AdminStatus, UpstreamState, UpstreamStatus } from "../../../shared/protocol/admin.ts";
import { STATE_IN_WORDS } from "../../../shared/protocol/status.ts";
import { compact, moment } from "../common/format.ts";
import { Table } from "./table.tsx";

const UPSTREAM_IN_WORDS: Record<UpstreamState, string> = {
  serving: "serving",
  budget_spent: "budget spent",
  allowance_spent: "allowance spent",
  key_refused: "key refused",
  down: "down",
  retired: "retired",
};

function cellsOf({
  name,
  state,
  seen_at,
  retry_after,
  models,
  tokens_today,
  budget,
  allowance,
}: UpstreamStatus) {
  const tokens = (value: number | null, otherwise: string) => (value === null ? otherwise : compact(value));
  const notes = [
    seen_at && `Seen ${moment(seen_at)}.`,
    retry_after && `Should end in ${formatDuration(retry_after * 1000)}.`,
    ...models.map((model) => model.state !== state && `${model.id}: ${UPSTREAM_IN_WORDS[model.state]}.`),
  ];
  return [
    <>
      <strong>{name}</strong>{" "}
      <span class={state === "serving" ? "badge" : "badge bad"}>{UPSTREAM_IN_WORDS[state]}</span>
      <small>{notes.filter(Boolean).join(" ")}</small>
    </>,
    tokens(tokens_today, "unknown"),
    tokens(budget, "none"),
    tokens(allowance, "unknown"),
  ];
}

export function Health({ status: { state, problems, upstreams } }: { status: AdminStatus }) {
  return (
    <div class="breakdown">
      <section class="card attention" aria-label="What needs you">
        <header>
          <h2>What needs you</h2>
        </header>
        <p class="verdict">The proxy {STATE_IN_WORDS[state]}.</p>
        {problems.length === 0 && <p class="muted">Nothing needs you.</p>}
        {problems.map(({ what, remedy, stops_service }) => (
          <p key={what} class={stops_service ? "callout bad" : "callout"}>
            <span>
              <strong>{what}</strong> {remedy}
            </span>
          </p>
        ))}
      </section>
      <section class="card stacked">
        <header>
          <h2>Upstreams, in the order that they are tried</h2>
        </header>
        <Table
          label="Upstreams"
          empty="There are none."
          headings={["Upstream", "Tokens today", "Its budget", "Its allowance"]}
          rows={upstreams.map((upstream) => ({ key: upstream.name, cells: cellsOf(upstream) }))}
        />
      </section>
    </div>
  );
}
