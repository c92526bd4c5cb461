import type { Notify } from "../../shared/agent/events.ts";
import type { Admission, GuardedCall } from "../../shared/agent/tool.ts";
import { messageOf } from "../../shared/errors.ts";
import { boundedDiff } from "../../shared/files/diff.ts";
import { oneLine } from "../../shared/terminal-text.ts";
import { homeFile } from "../config/paths.ts";
import type { Approver } from "./approval.ts";
import { judgeCall } from "./judge-call.ts";
import type { Objection, Policy } from "./policy.ts";

export interface PermissionOptions {
  policy: Policy;
  notify: Notify;
  approve?: Approver;
  persist: boolean;
  redact(text: string): string;
}

/** `unlocks`: the user agreed to a change of protected files. */
export type Permission = Admission & { unlocks?: boolean };

/** Rules first, then the mode, then the user. */
export async function seekPermission(
  call: GuardedCall,
  signal: AbortSignal,
  options: PermissionOptions,
): Promise<Permission> {
  const { policy, notify, approve, redact } = options;
  if (policy.mode === "plan" && call.access !== "read" && call.access !== "none")
    return { approval: "denied", reason: "Plan mode only reads. Describe the change instead of making it." };

  const { objections, preview } = await judgeCall(policy, call);
  if (objections.length === 0) return { approval: "allowed" };
  const refusal = objections.find((objection) => objection.action === "deny");
  if (refusal) return { approval: "blocked", reason: redact(`Refused. ${refusal.reason}`) };

  const reason = redact(
    distinct(objections.map((objection) => objection.reason))
      .slice(0, 3)
      .join(" "),
  );
  const subject = redact(preview?.path ?? call.subject);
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
  const diff = preview && boundedDiff(preview.path, redact(preview.before), redact(preview.after));
  const reply = await approve(
    { tool: call.name, subject, reason: reason || undefined, diff, alwaysRules },
    signal,
  );
  if (reply.answer === "no")
    return {
      approval: "denied",
      reason: reply.reason ? `The user said no: ${reply.reason}` : "The user said no.",
    };
  if (reply.answer === "always") await remember(alwaysRules, options);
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
async function remember(rules: string[], { policy, persist, notify }: PermissionOptions): Promise<void> {
  for (const rule of rules) policy.allow.add(rule);
  if (!persist || rules.length === 0) return;
  const { home, cwd } = policy.config;
  try {
    const { updateJsonFile } = await import("../config/json-file.ts");
    updateJsonFile(homeFile(home, "settings.json"), ["permissions", "allowIn", cwd], (saved) => [
      ...new Set([...(Array.isArray(saved) ? saved : []), ...rules]),
    ]);
  } catch (error) {
    notify("warning", `The rule holds for this session, but could not be saved: ${messageOf(error)}`);
  }
}
