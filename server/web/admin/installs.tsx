import { useState } from "preact/hooks";
import type { InstallList, InstallView } from "../../../shared/protocol/admin.ts";
import { Choice } from "../common/choice.tsx";
import { Confirm } from "../common/dialog.tsx";
import { compact, count, dollars, moment } from "../common/format.ts";
import { tokensOf } from "./measures.ts";
import { Table } from "./table.tsx";

interface Props extends Pick<InstallList, "installs"> {
  view: InstallView;
  days: number;
  onView(view: InstallView): void;
  onChange(id: string, action: "revoke" | "restore"): void;
}

export function Installs({ installs, view, days, onView, onChange }: Props) {
  const [doomed, setDoomed] = useState<string>();
  const rows = installs.map(({ install_id: id, created_at, revoked_at, usage }) => ({
    key: id,
    cells: [
      <>
        <code>{id}</code> {revoked_at && <span class="revoked">revoked</span>}
      </>,
      count(usage.turns),
      compact(tokensOf(usage)),
      dollars(usage.cost_usd),
      moment(created_at),
      <button
        key="action"
        type="button"
        class={revoked_at ? undefined : "danger"}
        aria-label={`${revoked_at ? "Restore" : "Revoke"} ${id}`}
        onClick={() => (revoked_at ? onChange(id, "restore") : setDoomed(id))}
      >
        {revoked_at ? "Restore" : "Revoke"}
      </button>,
    ],
  }));
  return (
    <section class="card installs">
      <header>
        <h2>Installs, with their use {days === 1 ? "today (UTC)" : `over ${days} days`}</h2>
        <Choice
          label="Which installs"
          options={[
            ["heaviest", "Heaviest"],
            ["recent", "Recent"],
            ["revoked", "Revoked"],
          ]}
          value={view}
          onChange={onView}
        />
      </header>
      <Table
        label="Installs"
        empty="There are none."
        headings={["Install", "Turns", "Tokens", "Cost", "Registered", "Access"]}
        rows={rows}
      />
      {doomed && (
        <Confirm
          title="Revoke this install?"
          action="Revoke"
          onAnswer={(confirmed) => {
            setDoomed(undefined);
            if (confirmed) onChange(doomed, "revoke");
          }}
        >
          The proxy will refuse <code>{doomed}</code> until you restore it.
        </Confirm>
      )}
    </section>
  );
}
