// Reads a session's events, and gives back each request that was made of a model.
import { Conversation } from "../../shared/agent/prompt/conversation.ts";

export function rebuildRequests(events, instructionsByHash = {}) {
  const root = new Conversation();
  /** The conversation, and then the sub-agents that are at work below it. */
  const stack = [{ agent: undefined, conversation: root }];
  const requests = [];
  for (const { agent, ...event } of events) {
    if (agent && event.type === "briefing") {
      const task = { type: "prompt", text: event.request, substrate: "agent" };
      stack.push({ agent, conversation: new Conversation([task], root.texts) });
    }
    while (stack.at(-1).agent !== agent) stack.pop();
    const { conversation } = stack.at(-1);

    if (event.type === "aside") {
      const messages = [{ role: "user", text: event.text }];
      requests.push({ system: event.system, tools: [], messages, maxOutputTokens: event.max_tokens });
    } else if (event.type === "message" && event.max_tokens) {
      const { system, tools, instructions } = conversation.frame;
      requests.push({
        system: [root.texts.get(system), instructionsByHash[instructions]].filter(Boolean).join("\n\n"),
        tools: JSON.parse(root.texts.get(tools)),
        messages: conversation.messages(),
        maxOutputTokens: event.max_tokens,
      });
    }
    conversation.apply(event);
  }
  return requests;
}
