import { useMemo, useState } from "preact/hooks";
import { diffsByFile, writtenBy } from "../../../../shared/files/changes.ts";
import { Choice } from "../../common/choice.tsx";
import { isPage } from "../../preview/addresses.ts";
import { downloadFiles } from "../session/downloads.ts";
import type { Session } from "../session/session.ts";
import type { Work } from "../session/work.ts";
import { Diff, DiffSize } from "./diff.tsx";
import { FileBrowser } from "./file-browser.tsx";
import { Preview } from "./preview.tsx";

type Tab = "preview" | "files" | "changes";

/** Newest first. */
function changesIn(entries: Work["entries"]) {
  return entries
    .flatMap(({ time, event }, at) => {
      if (event.type !== "tool_result") return [];
      const diffs = diffsByFile(event.diff ?? "");
      return writtenBy(event).map((file, index) => ({ ...file, diff: diffs[index], time, at }));
    })
    .reverse();
}

/** What the workspace shows. The user's choice of tab and page stands until the agent changes a page. */
export function useWorkspaceView({ entries, files }: Work) {
  const changes = useMemo(() => changesIn(entries), [entries]);
  const newest = changes.find(({ path }) => isPage(path) && files.has(path));
  const since = newest?.at;
  const newestPath = newest?.path ?? [...files.keys()].findLast(isPage);
  const newestPage = useMemo(() => (newestPath ? { path: newestPath } : undefined), [newestPath, since]);
  const [choice, setChoice] = useState<{ since?: number; tab?: Tab; page?: { path: string } }>({});
  const { tab = newestPage ? "preview" : "files", page } =
    choice.since === since ? choice : ({} as typeof choice);
  return {
    changes,
    tab,
    page: page && files.has(page.path) ? page : newestPage,
    openTab: (tab: Tab) => setChoice({ since, tab, page }),
    openPage: (path: string) => setChoice({ since, tab: "preview", page: { path } }),
  };
}

interface Props {
  session: Session;
  view: ReturnType<typeof useWorkspaceView>;
  onSuggest(prompt: string): void;
}

export function WorkspacePane({
  session,
  view: { changes, tab, page, openTab, openPage },
  onSuggest,
}: Props) {
  const { work, stores } = session;
  return (
    <section class="workspace" aria-label="Workspace">
      <div class="toolbar">
        <Choice
          label="View"
          options={[
            ["preview", "Preview"],
            ["files", "Files"],
            ["changes", "Changes"],
          ]}
          value={tab}
          onChange={openTab}
        />
        <button type="button" onClick={() => downloadFiles(work)}>
          Download zip
        </button>
      </div>
      {tab === "preview" && !page && <p class="nothing muted">An HTML or SVG file will show here.</p>}
      {tab === "preview" && page && (
        <Preview files={work.files} page={page} stores={stores} onOpen={openPage} onSuggest={onSuggest} />
      )}
      {tab === "files" && <FileBrowser session={session} newest={work.added.at(-1) ?? changes[0]?.path} />}
      {tab === "changes" && changes.length === 0 && (
        <p class="nothing muted">The agent has changed no file.</p>
      )}
      {tab === "changes" && (
        <div class="changes">
          {changes.map(({ path, before, after, diff, time, at }, age) => (
            <details key={`${at} ${path}`} class="call" open={age === 0}>
              <summary>
                <code>{`${after ? (before ? "Changed" : "Created") : "Deleted"} ${path}`}</code>
                {diff && <DiffSize diff={diff} />}
                <time class="muted">{new Date(time).toLocaleTimeString([], { timeStyle: "short" })}</time>
              </summary>
              {diff ? <Diff diff={diff} /> : <pre class="lines">A picture has no lines to compare.</pre>}
            </details>
          ))}
        </div>
      )}
    </section>
  );
}
