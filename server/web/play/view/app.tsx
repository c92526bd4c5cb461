import { useState } from "preact/hooks";
import { Choice } from "../../common/choice.tsx";
import { Confirm } from "../../common/confirm.tsx";
import { downloadSession } from "../session/downloads.ts";
import type { Playground } from "../session/playground.ts";
import { Composer } from "./composer.tsx";
import { Transcript } from "./transcript.tsx";
import { Welcome } from "./welcome.tsx";
import { WorkspacePane } from "./workspace-pane.tsx";

export function App({ playground }: { playground: Playground }) {
  const { work, running, link } = playground;
  const [draft, setDraft] = useState("");
  const [side, setSide] = useState<"chat" | "workspace">("chat");
  const [isAsking, setAsking] = useState(false);
  const hasFiles = work.files.size > 0;
  const hasBegun = work.entries.length > 0;

  async function send(prompt: string) {
    if (!(await playground.send(prompt))) setDraft((typedSince) => typedSince || prompt);
  }

  function suggest(prompt: string) {
    setDraft((typed) => (typed ? `${typed}\n${prompt}` : prompt));
    setSide("chat");
    requestAnimationFrame(() => document.getElementById("prompt")?.focus());
  }

  return (
    <div class="playground" data-side={hasFiles ? side : "chat"}>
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
        <div class="toolbar">
          <span class="muted turns">
            {link.state.kind === "ready" &&
              `${link.state.quota.remaining} of ${link.state.quota.limit} turns left`}
            {link.state.kind === "connecting" && "Connecting…"}
          </span>
          <button
            type="button"
            class="quiet"
            title="Carry it on in a terminal with: polycode import <file>"
            disabled={!hasBegun}
            onClick={() => downloadSession(work)}
          >
            Export session
          </button>
          <button
            type="button"
            class="quiet"
            disabled={!hasBegun || Boolean(running)}
            onClick={() => setAsking(true)}
          >
            New
          </button>
        </div>
        {hasBegun ? (
          <Transcript work={work} running={running} onRetry={link.hasTurns ? send : undefined} />
        ) : (
          <Welcome onPick={suggest} />
        )}
        <Composer playground={playground} draft={draft} onDraft={setDraft} onSend={send} />
      </section>
      {hasFiles && <WorkspacePane key={work.id} work={work} onSuggest={suggest} />}
      {isAsking && (
        <Confirm
          title="Start a new session?"
          action="Delete and start over"
          onAnswer={(confirmed) => {
            setAsking(false);
            if (confirmed) playground.startOver();
          }}
        >
          This conversation and its files are kept only in this browser. Download what you want to keep first.
        </Confirm>
      )}
    </div>
  );
}
