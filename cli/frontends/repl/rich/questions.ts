import { matchesKey } from "@earendil-works/pi-tui/dist/keys.js";
import type { ApprovalAnswer, ApprovalRequest } from "../../../safety/approval.ts";
import { askApproval, RestOfAnswer } from "./approval.ts";
import { type Asking, askOption, type Dialog, type Option } from "./dialogs.ts";
import { bold, wrapped } from "./paint.ts";
import type { Screen } from "./screen.ts";
import { approvalLines } from "./tool-lines.ts";

/** The rows that a question needs besides what it is about. */
const QUESTION_ROWS = 14;

/** Asks one question at a time. */
export class Questions {
  #open?: { dialog: Dialog; dismiss(): void };
  #isOver = false;
  #lastKey = "";
  readonly #restOfAnswer = new RestOfAnswer();

  constructor(
    private readonly screen: Screen,
    private readonly print: (lines: string[]) => void,
  ) {}

  get dialog(): Dialog | undefined {
    return this.#open?.dialog;
  }

  /** Resolves to undefined when it is dismissed. */
  ask<Answer>(asking: Asking<Answer>, signal?: AbortSignal): Promise<Answer | undefined> {
    this.dismiss();
    if (this.#isOver || signal?.aborted) return Promise.resolve(undefined);
    return new Promise((resolve) => {
      const settle = (answer?: Answer) => {
        // A dialog's timer may fire after it was dismissed.
        if (this.#open?.dismiss !== dismiss) return;
        signal?.removeEventListener("abort", dismiss);
        this.#open = undefined;
        this.#restOfAnswer.expectAfter(this.#lastKey);
        this.#lastKey = "";
        this.screen.requestRender();
        resolve(answer);
      };
      const dismiss = () => settle();
      signal?.addEventListener("abort", dismiss);
      this.#open = { dialog: asking(settle), dismiss };
      this.screen.requestRender();
    });
  }

  /** Returns whether the key was meant for a question. */
  takesKey(key: string): boolean {
    if (this.#restOfAnswer.swallows(key)) return true;
    const { dialog } = this;
    if (!dialog) return false;
    this.#lastKey = key;
    if (!matchesKey(key, "escape") && !matchesKey(key, "ctrl+d")) dialog.onKey(key);
    else if (!dialog.back?.()) this.dismiss();
    return true;
  }

  dismiss(): void {
    this.#open?.dismiss();
  }

  /** From now on every question is dismissed at once. */
  end(): void {
    this.#isOver = true;
    this.dismiss();
  }

  confirm(question: string): Promise<boolean | undefined> {
    const options: Option<boolean>[] = [
      { key: "n", label: "No", value: false },
      { key: "y", label: "Yes", value: true },
    ];
    return this.ask(askOption((width) => wrapped(question, width, bold), options));
  }

  approve(request: ApprovalRequest, signal: AbortSignal): Promise<ApprovalAnswer | undefined> {
    const { columns, rows } = this.screen.terminal;
    const lines = approvalLines(request, columns);
    // What is too tall to stay on the screen goes where it can be scrolled to.
    const isTall = lines.length > rows - QUESTION_ROWS;
    if (isTall) this.print(lines);
    const lead = (width: number) => [
      ...(isTall ? wrapped(`Allow the ${request.tool} above?`, width, bold) : approvalLines(request, width)),
      "",
    ];
    return this.ask(askApproval(lead, request), signal);
  }
}
