import type { ApprovalAnswer, ApprovalRequest } from "../../../safety/approval.ts";
import { type Asking, askOption, askText, type Dialog, type Option } from "./dialogs.ts";
import { bold, wrapped } from "./paint.ts";
import type { Screen } from "./screen.ts";
import { approvalLines } from "./tool-lines.ts";

/** The rows that a question needs besides what it is about. */
const QUESTION_ROWS = 14;

/** Asks one question at a time. */
export class Questions {
  #open?: { dialog: Dialog; dismiss(): void };
  #isOver = false;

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
        signal?.removeEventListener("abort", dismiss);
        this.#open = undefined;
        this.screen.requestRender();
        resolve(answer);
      };
      const dismiss = () => settle();
      signal?.addEventListener("abort", dismiss);
      this.#open = { dialog: asking(settle), dismiss };
      this.screen.requestRender();
    });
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

  async approve(request: ApprovalRequest, signal: AbortSignal): Promise<ApprovalAnswer | undefined> {
    const { columns, rows } = this.screen.terminal;
    const lines = approvalLines(request, columns);
    // What is too tall to stay on the screen goes where it can be scrolled to.
    const isTall = lines.length > rows - QUESTION_ROWS;
    if (isTall) this.print(lines);
    const lead = (width: number) => [
      ...(isTall ? wrapped(`Allow the ${request.tool} above?`, width, bold) : approvalLines(request, width)),
      "",
    ];
    const always = {
      key: "a",
      label: `Always in this folder: ${request.alwaysRules.join(", ")}`,
      value: "always",
    } as const;
    const options: Option<ApprovalAnswer["answer"] | "explain">[] = [
      { key: "y", label: "Yes, once", value: "once" },
      ...(request.alwaysRules.length > 0 ? [always] : []),
      { key: "n", label: "No", value: "no" },
      { key: "r", label: "No, with a reason", value: "explain" },
    ];
    for (;;) {
      const answer = await this.ask(askOption(lead, options), signal);
      if (answer !== "explain") return answer && { answer };
      const reason = await this.ask(askText("What should it do instead?"), signal);
      if (reason !== undefined) return { answer: "no", reason: reason || undefined };
    }
  }
}
