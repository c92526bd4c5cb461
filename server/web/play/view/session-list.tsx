import { useState } from "preact/hooks";
import { Confirm, Dialog } from "../../common/dialog.tsx";
import { moment } from "../../common/format.ts";
import type { Playground } from "../session/playground.ts";

export function SessionList({ playground, onClose }: { playground: Playground; onClose(): void }) {
  const [doomed, setDoomed] = useState<{ id: string; title: string }>();
  const { summaries, session } = playground;
  return (
    <>
      <Dialog
        title="Conversations"
        onClose={(id) => {
          if (id) void playground.open(id);
          onClose();
        }}
      >
        <p>They are kept in this browser only, each with its own files.</p>
        <form method="dialog">
          <ul class="sessions">
            {summaries.map(({ id, title, time }) => (
              <li key={id}>
                <button type="submit" class="quiet" value={id} aria-current={id === session.work.id}>
                  <span>{title}</span> <small>{playground.isRunning(id) ? "Working…" : moment(time)}</small>
                </button>
                <button
                  type="button"
                  class="quiet"
                  aria-label={`Delete ${title}`}
                  disabled={playground.isRunning(id)}
                  onClick={() => setDoomed({ id, title })}
                >
                  Delete
                </button>
              </li>
            ))}
          </ul>
          <div class="actions">
            <button type="submit">Close</button>
          </div>
        </form>
      </Dialog>
      {doomed && (
        <Confirm
          title="Delete this conversation?"
          action="Delete"
          onAnswer={(confirmed) => {
            setDoomed(undefined);
            if (confirmed) void playground.delete(doomed.id);
          }}
        >
          “{doomed.title}” and its files will be gone for good.
        </Confirm>
      )}
    </>
  );
}
