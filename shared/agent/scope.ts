import type { AsyncSha256 } from "../history/row.ts";
import type { Model, ModelReply } from "../models/model.ts";
import type { ModelChain, Requester } from "../models/model-chain.ts";
import { promptTokens } from "../models/tokens.ts";
import type { LiveEvent, RecordedEvent, TurnResult } from "./events.ts";
import type { Conversation } from "./prompt/conversation.ts";
import { withoutThinking } from "./prompt/wording.ts";
import type { Guard, Profile, SideRequest } from "./tool.ts";

/** What the steps of one turn, or of one sub-agent within it, work with. */
export interface Scope extends Requester {
  turnId: string;
  counts: TurnCounts;
  show(event: LiveEvent): void;
  chain: ModelChain;
  guard: Guard;
  conversation: Conversation;
  /** Adds the event to the conversation and the log, and shows it. */
  record(event: RecordedEvent): void;
  delegate(profile: Profile, task: string): Promise<string>;
  sha256: AsyncSha256;
}

/** The running totals of one turn, its sub-agents and its tools' own requests included. */
export class TurnCounts {
  readonly tokens = { input: 0, output: 0 };
  readonly reliability = { tool_calls: 0, repaired: 0, parse_errors: 0, gave_up: false };
  readonly fellBackTo: string[] = [];
  readonly failedModels = new Set<Model>();
  denied = 0;
  /** The model behind the newest step, which a proxy may have chosen. */
  answeredBy?: string;
  #costUsd = 0;

  charge({ usage, costUsd }: ModelReply): void {
    this.tokens.input += usage?.input ?? 0;
    this.tokens.output += usage?.output ?? 0;
    this.#costUsd += costUsd;
  }

  totals(): Pick<TurnResult, "cost_usd" | "tokens" | "reliability" | "fell_back_to" | "denied"> {
    return {
      cost_usd: Number(this.#costUsd.toFixed(8)),
      tokens: this.tokens,
      reliability: this.reliability,
      fell_back_to: this.fellBackTo,
      denied: this.denied,
    };
  }
}

/** A request beside the conversation. It is logged and counted with the turn; its waits show and its text does not. */
export async function sideRequest(scope: Scope, request: SideRequest, model?: Model): Promise<ModelReply> {
  const { text, images, maxOutputTokens, otherSessions } = request;
  const system = withoutThinking(request.system, (model ?? scope.chain.current).info);
  const prompt = {
    system,
    tools: [],
    messages: [{ role: "user" as const, text, ...(images && { images }) }],
  };
  let allowance = maxOutputTokens;
  let reply: ModelReply | undefined;
  try {
    reply = await (model ? scope.chain.with([model]) : scope.chain).complete(
      async (budget) => {
        allowance = Math.min(maxOutputTokens, budget.longestReply(promptTokens(prompt)));
        return { ...prompt, turnId: scope.turnId, maxOutputTokens: allowance };
      },
      { ...scope, show: withoutText(scope.show) },
    );
    return reply;
  } finally {
    scope.record({
      type: "aside",
      system,
      text,
      images: images && (await Promise.all(images.map(({ base64 }) => scope.sha256(base64)))),
      max_tokens: allowance,
      reply: reply?.text,
      model: reply?.model ?? (model ?? scope.chain.current).info.id,
      usage: reply?.usage,
      other_sessions: otherSessions,
    });
  }
}

/** Shows and records words of polycode's own as the model's answer. */
export function sayAsModel({ chain, show, record }: Scope, text: string): void {
  const { provider, id } = chain.current.info;
  show({ type: "text_delta", text });
  record({ type: "message", text, tool_calls: [], route: provider, model: id });
}

export function withoutText(show: Scope["show"]): Scope["show"] {
  return (event) => {
    if (event.type !== "text_delta" && event.type !== "reasoning_delta" && event.type !== "discard")
      show(event);
  };
}
