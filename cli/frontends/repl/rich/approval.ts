import type { ApprovalAnswer } from "../../../safety/approval.ts";
import { answerOf } from "../../print/approve.ts";
import { type Asking, askOption, askText, type Dialog, isLetter, type Option } from "./dialogs.ts";

const CHARACTER = /^[^\p{C}\s]$/u;

/** Yes, always or no. Other text is the reason for a no, so that a letter inside it cannot allow anything. */
export function askApproval(
  lead: (width: number) => string[],
  alwaysRules: readonly string[],
): Asking<ApprovalAnswer> {
  const offersAlways = alwaysRules.length > 0;
  const always = {
    key: "a",
    label: `Always in this folder: ${alwaysRules.join(", ")}`,
    value: "always",
  } as const;
  const options: Option<ApprovalAnswer["answer"] | "explain">[] = [
    { key: "y", label: "Yes, once", value: "once" },
    ...(offersAlways ? [always] : []),
    { key: "n", label: "No", value: "no" },
    { key: "r", label: "No, with a reason", value: "explain" },
  ];
  return (answer) => {
    let reason: Dialog | undefined;
    const explain = () => {
      reason = askText("What should it do instead?")((text) =>
        answer({ answer: "no", reason: text || undefined }),
      );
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
      onPaste: (text) => reason?.onPaste(text),
      onKey(key) {
        if (!reason && CHARACTER.test(key) && !options.some((option) => isLetter(key, option.key))) explain();
        (reason ?? menu).onKey(key);
      },
      onLines(text) {
        if (reason || /[\r\n]|^\s*r?$/i.test(text)) return false;
        answer(answerOf(text.trim(), offersAlways));
        return true;
      },
      back() {
        const wasExplaining = reason !== undefined;
        reason = undefined;
        return wasExplaining;
      },
    };
  };
}

const WORDS: Record<string, string> = { y: "yes", a: "always", n: "no" };
const SAME_WORD_MS = 700;

/** A letter answers at once, but habit types on: the "es" and Enter of "yes" must not steer, or answer what comes next. */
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
