import type { PageKind } from "./guidance.ts";
import {
  amendsPicture,
  asksForPicture,
  describesPicture,
  isGeneralQuestion,
  PICTURE_QUESTION,
  pageKindOf,
  plainForm,
  questionFor,
} from "./phrasing.ts";

/** What a prompt asks for. Its `kind` is the `substrate` of the log and of a turn's JSON. */
export type Intent =
  | { kind: "agent"; page?: PageKind }
  | { kind: "chat" }
  | { kind: "image" }
  | { kind: "ask"; question: string };

/** The turn before a prompt. */
export interface LastTurn {
  request: string;
  kind: Intent["kind"];
  /** The question that it ended with. */
  question?: string;
}

export interface Situation {
  /** Rules out `chat` and `ask`: the user said so, or this may be a follow-up to agent work. */
  mustAct?: boolean;
  hasAttachments?: boolean;
  last?: LastTurn;
}

/** A longer prompt is always work for the agent, and no more than this is ever looked at. */
const LOOKED_AT = 500;

const opening = (prompt: string) => plainForm(prompt.slice(0, LOOKED_AT));

/** Chooses the cheapest thing that serves a prompt well, from its wording alone. In doubt, the agent. */
export function intentOf(prompt: string, { mustAct, hasAttachments, last }: Situation = {}): Intent {
  const request = requestOf(prompt, last);
  const { text } = opening(request);
  if (prompt.length <= LOOKED_AT && !hasAttachments) {
    if (continuesPicture(prompt, last)) return { kind: "image" };
    if (!request.trim().includes("\n")) {
      const question = questionFor(text);
      if (question && !mustAct) return { kind: "ask", question };
      if (!question && asksForPicture(text)) return { kind: "image" };
      if (!mustAct && isGeneralQuestion(text)) return { kind: "chat" };
    }
  }
  const page = pageKindOf(text);
  return { kind: "agent", ...(page && { page }) };
}

/** A prompt joined to the request that it completes, if it answers a question or amends a picture. */
export function requestOf(prompt: string, last?: LastTurn): string {
  if (!last) return prompt;
  if (continuesPicture(prompt, last))
    return repeats(prompt, last) ? last.request : `${last.request}\n${prompt}`;
  if (!last.question) return prompt;
  const { text, dismisses } = opening(prompt);
  return dismisses || isGeneralQuestion(text)
    ? prompt
    : `${last.request}\n\nQ: ${last.question}\nA: ${prompt}`;
}

function continuesPicture(prompt: string, last?: LastTurn): boolean {
  if (!last || prompt.length > LOOKED_AT) return false;
  const { text, dismisses } = opening(prompt);
  if (dismisses) return false;
  if (last.kind === "image") return repeats(prompt, last) || amendsPicture(text);
  return last.question === PICTURE_QUESTION && describesPicture(text) && !isGeneralQuestion(text);
}

/** The same words again, as after a failure. */
const repeats = (prompt: string, last: LastTurn) => last.request.endsWith(`\n${prompt}`);
