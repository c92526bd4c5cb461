import type { ApprovalAnswer, ApprovalRequest } from "../../../safety/approval.ts";
import { answerOf } from "../../questions.ts";
import { type Asking, askOption, askText, type Dialog, isLetter, type Option } from "./dialogs.ts";

const CHARACTER = /^[^\p{C}\s]$/u;
/** A letter with no other key after it for this long is an answer, and not the start of a word. */
const LONE_LETTER_MS = 400;

/** Yes, always or no. Other text is the reason for a no, so that "add a test first" cannot allow anything. */
export function askApproval(
  lead: (width: number) => string[],
  request: ApprovalRequest,
): Asking<ApprovalAnswer> {
  const { alwaysRules, offersEdits } = request;
  const edits = { key: "e", label: "Yes, and all edits in this session", value: "edits" } as const;
  const always = {
    key: "a",
    label: `Always in this folder: ${alwaysRules.join(", ")}`,
    value: "always",
  } as const;
  const options: Option<ApprovalAnswer["answer"] | "explain">[] = [
    { key: "y", label: "Yes, once", value: "once" },
    ...(offersEdits ? [edits] : []),
    ...(alwaysRules.length > 0 ? [always] : []),
    { key: "n", label: "No", value: "no" },
    { key: "r", label: "No, with a reason", value: "explain" },
  ];
  return (answer) => {
    let reason: Dialog | undefined;
    let held: { letter: string; timer: NodeJS.Timeout } | undefined;
    const answerWith = (text: string) => answer(answerOf(text, request));
    const explain = (start = "") => {
      reason = askText("What should it do instead?")(answerWith);
      reason.onPaste(start);
    };
    const hold = (letter: string) => {
      held = { letter, timer: setTimeout(() => answerWith(letter), LONE_LETTER_MS) };
    };
    /** More is coming, so the letter that was held begins a line. */
    const release = () => {
      clearTimeout(held?.timer);
      if (held) explain(held.letter);
      held = undefined;
    };
    const menu = askOption(
      lead,
      options,
    )((chosen) => (chosen === "explain" ? explain() : answer({ answer: chosen })));
    return {
      get hint() {
        return (reason ?? menu).hint;
      },
      render: (width) => (reason ?? menu).render(width),
      onPaste(text) {
        release();
        reason?.onPaste(text);
      },
      onKey(key) {
        release();
        if (reason) return reason.onKey(key);
        const letter = options.find((option) => isLetter(key, option.key))?.key;
        if (letter && letter !== "r") hold(letter);
        else if (!letter && CHARACTER.test(key)) explain(key);
        else menu.onKey(key);
      },
      onLines(text) {
        release();
        if (reason || /[\r\n]|^\s*r?$/i.test(text)) return false;
        answerWith(text.trim());
        return true;
      },
      back() {
        release();
        const wasExplaining = reason !== undefined;
        reason = undefined;
        return wasExplaining;
      },
    };
  };
}

const WORDS: Record<string, string> = { y: "yes", e: "edits", a: "always", n: "no" };
const SAME_WORD_MS = 700;

/** A lone letter answers, but a slow hand types on: the "es" and Enter of "yes" must not steer, or answer what comes next. */
export class RestOfAnswer {
  #rest = "";
  #until = 0;

  expectAfter(letter: string, now = Date.now()): void {
    const word = WORDS[letter.toLowerCase()];
    this.#rest = word?.slice(1) ?? "";
    this.#until = word ? now + SAME_WORD_MS : 0;
  }

  swallows(key: string, now = Date.now()): boolean {
    const isInTime = now < this.#until;
    const goesOn = isInTime && key.toLowerCase() === this.#rest[0];
    this.#rest = this.#rest.slice(1);
    this.#until = goesOn ? now + SAME_WORD_MS : 0;
    return goesOn || (isInTime && key === "\r");
  }
}
