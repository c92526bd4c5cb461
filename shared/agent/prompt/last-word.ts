import { ModelError } from "../../models/model.ts";
import { type Scope, sideRequest } from "../scope.ts";
import type { Step } from "./conversation.ts";
import { shorten, tail } from "./cut.ts";
import { LAST_WORD_PROMPT } from "./wording.ts";

// Shares of the room for a prompt.
const REQUEST_SHARE = 0.3;
const FINDINGS_SHARE = 0.5;
const ARGUMENTS_TOKENS = 100;
/** A model that loops on calls may loop on words too, and nothing shows until it stops. */
const ANSWER_TOKENS = 256;

/**
 * Asks a model that is stuck to answer from the results so far. A small model often has what it needs,
 * but copies its last call for as long as it sees tools and calls, so this request holds neither.
 */
export async function askForLastWord(scope: Scope): Promise<void> {
  const { chain, conversation } = scope;
  const { turn } = conversation;
  if (!turn?.steps.some(({ results }) => results.some(({ isError }) => !isError))) return;

  const room = chain.budget.promptRoom;
  const findings = tail([...new Set(turn.steps.flatMap(findingsOf))].join("\n\n"), room * FINDINGS_SHARE);
  const request = shorten([turn.prompt.text, ...turn.steering].join("\n"), room * REQUEST_SHARE);
  try {
    const { text, model, usage } = await sideRequest(scope, {
      system: LAST_WORD_PROMPT,
      text: `${findings}\n\n${request}`,
      maxOutputTokens: ANSWER_TOKENS,
    });
    if (!text.trim()) return;
    scope.show({ type: "text_delta", text });
    const route = chain.current.info.provider;
    scope.record({ type: "message", text, tool_calls: [], route, model, ...(usage && { usage }) });
  } catch (error) {
    // The turn has failed already, and its own reason is the one to report.
    if (!(error instanceof ModelError)) throw error;
  }
}

function findingsOf({ reply, results }: Step): string[] {
  return results.map(({ callId, name, text, isError }) => {
    const given = shorten(reply.toolCalls.find(({ id }) => id === callId)?.arguments ?? "", ARGUMENTS_TOKENS);
    return `${isError ? "Error from" : "Output of"} ${name} ${given}:\n${text}`;
  });
}
