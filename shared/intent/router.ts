import type { Subtype } from "./guidance.ts";
import { subtypeOf } from "./making.ts";
import { normalise } from "./normalise.ts";
import { PICTURE_QUESTION, pictureRequest } from "./picture.ts";
import { isGeneralQuestion } from "./question.ts";
import { questionFor } from "./vague.ts";
import { Lexicon } from "./words.ts";

export type Routing =
  | { substrate: "agent"; subtype?: Subtype }
  | { substrate: "chat" }
  | { substrate: "image" }
  | { substrate: "ask"; question: string };

export interface Situation {
  /** Rules out `chat` and `ask`: the user said so, or this may be a follow-up to agent work. */
  mustAct?: boolean;
  hasAttachments?: boolean;
  /** The question that the prompt answers, which is then already joined to the request. */
  answers?: string;
}

/** A longer prompt is always work for the agent, and no more than this is ever looked at. */
const LOOKED_AT = 500;

/** Most prompts open with an order like these, and are spared the patterns, which take milliseconds to compile. */
const PLAIN_WORK = new Lexicon(`
  add, fix, run, read, say, edit, update, change, rename, move, remove, delete, replace, refactor, implement, debug, install
  commit, revert, review, check, find, list, open, summarize, summarise, continue
`);

/** Chooses the cheapest thing that serves a prompt well, from patterns alone. In doubt, the agent. */
export function route(prompt: string, { mustAct, hasAttachments, answers }: Situation = {}): Routing {
  const start = prompt.slice(0, LOOKED_AT).trim();
  const text = normalise(start);
  const standsAlone = prompt.length <= LOOKED_AT && !hasAttachments;

  if (standsAlone && answers === PICTURE_QUESTION) return { substrate: "image" };
  if (standsAlone && !answers && !start.includes("\n") && !PLAIN_WORK.has(text.split(" ", 1)[0] ?? "")) {
    const picture = pictureRequest(text, start);
    if (picture === "concrete") return { substrate: "image" };
    if (!mustAct) {
      const question = picture ? PICTURE_QUESTION : questionFor(text);
      if (question) return { substrate: "ask", question };
      if (isGeneralQuestion(text, start)) return { substrate: "chat" };
    }
  }
  const subtype = subtypeOf(text);
  return { substrate: "agent", ...(subtype && { subtype }) };
}
