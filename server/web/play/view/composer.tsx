import { useLayoutEffect, useRef } from "preact/hooks";
import { STATE_IN_WORDS } from "../../../../shared/protocol/status.ts";
import type { Quota } from "../../../../shared/protocol/wire.ts";
import { compact } from "../../common/format.ts";
import { SecretForm } from "../../common/secret-form.tsx";
import type { ProxyLink } from "../session/link.ts";
import type { Session } from "../session/session.ts";
import { Countdown } from "./countdown.tsx";
import { forBrowser } from "./wording.ts";

interface Props {
  session: Session;
  link: ProxyLink;
}

export const focusPrompt = (): void => document.getElementById("prompt")?.focus();

function Obstacle({ link }: Pick<Props, "link">) {
  const { state, nextTurnAt } = link;
  if (state.kind === "offline")
    return <p class="callout">The proxy cannot be reached. Reconnecting… Your work stays in this browser.</p>;
  if (state.kind === "refused") {
    return (
      <p class="callout bad">
        {forBrowser(state.reason)}
        <button type="button" onClick={() => link.check().then(focusPrompt)}>
          Check again
        </button>
      </p>
    );
  }
  if (state.kind !== "ready") return null;
  const { remaining, state: service = "serving" } = state.quota;
  if (service !== "serving") return <p class="callout">The proxy {STATE_IN_WORDS[service]}.</p>;
  if (remaining > 0 || !nextTurnAt) return null;
  return (
    <p class="callout">
      <span>
        You have used this hour’s turns. The next is free in <Countdown until={nextTurnAt} />.
      </span>
    </p>
  );
}

function allowanceText({ remaining, limit, tighter_limit: tighter }: Quota): string {
  const turns = `${remaining} of ${limit} turns left`;
  if (!tighter) return turns;
  const unit = tighter.unit === "tokens" ? "tokens for now" : "for your network";
  return `${turns}, but only ${compact(tighter.remaining)} ${unit}`;
}

function Prompt({ session, link }: Props) {
  const { draft, running } = session;
  const picker = useRef<HTMLInputElement>(null);
  const canSend = () => session.draft.trim() !== "" && (link.hasTurns || session.running !== undefined);
  useLayoutEffect(focusPrompt, []);

  function submit(event: Event) {
    event.preventDefault();
    if (canSend()) session.send();
    focusPrompt();
  }

  function stop() {
    session.running?.stop();
    focusPrompt();
  }

  function onKeyDown(event: KeyboardEvent) {
    if (event.isComposing) return;
    if (event.key === "Escape") stop();
    if (event.key === "Enter" && !event.shiftKey) submit(event);
  }

  /** Office programs put a picture of copied text on the clipboard too, and the text is what was meant. */
  function onPaste({ clipboardData: pasted }: ClipboardEvent) {
    if (pasted?.files.length && !pasted.getData("text/plain")) void session.addFiles([...pasted.files]);
  }

  return (
    <form class="card prompt" onSubmit={submit}>
      <textarea
        id="prompt"
        aria-label="Message"
        placeholder={running ? "Add to this turn…" : "Ask, or say what to build…"}
        rows={2}
        enterkeyhint="send"
        value={draft}
        onInput={(event) => session.type(event.currentTarget.value)}
        onKeyDown={onKeyDown}
        onPaste={onPaste}
      />
      <input
        ref={picker}
        type="file"
        multiple
        hidden
        onChange={({ currentTarget: input }) => {
          void session.addFiles([...(input.files ?? [])]);
          input.value = "";
        }}
      />
      <button type="button" class="quiet" disabled={Boolean(running)} onClick={() => picker.current?.click()}>
        Add files
      </button>
      {running && (
        <button type="button" onClick={stop}>
          Stop
        </button>
      )}
      <button type="submit" class="primary" disabled={!canSend()}>
        Send
      </button>
    </form>
  );
}

export function Composer({ session, link }: Props) {
  const { notices, unsaved, work } = session;
  const { state } = link;
  return (
    <div class="composer column">
      <div class="notices" role="status">
        <Obstacle link={link} />
        {unsaved && (
          <p class="callout bad">
            This tab’s work is not being saved: {unsaved}. Download it before you leave.
          </p>
        )}
        {notices.map((text) => (
          <p key={text} class="callout">
            {forBrowser(text)}
          </p>
        ))}
        {work.added.length > 0 && (
          <p class="ending added-files">Added to the workspace: {work.added.join(", ")}</p>
        )}
      </div>
      {state.kind === "invite" ? (
        <div class="card invite">
          <SecretForm
            label="This proxy needs an invite code"
            action="Join"
            problem={state.problem && forBrowser(state.problem)}
            onSubmit={(code) => link.check(code)}
          />
        </div>
      ) : (
        <Prompt session={session} link={link} />
      )}
      <p class="hint">
        <span>
          {state.kind === "ready" && allowanceText(state.quota)}
          {state.kind === "connecting" && "Connecting…"}
        </span>
        <span>
          There is no shell here. <a href="/">Use the terminal</a>
        </span>
      </p>
    </div>
  );
}
