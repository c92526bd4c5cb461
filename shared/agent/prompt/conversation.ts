import { writtenBy } from "../../files/changes.ts";
import { Seen } from "../../files/seen.ts";
import { type LastTurn, requestOf } from "../../intent/intent.ts";
import type { AssistantMessage, Image, Message, NativeState } from "../../models/model.ts";
import type {
  CompactionEvent,
  EventOf,
  PromptEvent,
  RecordedEvent,
  TurnDigest,
  TurnEndEvent,
} from "../events.ts";
import { withAttachments } from "./parts.ts";

export type ToolMessage = Extract<Message, { role: "tool" }>;

/** One reply, a result for each of its calls, and what was said to the model afterwards. */
export interface Step {
  reply: AssistantMessage;
  results: ToolMessage[];
  followUps: Message[];
}

export interface Turn {
  prompt: PromptEvent;
  briefing?: EventOf<"briefing">;
  /** The prompt as the model reads it. */
  opening: Message;
  /** Stands for the steps that came before `steps`. */
  summary?: Message;
  steps: Step[];
  /** What the user typed while it ran. */
  steering: string[];
  changedFiles: Set<string>;
  /** The request of an unfinished turn that this one may be carrying on. */
  earlierTask?: string;
  end?: TurnEndEvent;
}

const NO_RESULT = "Interrupted: this call has no result, and may or may not have taken effect.";

const user = (text: string, images?: Image[]): Message => ({ role: "user", text, ...(images && { images }) });

/** A conversation as the model sees it. It is built from recorded events alone, so a resumed one is the same. */
export class Conversation {
  /** The turns that are still sent, oldest first. */
  readonly window: Turn[] = [];
  /** Turns that have left the window. */
  readonly earlier: TurnDigest[] = [];
  readonly changedFiles = new Set<string>();
  readonly seen = new Seen();
  /** Results that outlive their step, oldest first. */
  readonly pinned = new Set<ToolMessage>();
  /** The result that changed each file last, oldest first. */
  readonly lastChanges = new Map<string, ToolMessage>();
  frame?: EventOf<"frame">;
  plan?: EventOf<"plan">;
  lead?: Message;
  hasAgentWork = false;

  constructor(
    past: readonly RecordedEvent[] = [],
    /** The system prompts and tool lists that the log holds, by hash. Sub-agents share them. */
    readonly texts = new Map<string, string>(),
  ) {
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

  steps(): Step[] {
    return this.window.flatMap((turn) => turn.steps);
  }

  messages(): Message[] {
    return [...(this.lead ? [this.lead] : []), ...this.window.flatMap(messagesOfTurn)];
  }

  apply(event: RecordedEvent): void {
    if (event.type === "frame")
      for (const [hash, text] of Object.entries(event.texts ?? {})) this.texts.set(hash, text);
    for (const { path } of event.type === "tool_result" ? writtenBy(event) : []) {
      this.changedFiles.add(path);
      this.turn?.changedFiles.add(path);
    }
    if (event.agent) return;
    this.seen.apply(event);
    const { turn } = this;
    if (event.type === "frame") this.frame = event;
    else if (event.type === "plan") this.plan = event;
    else if (event.type === "prompt" && !(event.steering && turn)) this.#open(event);
    else if (turn) this.#extend(turn, event);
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

  #open(given: PromptEvent): void {
    const previous = this.turn;
    const prompt = { ...given, text: requestOf(given.text, this.lastTurn) };
    const opening = user(withAttachments(prompt), prompt.images);
    const turn: Turn = { prompt, opening, steps: [], steering: [], changedFiles: new Set() };
    if (this.lastTurn?.question) this.window.pop();
    else if (previous && previous.end?.stop_reason !== "done")
      turn.earlierTask = previous.earlierTask ?? previous.prompt.text;
    // Reasoning goes back only within its own turn.
    for (const step of previous?.steps ?? []) {
      const { reasoning, ...reply } = step.reply;
      if (reasoning) step.reply = reply;
    }
    this.hasAgentWork ||= prompt.substrate === "agent";
    this.window.push(turn);
  }

  #extend(turn: Turn, event: RecordedEvent): void {
    switch (event.type) {
      case "briefing": {
        const { recalled, findings, request = withAttachments(turn.prompt), guidance } = event;
        turn.briefing = event;
        turn.opening = user(
          [recalled, findings, request, guidance].filter(Boolean).join("\n\n"),
          turn.prompt.images,
        );
        break;
      }
      case "prompt":
      case "note":
        if (event.type === "prompt") turn.steering.push(event.text);
        else if (event.afresh)
          turn.steps = [
            { ...stepOf({ text: "", tool_calls: [] }), followUps: turn.steering.map((text) => user(text)) },
          ];
        if (!this.#step) turn.steps.push(stepOf({ text: "", tool_calls: [] }));
        this.#step?.followUps.push(user(event.text));
        break;
      case "message":
        turn.steps.push(stepOf(event));
        break;
      case "tool_result":
        this.#answerCall(event);
        break;
      case "compaction":
        this.#compact(turn, event);
        break;
      case "turn_end":
        turn.end = event;
        break;
    }
  }

  #answerCall(event: EventOf<"tool_result">): void {
    const { call_id: callId, name, text, is_error: isError, pinned } = event;
    const results = this.#step?.results ?? [];
    const at = results.findIndex((result) => result.callId === callId && result.text === NO_RESULT);
    if (at === -1) return;
    const result: ToolMessage = { role: "tool", callId, name, text, isError };
    results[at] = result;
    if (pinned) this.pinned.add(result);
    for (const { path } of writtenBy(event)) {
      this.lastChanges.delete(path);
      this.lastChanges.set(path, result);
    }
  }

  #compact(
    turn: Turn,
    { stage, dropped = [], kept_turns, kept_steps, summary, lead }: CompactionEvent,
  ): void {
    const steps = this.steps();
    for (const { step, call, text } of dropped) {
      const results = steps[step]?.results;
      if (results?.[call]) results[call] = { ...results[call], text };
    }
    const keptTurns = stage === "summary" ? 1 : (kept_turns ?? this.window.length);
    this.earlier.push(...this.window.splice(0, this.window.length - Math.max(1, keptTurns)).map(digestOf));
    if (lead !== undefined) this.lead = lead ? user(lead) : undefined;
    if (stage !== "summary") return;
    turn.steps.splice(0, turn.steps.length - kept_steps);
    turn.summary = summary ? user(summary) : undefined;
  }
}

function stepOf({
  text,
  tool_calls,
  reasoning,
}: Pick<EventOf<"message">, "text" | "tool_calls" | "reasoning">): Step {
  return {
    reply: { role: "assistant", text, toolCalls: tool_calls, ...(reasoning && { reasoning }) },
    // Each call has a result from the start, so no crash or interruption can leave one without.
    results: tool_calls.map(({ id, name }) => ({
      role: "tool",
      callId: id,
      name,
      text: NO_RESULT,
      isError: true,
    })),
    followUps: [],
  };
}

export function messagesOfStep({ reply, results, followUps }: Step): Message[] {
  // Providers refuse an assistant message with nothing in it.
  return reply.text || reply.toolCalls.length ? [reply, ...results, ...followUps] : followUps;
}

export function messagesOfTurn({ opening, summary, steps }: Turn): Message[] {
  return [opening, ...(summary ? [summary] : []), ...steps.flatMap(messagesOfStep)];
}

export function digestOf({ prompt, end, changedFiles }: Turn): TurnDigest {
  const answer = end?.stop_reason === "done" ? end.result : "";
  return { time: "", prompt: prompt.text, answer, changedFiles: [...changedFiles] };
}
