import type { Model, ModelReply, ModelRequest } from "../models/model.ts";
import type { ModelChain, Requester } from "../models/model-chain.ts";
import { promptTokens } from "../models/tokens.ts";
import type { RecordedEvent } from "./events.ts";
import type { Conversation } from "./prompt/conversation.ts";
import type { Guard, ToolContext } from "./tool.ts";

/** What the steps of one turn, or of one sub-agent within it, work with. */
export interface Scope extends Requester {
  turnId: string;
  chain: ModelChain;
  guard: Guard;
  conversation: Conversation;
  /** Adds the event to the conversation and the log, and shows it. */
  record(event: RecordedEvent): void;
  delegate: ToolContext["delegate"];
}

/** A request beside the conversation. It is counted with the turn; its waits show and its text does not. */
export function sideRequest(
  scope: Scope,
  request: Omit<ModelRequest, "turnId">,
  model?: Model,
): Promise<ModelReply> {
  const chain = model ? scope.chain.with([model]) : scope.chain;
  return chain.complete(
    async (budget) => ({
      ...request,
      turnId: scope.turnId,
      maxOutputTokens: Math.min(request.maxOutputTokens, budget.longestReply(promptTokens(request))),
    }),
    { ...scope, show: withoutText(scope.show) },
  );
}

export function withoutText(show: Scope["show"]): Scope["show"] {
  return (event) => {
    if (event.type !== "text_delta" && event.type !== "reasoning_delta" && event.type !== "discard")
      show(event);
  };
}
