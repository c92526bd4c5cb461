import { type LastTurn, requestOf } from "../../intent/intent.ts";
import type { AssistantMessage, Message, NativeState } from "../../models/model.ts";
import type { CompactionEvent, PromptEvent, RecordedEvent, TurnDigest, TurnEndEvent } from "../events.ts";

type ToolMessage = Extract<Message, { role: "tool" }>;

/** One reply, a result for each of its calls, and what was said to the model afterwards. */
export interface Step {
  reply: AssistantMessage;
  results: ToolMessage[];
  followUps: Message[];
}

export interface Turn {
  prompt: PromptEvent;
  steps: Step[];
  /** What the user typed while it ran. */
  steering: string[];
  changedFiles: Set<string>;
  /** Stands for every step and turn that came before `steps`, and never changes once made. */
  summary?: { notes: string; steering: string[]; changedFiles: string[] };
  /** The request of an unfinished turn that this one may be carrying on. */
  earlierTask?: string;
  end?: TurnEndEvent;
}

const NO_RESULT = "Interrupted: this call has no result, and may or may not have taken effect.";
const STOPPED = "[The user stopped that request before it was answered.]";
const DROPPED = "[Old output dropped to save room.]";
/** Output this short costs less than looking it up again would. */
const SHORT_OUTPUT_CHARS = 200;

/** A conversation as the model may see it, built from recorded events alone, so a resumed one is the same. */
export class Conversation {
  /** The turns that are still sent whole, oldest first. */
  window: Turn[] = [];
  /** Turns that have left the window. */
  readonly earlier: TurnDigest[] = [];
  readonly changedFiles = new Set<string>();
  /** Results that outlive their step, oldest first. */
  readonly pinned = new Set<ToolMessage>();
  hasAgentWork = false;

  constructor(past: readonly RecordedEvent[] = []) {
    for (const event of past) this.apply(event);
  }

  get turn(): Turn | undefined {
    return this.window.at(-1);
  }

  get #step(): Step | undefined {
    return this.turn?.steps.at(-1);
  }

  get lastTurn(): LastTurn | undefined {
    if (!this.turn) return undefined;
    const { prompt, end } = this.turn;
    const question = end?.stop_reason === "needs_input" ? end.result : undefined;
    return { request: prompt.text, kind: prompt.substrate, question };
  }

  apply(event: RecordedEvent): void {
    if (event.type === "tool_result" && event.change) {
      this.changedFiles.add(event.change.path);
      this.turn?.changedFiles.add(event.change.path);
    }
    if ("agent" in event && event.agent) return;
    switch (event.type) {
      case "prompt":
        if (event.steering && this.turn) {
          this.turn.steering.push(event.text);
          this.tell(event.text);
        } else this.#open(event);
        break;
      case "message":
        this.turn?.steps.push({
          reply: { role: "assistant", text: event.text, toolCalls: event.tool_calls },
          // Each call has a result from the start, so no crash or interruption can leave one without.
          results: event.tool_calls.map(({ id, name }) => ({
            role: "tool",
            callId: id,
            name,
            text: NO_RESULT,
            isError: true,
          })),
          followUps: [],
        });
        break;
      case "tool_result": {
        const results = this.#step?.results ?? [];
        const at = results.findIndex(({ callId }) => callId === event.call_id);
        const result: ToolMessage = {
          role: "tool",
          callId: event.call_id,
          name: event.name,
          text: event.text,
          isError: event.is_error,
        };
        if (at !== -1) results[at] = result;
        if (at !== -1 && event.pinned) this.pinned.add(result);
        break;
      }
      case "compaction":
        this.#compact(event);
        break;
      case "turn_end":
        if (this.turn) this.turn.end = event;
        break;
    }
  }

  /** Says something to the model after the newest step. */
  tell(text: string): void {
    if (!this.#step)
      this.turn?.steps.push({
        reply: { role: "assistant", text: "", toolCalls: [] },
        results: [],
        followUps: [],
      });
    this.#step?.followUps.push({ role: "user", text });
  }

  /** Provider state lives in memory only: it is bound to requests that a resumed session cannot repeat. */
  attachNative(native: NativeState): void {
    if (this.#step) this.#step.reply = { ...this.#step.reply, native };
  }

  dropNative(): void {
    for (const step of this.steps()) {
      const { native, ...reply } = step.reply;
      if (native) step.reply = reply;
    }
  }

  steps(): Step[] {
    return this.window.flatMap((turn) => turn.steps);
  }

  /** Whether the `tool_output` stage would free anything in this step. */
  canDropOutput(step: Step): boolean {
    return step.results.some((result) => this.#isDroppable(result));
  }

  /** Turns all but the newest `keep` turns into digests. */
  retire(keep: number): void {
    this.earlier.push(...this.window.splice(0, Math.max(0, this.window.length - keep)).map(digestOf));
  }

  #open(prompt: PromptEvent): void {
    const previous = this.turn;
    // With no reply between them, the two prompts would read as one request.
    if (previous?.end?.stop_reason === "interrupted" && !this.#step) this.tell(STOPPED);
    const text = requestOf(prompt.text, this.lastTurn);
    const turn: Turn = { prompt: { ...prompt, text }, steps: [], steering: [], changedFiles: new Set() };
    if (this.lastTurn?.question) this.window.pop();
    else if (previous && previous.end?.stop_reason !== "done")
      turn.earlierTask = previous.earlierTask ?? previous.prompt.text;
    this.hasAgentWork ||= prompt.substrate === "agent";
    this.window.push(turn);
  }

  #isDroppable(result: ToolMessage): boolean {
    return result.text.length > SHORT_OUTPUT_CHARS && !this.pinned.has(result);
  }

  #compact({ stage, kept_steps, summary }: CompactionEvent): void {
    const { turn } = this;
    if (!turn) return;
    if (stage === "summary") {
      this.retire(1);
      turn.steps.splice(0, Math.max(0, turn.steps.length - kept_steps));
      turn.summary = {
        notes: summary ?? "",
        steering: [...turn.steering],
        changedFiles: [...this.changedFiles],
      };
      return;
    }
    const steps = this.steps();
    for (const step of steps.slice(0, Math.max(0, steps.length - kept_steps))) {
      step.results = step.results.map((result) =>
        this.#isDroppable(result) ? { ...result, text: DROPPED } : result,
      );
    }
  }
}

export function messagesOf({ reply, results, followUps }: Step): Message[] {
  // Providers refuse an assistant message with nothing in it.
  return reply.text || reply.toolCalls.length ? [reply, ...results, ...followUps] : followUps;
}

function digestOf({ prompt, end, changedFiles }: Turn): TurnDigest {
  const answer = end?.stop_reason === "done" ? end.result : "(not finished)";
  return { time: "", prompt: prompt.text, answer, changedFiles: [...changedFiles] };
}
