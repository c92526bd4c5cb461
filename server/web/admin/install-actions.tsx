import type { ComponentChildren } from "preact";
import { useRef, useState } from "preact/hooks";
import { messageOf } from "../../../shared/errors.ts";
import type { InstallRecord } from "../../../shared/protocol/admin.ts";
import { Dialog } from "../common/dialog.tsx";
import type { AdminApi } from "./api.ts";

interface Outcome {
  text: string;
  hasFailed?: boolean;
}

interface AskProps {
  title: string;
  action: string;
  children: ComponentChildren;
  /** Resolves to what went wrong, if anything did. */
  onSubmit(form: FormData): Promise<string | undefined>;
  onClose(): void;
}

/** It stays open until its action has succeeded. */
function Ask({ title, action, children, onSubmit, onClose }: AskProps) {
  const [problem, setProblem] = useState<string>();
  async function submit(form: HTMLFormElement) {
    const failure = await onSubmit(new FormData(form));
    setProblem(failure);
    if (!failure) form.closest("dialog")?.close();
  }
  return (
    <Dialog title={title} onClose={onClose}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          void submit(event.currentTarget);
        }}
      >
        {children}
        {problem && (
          <p class="callout bad" role="alert">
            {problem}
          </p>
        )}
        <div class="actions">
          <button type="button" onClick={(event) => event.currentTarget.closest("dialog")?.close()}>
            Cancel
          </button>
          <button type="submit" class="primary">
            {action}
          </button>
        </div>
      </form>
    </Dialog>
  );
}

interface Props {
  api: AdminApi;
  install: InstallRecord;
  onChanged(install: InstallRecord): void;
}

/** One install's buttons, and beside them what came of the last. */
export function InstallActions({
  api,
  install: { install_id: id, revoked_at, turn_limit },
  onChanged,
}: Props) {
  const [asking, setAsking] = useState<"revoke" | "limit">();
  const [outcome, setOutcome] = useState<Outcome>();
  const underWay = useRef<Promise<string | undefined>>(undefined);

  function act(change: () => Promise<InstallRecord>, done: string, notDone: string) {
    async function attempt() {
      setOutcome({ text: "Working…" });
      try {
        onChanged(await change());
        setOutcome({ text: done });
      } catch (error) {
        const text = `${notDone} ${messageOf(error)}`;
        setOutcome({ text, hasFailed: true });
        return text;
      }
    }
    underWay.current ??= attempt().finally(() => {
      underWay.current = undefined;
    });
    return underWay.current;
  }

  const restore = () => act(() => api.restore(id), "Restored.", "Restoring failed.");
  const revoke = () => act(() => api.revoke(id), "Revoked.", "Revoking failed.");
  const setLimit = (form: FormData) =>
    act(() => api.setLimit(id, Number(form.get("limit")) || null), "Limit saved.", "Saving failed.");

  return (
    <>
      <div class="actions">
        <button type="button" aria-label={`Set limit of ${id}`} onClick={() => setAsking("limit")}>
          Set limit
        </button>
        <button
          type="button"
          class={revoked_at ? undefined : "danger"}
          aria-label={`${revoked_at ? "Restore" : "Revoke"} ${id}`}
          onClick={() => (revoked_at ? restore() : setAsking("revoke"))}
        >
          {revoked_at ? "Restore" : "Revoke"}
        </button>
      </div>
      <small role="status" class={outcome?.hasFailed ? "failed" : undefined}>
        {outcome?.text}
      </small>
      {asking === "revoke" && (
        <Ask
          title="Revoke this install?"
          action="Revoke"
          onSubmit={revoke}
          onClose={() => setAsking(undefined)}
        >
          <p>
            The proxy will refuse <code>{id}</code> until you restore it.
          </p>
        </Ask>
      )}
      {asking === "limit" && (
        <Ask
          title="Set this install’s limit"
          action="Save"
          onSubmit={setLimit}
          onClose={() => setAsking(undefined)}
        >
          <p>
            For <code>{id}</code>. Leave it empty to use the proxy’s own limit.
          </p>
          <label>
            Turns an hour{" "}
            <input name="limit" type="number" min={1} max={1e9} defaultValue={turn_limit ?? ""} />
          </label>
        </Ask>
      )}
    </>
  );
}
