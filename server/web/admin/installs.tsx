import { useState } from "preact/hooks";
import type { InstallList, InstallRecord } from "../../../shared/protocol/admin.ts";
import { Choice } from "../common/choice.tsx";
import { compact, count, moment } from "../common/format.ts";
import { type AdminApi, PAGE_SIZE, type Query } from "./api.ts";
import { InstallActions } from "./install-actions.tsx";
import { costOf, tokensOf } from "./measures.ts";
import { Figures, type Reading } from "./reading.tsx";
import { Table } from "./table.tsx";

interface Props {
  api: AdminApi;
  reading: Reading<InstallList>;
  query: Query;
  usualLimit?: number;
  onQuery(change: Partial<Query>): void;
  onRefresh(): void;
}

const VIEWS = [
  ["heaviest", "Heaviest"],
  ["recent", "All"],
  ["revoked", "Revoked"],
] as const;

function Pager({ reading: { last, isForQuestion }, query: { offset }, onQuery }: Props) {
  const { total = 0, installs = [] } = last?.value ?? {};
  // Not `disabled`, which would drop the focus.
  const turn = (label: string, to: number, isPossible: boolean) => (
    <button type="button" aria-disabled={!isPossible} onClick={() => isPossible && onQuery({ offset: to })}>
      {label}
    </button>
  );
  return (
    <div class="actions pager">
      <span class="muted" role="status">
        {isForQuestion &&
          installs.length > 0 &&
          `${count(offset + 1)}–${count(offset + installs.length)} of ${count(total)}`}
      </span>
      {turn("Previous", Math.max(0, offset - PAGE_SIZE), offset > 0)}
      {turn("Next", offset + PAGE_SIZE, offset + PAGE_SIZE < total)}
    </div>
  );
}

export function Installs(props: Props) {
  const { api, reading, query, usualLimit, onQuery, onRefresh } = props;
  // A changed row stays where it is until the list is next read, so that nothing moves under the pointer.
  const [changes, setChanges] = useState(new Map<string, { install: InstallRecord; at: number }>());
  const noteChange = (install: InstallRecord) =>
    setChanges((others) => new Map(others).set(install.install_id, { install, at: Date.now() }));

  function rowOf({ usage, ...listed }: InstallList["installs"][number], askedAt: number) {
    const change = changes.get(listed.install_id);
    const install = change && change.at >= askedAt ? change.install : listed;
    const { install_id: id, created_at, revoked_at, turn_limit } = install;
    return {
      key: id,
      cells: [
        <>
          <code>{id}</code> {revoked_at && <span class="badge bad">revoked</span>}
        </>,
        count(usage.turns),
        compact(tokensOf(usage)),
        costOf(usage),
        turn_limit ? count(turn_limit) : `${usualLimit ? count(usualLimit) : ""} (default)`,
        moment(created_at),
        <InstallActions key="actions" api={api} install={install} onChanged={noteChange} />,
      ],
    };
  }

  return (
    <section class="card stacked installs">
      <header class="heading">
        <h2>Installs</h2>
        <input
          type="search"
          aria-label="Search installs"
          placeholder="The start of an id"
          maxLength={200}
          value={query.search}
          // An install that was never used is not among the heaviest.
          onInput={({ currentTarget: { value } }) =>
            onQuery({ search: value, view: query.view === "heaviest" ? "recent" : query.view })
          }
        />
        <Choice
          label="Which installs"
          options={VIEWS}
          value={query.view}
          onChange={(view) => onQuery({ view })}
        />
      </header>
      <Figures reading={reading} onRefresh={onRefresh}>
        {({ installs, since }, askedAt) => (
          <div>
            <small>Turns, tokens and cost are counted by UTC days, here from {moment(since)}.</small>
            <Table
              label="Installs"
              empty={query.search ? "No install’s id starts with that." : "There are none."}
              headings={["Install", "Turns", "Tokens", "Cost", "Turns an hour", "Registered", "Actions"]}
              rows={installs.map((install) => rowOf(install, askedAt))}
            />
          </div>
        )}
      </Figures>
      <Pager {...props} />
    </section>
  );
}
