import { useEffect, useState } from "preact/hooks";
import { messageOf } from "../../../shared/errors.ts";
import type { InstallList, InstallView, UsageReport } from "../../../shared/protocol/admin.ts";
import { Choice } from "../common/choice.tsx";
import { moment } from "../common/format.ts";
import { adminApi, WrongToken } from "./api.ts";
import { Installs } from "./installs.tsx";
import { Breakdown, Charts } from "./usage.tsx";

const REFRESH_MS = 30_000;
const PERIODS = [
  [6, "6 hours"],
  [24, "24 hours"],
  [7 * 24, "7 days"],
  [30 * 24, "30 days"],
] as const;

export function Dashboard({ token, onSignOut }: { token: string; onSignOut(why?: string): void }) {
  const api = adminApi(token);
  // A new object, even with the same fields, loads the figures again.
  const [query, setQuery] = useState({ hours: 24, view: "heaviest" as InstallView });
  const [loaded, setLoaded] = useState<
    Pick<InstallList, "installs"> & { report: UsageReport; days: number; at: number }
  >();
  const [problem, setProblem] = useState<string>();
  const refresh = (change = {}) => setQuery((last) => ({ ...last, ...change }));
  const fail = (error: unknown) => (error instanceof WrongToken ? onSignOut : setProblem)(messageOf(error));

  useEffect(() => {
    let isWanted = true;
    const days = Math.ceil(query.hours / 24);
    Promise.all([api.usage(query.hours), api.installs(query.view, days)]).then(
      ([report, { installs }]) => {
        if (!isWanted) return;
        setLoaded({ report, installs, days, at: Date.now() });
        setProblem(undefined);
      },
      (error) => isWanted && fail(error),
    );
    const timer = setInterval(() => document.hidden || refresh(), REFRESH_MS);
    return () => {
      isWanted = false;
      clearInterval(timer);
    };
  }, [query]);

  return (
    <>
      <header class="heading">
        <h1>Usage</h1>
        <Choice
          label="Period"
          options={PERIODS}
          value={query.hours}
          onChange={(hours) => refresh({ hours })}
        />
        <button type="button" class="quiet" onClick={() => onSignOut()}>
          Sign out
        </button>
      </header>
      {problem && (
        <p class="callout bad" role="alert">
          {problem} {loaded && `These figures are from ${moment(loaded.at)}.`}
          <button type="button" onClick={() => refresh()}>
            Refresh
          </button>
        </p>
      )}
      {!loaded && !problem && <p class="muted">Loading…</p>}
      {loaded && (
        <>
          <Charts report={loaded.report} />
          <Installs
            installs={loaded.installs}
            days={loaded.days}
            view={query.view}
            onView={(view) => refresh({ view })}
            onChange={(id, action) => api.change(id, action).then(() => refresh(), fail)}
          />
          <Breakdown report={loaded.report} />
        </>
      )}
    </>
  );
}
