import { useState } from "preact/hooks";
import { pictureFormat } from "../../../../shared/files/picture.ts";
import { decode } from "../../../../shared/files/text.ts";
import { Choice } from "../../common/choice.tsx";
import { isPage } from "../../preview/messages.ts";
import { downloadFiles } from "../session/downloads.ts";
import type { Work } from "../session/saved.ts";
import { Code } from "./code.tsx";
import { Diff, DiffSize } from "./diff.tsx";
import { Picture } from "./picture.tsx";
import { Preview } from "./preview.tsx";

type Tab = "preview" | "files" | "changes";

const sizeOf = ({ length }: Uint8Array) =>
  length < 1000 ? `${length} B` : `${(length / 1000).toFixed(1)} kB`;

/** Newest first. */
function changesIn({ entries }: Work) {
  return entries
    .flatMap(({ time, event }, at) =>
      event.type === "tool_result" && event.change ? { ...event.change, diff: event.diff, time, at } : [],
    )
    .reverse();
}

function FileBrowser({
  files,
  path,
  onOpen,
}: {
  files: Work["files"];
  path: string;
  onOpen(path: string): void;
}) {
  const bytes = files.get(path) ?? new Uint8Array();
  return (
    <div class="file-browser">
      <ul aria-label="Files">
        {[...files]
          .sort(([a], [b]) => a.localeCompare(b))
          .map(([name, content]) => (
            <li key={name}>
              <button type="button" class="quiet" aria-current={name === path} onClick={() => onOpen(name)}>
                <code>{name}</code> <small>{sizeOf(content)}</small>
              </button>
            </li>
          ))}
      </ul>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard has to be able to scroll it */}
      <section key={path} class="file" aria-label={path} tabIndex={0}>
        {pictureFormat(bytes) ? (
          <Picture bytes={bytes} alt={path} />
        ) : (
          <Code text={decode(bytes)} language={path.split(".").at(-1)} />
        )}
      </section>
    </div>
  );
}

export function WorkspacePane({ work, onSuggest }: { work: Work; onSuggest(prompt: string): void }) {
  const changes = changesIn(work);
  const newest = changes[0]?.path ?? "";
  const newestPage = changes.find(({ path }) => isPage(path));
  const [chosenTab, setTab] = useState<Tab>();
  const [file, setFile] = useState<string>();
  const [chosenPage, setPage] = useState<{ path: string; since?: number }>();
  const tab = chosenTab ?? (newestPage ? "preview" : "files");
  // The user's choice of page stands until the agent changes one.
  const page = chosenPage && chosenPage.since === newestPage?.at ? chosenPage.path : newestPage?.path;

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
          onChange={setTab}
        />
        <button type="button" onClick={() => downloadFiles(work)}>
          Download zip
        </button>
      </div>
      {tab === "preview" && !page && <p class="nothing muted">An HTML or SVG file will show here.</p>}
      {tab === "preview" && page && (
        <Preview
          files={work.files}
          path={page}
          onOpen={(path) => setPage({ path, since: newestPage?.at })}
          onSuggest={onSuggest}
        />
      )}
      {tab === "files" && <FileBrowser files={work.files} path={file ?? newest} onOpen={setFile} />}
      {tab === "changes" && (
        <div class="changes">
          {changes.map(({ path, before, diff, time, at }, age) => (
            <details key={at} class="call" open={age === 0}>
              <summary>
                <code>{`${before ? "Changed" : "Created"} ${path}`}</code>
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
