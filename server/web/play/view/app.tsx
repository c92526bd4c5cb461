import type { ComponentChild } from "preact";
import { useMemo, useState } from "preact/hooks";
import { Choice } from "../../common/choice.tsx";
import { downloadSession } from "../session/downloads.ts";
import type { ProxyLink } from "../session/link.ts";
import type { Playground } from "../session/playground.ts";
import type { Session } from "../session/session.ts";
import { isBlank } from "../session/work.ts";
import { Composer, focusPrompt } from "./composer.tsx";
import { SessionList } from "./session-list.tsx";
import { Transcript } from "./transcript.tsx";
import { Welcome } from "./welcome.tsx";
import { useWorkspaceView, WorkspacePane } from "./workspace-pane.tsx";

function SessionView({
  session,
  link,
  toolbar,
}: {
  session: Session;
  link: ProxyLink;
  toolbar: ComponentChild;
}) {
  const { work, running } = session;
  const [side, setSide] = useState<"chat" | "workspace">("chat");
  const view = useWorkspaceView(work);
  const hasFiles = work.files.size > 0;

  function suggest(prompt: string) {
    session.type(session.draft ? `${session.draft}\n${prompt}` : prompt);
    setSide("chat");
    requestAnimationFrame(focusPrompt);
  }

  function preview(path: string) {
    view.openPage(path);
    setSide("workspace");
  }

  /** Left to itself, the browser would replace the page with a dropped file. */
  function onDrag(event: DragEvent) {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    if (event.type === "drop") void session.addFiles([...event.dataTransfer.files]);
  }

  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: Add files does the same by keyboard
    <div class="playground" data-side={hasFiles ? side : "chat"} onDragOver={onDrag} onDrop={onDrag}>
      <h1 class="unseen">Playground</h1>
      {hasFiles && (
        <div class="sides">
          <Choice
            label="Show"
            options={[
              ["chat", "Chat"],
              ["workspace", `Workspace (${work.files.size})`],
            ]}
            value={side}
            onChange={setSide}
          />
        </div>
      )}
      <section class="chat" aria-label="Chat">
        {toolbar}
        {running || work.entries.length + work.undone.length > 0 ? (
          <Transcript session={session} canRetry={link.hasTurns} onPreview={preview} />
        ) : (
          <Welcome onPick={suggest} />
        )}
        <Composer session={session} link={link} />
      </section>
      {hasFiles && <WorkspacePane session={session} view={view} onSuggest={suggest} />}
    </div>
  );
}

export function App({ playground }: { playground: Playground }) {
  const { session, link, summaries } = playground;
  const [isListing, setListing] = useState(false);
  // Not the work's id, which changes when it is saved as a copy.
  const key = useMemo(() => crypto.randomUUID(), [session]);
  const toolbar = (
    <div class="toolbar">
      <button type="button" class="quiet" disabled={summaries.length === 0} onClick={() => setListing(true)}>
        Conversations
      </button>
      <button
        type="button"
        class="quiet"
        title="Carry it on in a terminal with: polycode import <file>"
        disabled={session.work.entries.length === 0}
        onClick={() => downloadSession(session.work)}
      >
        Export session
      </button>
      <button type="button" class="quiet" disabled={isBlank(session.work)} onClick={() => playground.open()}>
        New
      </button>
    </div>
  );
  return (
    <>
      <SessionView key={key} session={session} link={link} toolbar={toolbar} />
      {isListing && <SessionList playground={playground} onClose={() => setListing(false)} />}
    </>
  );
}
