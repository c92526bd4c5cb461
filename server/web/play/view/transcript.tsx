import { Component } from "preact";
import { describeCall } from "../../../../shared/agent/describe.ts";
import type {
  RecordedEvent,
  ToolCallEvent,
  ToolResultEvent,
  TurnEndEvent,
} from "../../../../shared/agent/events.ts";
import { isPage } from "../../preview/addresses.ts";
import { download } from "../session/downloads.ts";
import type { Running, Session } from "../session/session.ts";
import { promptsIn, type Work } from "../session/work.ts";
import { focusPrompt } from "./composer.tsx";
import { Countdown } from "./countdown.tsx";
import { Diff, DiffSize } from "./diff.tsx";
import { useFollowing } from "./following.ts";
import { Markdown } from "./markdown.tsx";
import { Picture } from "./picture.tsx";
import { forBrowser } from "./wording.ts";

interface Props {
  session: Session;
  canRetry: boolean;
  onPreview(path: string): void;
}

type PastProps = { work: Work } & Pick<Props, "onPreview">;

function Call({ call, result }: { call: ToolCallEvent; result?: ToolResultEvent }) {
  return (
    <details class="call" data-failed={result?.is_error}>
      <summary>
        <code>{describeCall(call)}</code>
        {result?.diff && <DiffSize diff={result.diff} />}
        {result?.is_error && <span class="removed">failed</span>}
      </summary>
      {result?.diff ? <Diff diff={result.diff} /> : <pre class="lines">{result?.text}</pre>}
    </details>
  );
}

function Ending({ end }: { end: TurnEndEvent }) {
  const { stop_reason, result, substrate, model, tokens } = end;
  if (stop_reason === "needs_input") return <Markdown text={result} />;
  if (stop_reason === "interrupted") return <p class="ending">Stopped</p>;
  if (stop_reason !== "done")
    return <p class={stop_reason === "rate_limited" ? "callout" : "callout bad"}>{forBrowser(result)}</p>;
  const spent = `${substrate} · ${model} · ${(tokens.input + tokens.output).toLocaleString("en")} tokens`;
  return <p class="ending">{substrate === "image" ? substrate : spent}</p>;
}

function viewOf(
  event: RecordedEvent,
  next: RecordedEvent | undefined,
  { work: { files }, onPreview }: PastProps,
) {
  switch (event.type) {
    case "prompt":
      return <p class="said">{event.text}</p>;
    case "message":
      return event.text && <Markdown text={event.text} />;
    case "tool_call": {
      const result = next?.type === "tool_result" ? next : undefined;
      const path = result?.change?.path ?? "";
      const bytes = files.get(path);
      if (event.name !== "generate_image") {
        return (
          <div class="step">
            <Call call={event} result={result} />
            {bytes && isPage(path) && (
              <button type="button" aria-label={`Preview ${path}`} onClick={() => onPreview(path)}>
                Preview
              </button>
            )}
          </div>
        );
      }
      return (
        bytes && (
          <>
            <Picture bytes={bytes} alt={String(event.arguments.prompt)} />
            <button type="button" aria-label={`Save ${path}`} onClick={() => download(path, [bytes.slice()])}>
              Save picture
            </button>
          </>
        )
      );
    }
    case "compaction":
      return <p class="ending">Older steps were shortened to fit the model’s budget</p>;
    case "turn_end":
      return <Ending end={event} />;
    default:
      return null;
  }
}

/** Redrawn when an event is recorded, and not for each streamed word. */
class Past extends Component<PastProps> {
  override shouldComponentUpdate({ work }: PastProps) {
    return work !== this.props.work;
  }

  override render(props: PastProps) {
    const { entries } = props.work;
    return entries.map(({ event }, at) => viewOf(event, entries[at + 1]?.event, props));
  }
}

function Live({ running: { wait, queued } }: { running: Running }) {
  return (
    <>
      {queued.map((prompt) => (
        <p key={prompt} class="said queued">
          {prompt}
        </p>
      ))}
      {wait ? (
        <p class="callout">
          <span>
            {forBrowser(wait.reason)} Going on in <Countdown until={wait.until} />.
          </span>
        </p>
      ) : (
        <p class="ending working">Working</p>
      )}
    </>
  );
}

function Actions({ session, canRetry }: Omit<Props, "onPreview">) {
  const { entries, checkpoints, undone } = session.work;
  const last = entries.at(-1)?.event;
  const wasCutOff = last !== undefined && last.type !== "turn_end" && last.type !== "session";
  const hasFailed = wasCutOff || (last?.type === "turn_end" && last.is_error);
  /** The button may be gone afterwards. */
  const action = (label: string, act: () => void, look?: string) => (
    <button
      type="button"
      class={look}
      onClick={() => {
        act();
        focusPrompt();
      }}
    >
      {label}
    </button>
  );
  return (
    <>
      {wasCutOff && <p class="ending">This turn was cut off, or is running in another tab</p>}
      <div class="actions">
        {hasFailed && canRetry && action("Try again", () => session.retry())}
        {checkpoints.length > 0 && action("Undo turn", () => session.undo(), "quiet")}
        {undone.length > 0 && action("Redo turn", () => session.redo(), "quiet")}
      </div>
    </>
  );
}

export function Transcript({ session, canRetry, onPreview }: Props) {
  const { work, running, answer } = session;
  const scroller = useFollowing(promptsIn(work.entries).length);
  return (
    <div
      ref={scroller}
      class="transcript"
      role="log"
      aria-label="Conversation"
      aria-busy={Boolean(running)}
      // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard has to be able to scroll it
      tabIndex={0}
    >
      <div class="column">
        <Past work={work} onPreview={onPreview} />
        {answer && <Markdown text={answer} />}
        {running ? <Live running={running} /> : <Actions session={session} canRetry={canRetry} />}
      </div>
    </div>
  );
}
