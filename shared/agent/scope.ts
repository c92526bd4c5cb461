import type { AsyncSha256 } from "../history/row.ts";
import type { Image, Model, ModelReply } from "../models/model.ts";
import type { ModelChain, Requester } from "../models/model-chain.ts";
import { promptTokens } from "../models/tokens.ts";
import type { LiveEvent, RecordedEvent } from "./events.ts";
import type { Ledger } from "./ledger.ts";
import type { Conversation } from "./prompt/conversation.ts";
import { withoutThinking } from "./prompt/wording.ts";
import type { Guard, Profile } from "./tool.ts";

/** What the steps of one turn, or of one sub-agent within it, work with. */
export interface Scope extends Requester {
  turnId: string;
  ledger: Ledger;
  show(event: LiveEvent): void;
  chain: ModelChain;
  guard: Guard;
  conversation: Conversation;
  /** Adds the event to the conversation and the log, and shows it. */
  record(event: RecordedEvent): void;
  delegate(profile: Profile, task: string): Promise<string>;
  sha256: AsyncSha256;
}

/** One question, with no tools and none of the conversation. */
export interface SideRequest {
  system: string;
  text: string;
  images?: readonly Image[];
  maxOutputTokens: number;
  /** It quotes turns of other sessions. */
  otherSessions?: true;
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

export function withoutText(show: Scope["show"]): Scope["show"] {
  return (event) => {
    if (event.type !== "text_delta" && event.type !== "reasoning_delta" && event.type !== "discard")
      show(event);
  };
}
