// Text that is in no event yet. Web storage writes at once, so this is kept even as the page goes.
import { tryParseObject } from "../../../../shared/json.ts";
import { redact } from "../../../../shared/secrets.ts";

export interface LooseText {
  /** What the user has typed, and no turn has taken. */
  draft: string;
  /** As much of an answer as has come. */
  answer: string;
}

const keyOf = (name: string) => `polycode.text.${name}`;

/** This tab's own copy comes first. The shared one outlives the tab. */
const stores = () => [sessionStorage, localStorage];

/** An answer is returned only if it still follows the last of `length` entries. */
export function readLooseText(name: string, length: number): LooseText {
  const [own, shared] = stores().map((store) => tryParseObject(store.getItem(keyOf(name)) ?? ""));
  const answer = [shared, own].find((kept) => kept?.length === length && kept.answer)?.answer;
  return { draft: String((own ?? shared)?.draft ?? ""), answer: String(answer ?? "") };
}

export function keepLooseText(name: string, length: number, { draft, answer }: LooseText): void {
  const text = JSON.stringify({ draft: redact(draft), answer: redact(answer), length });
  for (const store of stores()) {
    if (draft || answer) store.setItem(keyOf(name), text);
    else store.removeItem(keyOf(name));
  }
}

export const dropLooseText = (name: string): void => keepLooseText(name, 0, { draft: "", answer: "" });
