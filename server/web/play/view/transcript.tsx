import { Component } from "preact";
import { describeCall } from "../../../../shared/agent/describe.ts";
import type {
  RecordedEvent,
  ToolCallEvent,
  ToolResultEvent,
  TurnEndEvent,
} from "../../../../shared/agent/events.ts";
import type { Running } from "../session/playground.ts";
import type { Work } from "../session/saved.ts";
import { Countdown } from "./countdown.tsx";
import { Diff, DiffSize } from "./diff.tsx";
import { useFollowing } from "./following.ts";
import { Markdown } from "./markdown.tsx";
import { Picture } from "./picture.tsx";

interface Props {
  work: Work;
  running?: Running;
  /** Absent while no turn can be taken. */
  onRetry?(prompt: string): void;
}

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
    return <p class={stop_reason === "rate_limited" ? "callout" : "callout bad"}>{result}</p>;
  const spent = `${substrate} · ${model} · ${(tokens.input + tokens.output).toLocaleString("en")} tokens`;
  return <p class="ending">{substrate === "image" ? substrate : spent}</p>;
}

function viewOf(event: RecordedEvent, next: RecordedEvent | undefined, { files }: Work) {
  switch (event.type) {
    case "prompt":
      return <p class="said">{event.text}</p>;
    case "message":
      return event.text && <Markdown text={event.text} />;
    case "tool_call": {
      const result = next?.type === "tool_result" ? next : undefined;
      if (event.name !== "generate_image") return <Call call={event} result={result} />;
      const bytes = result?.change && files.get(result.change.path);
      return bytes && <Picture bytes={bytes} alt={String(event.arguments.prompt)} />;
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
class Past extends Component<{ work: Work }> {
  override shouldComponentUpdate({ work }: { work: Work }) {
    return work.entries !== this.props.work.entries;
  }

  override render({ work }: { work: Work }) {
    return work.entries.map(({ event }, at) => viewOf(event, work.entries[at + 1]?.event, work));
  }
}

function Live({ running: { text, wait, queued } }: { running: Running }) {
  return (
    <>
      {text && <Markdown text={text} />}
      {queued.map((prompt) => (
        <p key={prompt} class="said queued">
          {prompt}
        </p>
      ))}
      {wait ? (
        <p class="callout">
          <span>
            {wait.reason} Going on in <Countdown until={wait.until} />.
          </span>
        </p>
      ) : (
        <p class="ending working">Working</p>
      )}
    </>
  );
}

export function Transcript({ work, running, onRetry }: Props) {
  const events = work.entries.map(({ event }) => event);
  const last = events.at(-1);
  const prompt = events.findLast((event) => event.type === "prompt" && !event.steering);
  const wasCutOff = !running && last?.type !== "turn_end";
  const hasFailed = wasCutOff || (!running && last?.type === "turn_end" && last.is_error);

  const scroller = useFollowing(prompt);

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
        <Past work={work} />
        {running && <Live running={running} />}
        {wasCutOff && <p class="ending">This turn was cut off, or is running in another tab</p>}
        {hasFailed && onRetry && prompt?.type === "prompt" && (
          <button type="button" onClick={() => onRetry(prompt.text)}>
            Try again
          </button>
        )}
      </div>
    </div>
  );
}
