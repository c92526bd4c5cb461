import type { Message } from "../../../../shared/models/model.ts";
import { estimateTokens, messagesTokens, toolsTokens } from "../../../../shared/models/tokens.ts";
import { counted, grouped } from "../words.ts";
import type { Action } from "./command.ts";

function partOf(message: Message): string {
  if (message.role === "tool") return `Results of ${message.name}`;
  return message.role === "user" ? "Messages and attachments" : "Replies and calls";
}

/** What the next request starts from, largest part first. */
export const context: Action = ({ session, view }) => {
  const { system, standing, tools, messages, budget } = session.window();
  const instructions = system.includes(standing) ? estimateTokens(standing) : 0;
  const parts = new Map([
    ["System prompt", estimateTokens(system) - instructions],
    ["AGENTS.md, skills, memories", instructions],
    [counted(tools.length, "tool definition"), toolsTokens(tools)],
  ]);
  for (const message of messages)
    parts.set(partOf(message), (parts.get(partOf(message)) ?? 0) + messagesTokens([message]));

  const used = [...parts].map(([name, tokens]) => [name, budget.corrected(tokens)] as const);
  const sum = used.reduce((total, [, tokens]) => total + tokens, 0);
  const forPrompt = Math.min(budget.corrected(budget.promptRoom), budget.total);
  const rows = [
    ...used.filter(([, tokens]) => tokens > 0).sort(([, a], [, b]) => b - a),
    ["Kept for the reply", budget.total - forPrompt],
    ["Free", Math.max(0, forPrompt - sum)],
  ] as const;
  const width = grouped(budget.total).length;
  const share = (tokens: number) => `${Math.round((tokens / budget.total) * 100)}%`.padStart(4);
  view.say(`About ${grouped(sum)} of the ${counted(budget.total, "token")} that one request may hold.`);
  view.list(rows.map(([name, tokens]) => [name, `${grouped(tokens).padStart(width)} ${share(tokens)}`]));
};
