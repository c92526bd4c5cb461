export interface ApprovalRequest {
  tool: string;
  /** The exact command, path or address. */
  subject: string;
  /** Why this needs an answer, when the mode alone does not explain it. */
  reason?: string;
  diff?: string;
  /** The rules that "always" would save. Without any, "always" is not on offer. */
  alwaysRules: string[];
}

export type ApprovalAnswer = { answer: "once" } | { answer: "always" } | { answer: "no"; reason?: string };

/** Rejects with the signal's reason if the turn is stopped while it waits. */
export type Approver = (request: ApprovalRequest, signal: AbortSignal) => Promise<ApprovalAnswer>;
