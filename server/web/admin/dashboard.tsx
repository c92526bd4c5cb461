import { useEffect, useState } from "preact/hooks";
import { INSTALL_VIEWS } from "../../../shared/protocol/admin.ts";
import { Choice } from "../common/choice.tsx";
import { keepCurrent } from "../common/keep-current.ts";
import type { AdminApi, Query } from "./api.ts";
import { Health } from "./health.tsx";
import { Installs } from "./installs.tsx";
import { Figures, useReading } from "./reading.tsx";
import { Breakdown, Charts } from "./usage.tsx";

const REFRESH_MS = 30_000;
const PERIODS = [
  [6, "6 hours"],
  [24, "24 hours"],
  [7 * 24, "7 days"],
  [30 * 24, "30 days"],
] as const;

/** The query lives in the address, so that a reload keeps it. */
function useQuery(): [Query, (change: Partial<Query>) => void] {
  const [query, setQuery] = useState((): Query => {
    const given = new URLSearchParams(location.hash.slice(1));
    return {
      hours: PERIODS.find(([hours]) => String(hours) === given.get("hours"))?.[0] ?? 24,
      view: INSTALL_VIEWS.find((view) => view === given.get("view")) ?? "heaviest",
      search: given.get("search") ?? "",
      offset: Number(/^\d{1,9}$/.exec(given.get("offset") ?? "")),
    };
  });
  function change(fields: Partial<Query>) {
    const next = { ...query, offset: 0, ...fields };
    const pairs = Object.entries(next).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
    history.replaceState(null, "", `#${new URLSearchParams(pairs)}`);
    setQuery(next);
  }
  return [query, change];
}

export function Dashboard({ api, onSignOut }: { api: AdminApi; onSignOut(): void }) {
  const [query, changeQuery] = useQuery();
  const [round, setRound] = useState(0);
  const refresh = () => setRound((last) => last + 1);
  useEffect(() => keepCurrent(refresh, REFRESH_MS), []);
  const status = useReading(api.status, "", round);
  const usage = useReading(() => api.usage(query.hours), String(query.hours), round);
  const installs = useReading(() => api.installs(query), JSON.stringify(query), round);

  return (
    <>
      <header class="heading">
        <h1>Dashboard</h1>
        <button type="button" class="quiet" onClick={onSignOut}>
          Sign out
        </button>
      </header>
      <Figures reading={status} onRefresh={refresh}>
        {(value) => <Health status={value} />}
      </Figures>
      <header class="heading">
        <h2>Usage</h2>
        <Choice
          label="Period"
          options={PERIODS}
          value={query.hours}
          onChange={(hours) => {
            changeQuery({ hours });
            refresh();
          }}
        />
      </header>
      <Figures reading={usage} onRefresh={refresh}>
        {(report) => (
          <>
            <Charts report={report} status={status.last?.value} />
            <Breakdown report={report} />
          </>
        )}
      </Figures>
      <Installs
        api={api}
        reading={installs}
        query={query}
        usualLimit={status.last?.value.limits.turns_per_hour}
        onQuery={changeQuery}
        onRefresh={refresh}
      />
    </>
  );
}
