import { SecretForm } from "../../common/secret-form.tsx";
import type { LinkState } from "../session/link.ts";
import type { Playground } from "../session/playground.ts";
import { Countdown } from "./countdown.tsx";

interface Props {
  playground: Playground;
  draft: string;
  onDraft(text: string): void;
  onSend(prompt: string): void;
}

function Obstacle({ state, onCheck }: { state: LinkState; onCheck(): void }) {
  if (state.kind === "offline")
    return <p class="callout">The proxy cannot be reached. Reconnecting… Your work stays in this browser.</p>;
  if (state.kind === "refused") {
    return (
      <p class="callout bad">
        {state.reason}
        <button type="button" onClick={onCheck}>
          Check again
        </button>
      </p>
    );
  }
  if (state.kind !== "ready" || state.quota.remaining > 0) return null;
  return (
    <p class="callout">
      <span>
        You have used this hour’s turns. The next is free in{" "}
        <Countdown until={Date.parse(state.quota.reset_at ?? "")} />.
      </span>
    </p>
  );
}

export function Composer({ playground, draft, onDraft, onSend }: Props) {
  const { link, running, notices, unsaved } = playground;
  const canSend = draft.trim() !== "" && (link.hasTurns || running !== undefined);

  function submit(event: Event) {
    event.preventDefault();
    if (!canSend) return;
    onDraft("");
    onSend(draft.trim());
  }

  function onKeyDown(event: KeyboardEvent) {
    if (event.isComposing) return;
    if (event.key === "Escape") running?.stop();
    if (event.key === "Enter" && !event.shiftKey) submit(event);
  }

  return (
    <div class="composer column">
      <div class="notices" role="status">
        <Obstacle state={link.state} onCheck={() => link.check()} />
        {unsaved && (
          <p class="callout bad">
            This tab’s work is not being saved: {unsaved}. Download it before you leave.
          </p>
        )}
        {notices.map((text) => (
          <p key={text} class="callout">
            {text}
          </p>
        ))}
      </div>
      {link.state.kind === "invite" ? (
        <div class="card invite">
          <SecretForm
            label="This proxy needs an invite code"
            action="Join"
            problem={link.state.wasWrong ? "That code is wrong. Ask the proxy’s operator for it." : undefined}
            onSubmit={(code) => link.check(code)}
          />
        </div>
      ) : (
        <form class="card prompt" onSubmit={submit}>
          <textarea
            id="prompt"
            aria-label="Message"
            placeholder={running ? "Add to this turn…" : "Ask, or say what to build…"}
            rows={2}
            autofocus
            enterkeyhint="send"
            value={draft}
            onInput={(event) => onDraft(event.currentTarget.value)}
            onKeyDown={onKeyDown}
          />
          {running && !canSend ? (
            <button type="button" onClick={running.stop}>
              Stop
            </button>
          ) : (
            <button type="submit" class="primary" disabled={!canSend}>
              Send
            </button>
          )}
        </form>
      )}
      <p class="hint">
        There is no shell here. To run commands, <a href="/">use the terminal</a>.
      </p>
    </div>
  );
}
