import type { Notify } from "../../shared/agent/events.ts";
import type { Admission, GuardedCall } from "../../shared/agent/tool.ts";
import { messageOf } from "../../shared/errors.ts";
import { boundedDiff } from "../../shared/files/diff.ts";
import { oneLine } from "../../shared/terminal-text.ts";
import type { Config } from "../config/config.ts";
import { updateJsonFile } from "../config/json-file.ts";
import { homeFile } from "../config/paths.ts";
import { judgeCall } from "./judge-call.ts";
import type { Objection, Policy } from "./policy.ts";

export interface ApprovalRequest {
  /** The `call_id` of the call's events. */
  callId: string;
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

export interface SafetyOptions {
  config: Config;
  notify: Notify;
  /** Without it, a call that needs approval is denied. */
  approve?: Approver;
  /** False writes nothing to the user's files: "always" then lasts for the session. */
  persist?: boolean;
}

type PermissionOptions = SafetyOptions & { policy: Policy; redact(text: string): string };

/** `unlocks`: the user agreed to a change of protected files. */
type Permission =
  Extract<Admission, { reason: string }> | { approval: "allowed" | "approved"; unlocks?: boolean };

/** Rules first, then the mode, then the user. */
export async function seekPermission(
  call: GuardedCall,
  signal: AbortSignal,
  options: PermissionOptions,
): Promise<Permission> {
  const { policy, notify, approve, redact } = options;
  if (policy.mode === "plan" && call.effects.some(({ type }) => type !== "read"))
    return { approval: "denied", reason: "Plan mode only reads. Describe the change instead of making it." };

  const { objections, previews } = await judgeCall(policy, call);
  if (objections.length === 0) return { approval: "allowed" };
  const refusal = objections.find((objection) => objection.action === "deny");
  if (refusal) return { approval: "blocked", reason: redact(`Refused. ${refusal.reason}`) };

  const reason = redact(
    distinct(objections.map((objection) => objection.reason))
      .slice(0, 3)
      .join(" "),
  );
  const subject = redact(previews.map(({ path }) => path).join(", ") || call.subject);
  if (!approve) {
    notify(
      "warning",
      `Denied ${call.name} (${oneLine(subject, 60)}). ${oneLine(reason, 300)}${reason && " "}${redact(remedy(objections))}`,
    );
    return {
      approval: "denied",
      reason: `Denied: this needs approval, and nobody is here to give it. ${reason}`.trim(),
    };
  }

  const rules = objections.map((objection) => (objection.action === "permit" ? objection.rule : undefined));
  const alwaysRules = rules.every((rule) => rule && rule === redact(rule)) ? distinct(rules) : [];
  const diff =
    previews.map(({ path, before, after }) => boundedDiff(path, redact(before), redact(after))).join("\n") ||
    undefined;
  const reply = await approve(
    { callId: call.id, tool: call.name, subject, reason: reason || undefined, diff, alwaysRules },
    signal,
  );
  if (reply.answer === "no")
    return {
      approval: "denied",
      reason: reply.reason ? `The user said no: ${reply.reason}` : "The user said no.",
    };
  if (reply.answer === "always") remember(alwaysRules, options);
  return { approval: "approved", unlocks: objections.some((objection) => "unlocks" in objection) };
}

function distinct(texts: (string | undefined)[]): string[] {
  return [...new Set(texts)].filter((text) => text !== undefined);
}

function remedy(objections: Objection[]): string {
  const flags = objections.map((objection) => (objection.action === "permit" ? objection.flag : undefined));
  if (flags.includes(undefined))
    return "It needs your answer even with --allow-all: run it in a terminal, without -p.";
  const needed = distinct(flags).join(" ");
  if (flags.includes("--allow-all") && !needed.includes("--shell-allow"))
    return "To allow it, pass --allow-all.";
  return `To allow it, pass ${needed}${needed.includes("--shell-allow") ? "" : " or --allow-all"}.`;
}

/** In the user's own settings and for this folder alone: `npm test` elsewhere runs other code. */
function remember(rules: string[], { policy, persist, notify }: PermissionOptions): void {
  for (const rule of rules) policy.allow.add(rule);
  if (!persist) policy.granted.push(...rules);
  if (persist === false || rules.length === 0) return;
  const { home, cwd } = policy.config;
  try {
    updateJsonFile(homeFile(home, "settings.json"), ["permissions", "allowIn", cwd], (saved) => [
      ...new Set([...(Array.isArray(saved) ? saved : []), ...rules]),
    ]);
  } catch (error) {
    notify("warning", `The rule holds for this session, but could not be saved: ${messageOf(error)}`);
  }
}
