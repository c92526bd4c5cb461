import { harmless } from "../../../shared/terminal-text.ts";
import type { ApprovalAnswer, Approver } from "../../safety/approval.ts";
import { askLine, Cancelled, type Terminal } from "../terminal-prompt.ts";

/** Asks on the terminal. Ctrl-C at the question stops the whole turn, through `interrupt`. */
export function terminalApprover(terminal: Terminal, interrupt: () => void): Approver {
  return async ({ tool, subject, reason, diff, alwaysRules }, signal) => {
    terminal.stderr.write(
      harmless(`\n${[`${tool}: ${subject}`, diff?.trimEnd(), reason].filter(Boolean).join("\n")}\n`),
    );
    const always = alwaysRules.length ? `, [a]lways (${harmless(alwaysRules.join(", "))})` : "";
    const typed = await askLine(`Allow? [y]es${always}, [n]o or say why not: `, terminal, signal).catch(
      (error) => {
        if (error instanceof Cancelled) interrupt();
        throw error;
      },
    );
    return answerOf(typed, alwaysRules.length > 0);
  };
}

/** A line that is not one of the answers is the reason for a no. */
export function answerOf(typed: string, offersAlways: boolean): ApprovalAnswer {
  if (/^y(es)?$/i.test(typed)) return { answer: "once" };
  if (/^a(lways)?$/i.test(typed)) return { answer: offersAlways ? "always" : "once" };
  return /^(no?)?$/i.test(typed) ? { answer: "no" } : { answer: "no", reason: typed };
}
