import type { Notify } from "../../shared/agent/events.ts";
import type { Admission, Grant, GuardedCall } from "../../shared/agent/tool.ts";
import { messageOf } from "../../shared/errors.ts";
import { boundedDiff } from "../../shared/files/diff.ts";
import { oneLine } from "../../shared/terminal-text.ts";
import type { Config } from "../config/config.ts";
import { updateJsonFile } from "../config/json-file.ts";
import { homeFile } from "../config/paths.ts";
import type { RunHooks } from "./hooks.ts";
import { judgeCall } from "./judge-call.ts";
import type { KnownSecrets } from "./known-secrets.ts";
import { EDITS_FLAG, type Objection, type Policy } from "./policy.ts";
import type { Sandbox, Terms } from "./sandbox/sandbox.ts";
import { isFreeToRun } from "./shell/read-only.ts";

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
  /** Present when "edits" is on offer, which allows this and every other edit for the rest of the session. */
  offersEdits?: true;
}

export type ApprovalAnswer = { answer: "once" | "always" | "edits" } | { answer: "no"; reason?: string };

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

/** All that has a say in a call. */
export interface Authorities extends SafetyOptions {
  policy: Policy;
  sandbox: Sandbox;
  secrets: KnownSecrets;
  runHooks: RunHooks;
  redact(text: string): string;
}

const ONLY_READS = "Plan mode only reads. Describe the change instead of making it.";

/** Rules first, then the mode, then hooks, so that the user is asked only about a call that would then run. */
export async function admit(
  call: GuardedCall,
  signal: AbortSignal,
  authorities: Authorities,
): Promise<Admission> {
  const { policy, sandbox, secrets, notify, approve, redact, runHooks } = authorities;
  const acts = call.effects.filter(({ type }) => type !== "read");
  const commands = call.effects.flatMap((effect) => (effect.type === "command" ? effect.command : []));
  const isFree = () =>
    commands.length === acts.length && commands.every((line) => isFreeToRun(line, policy, sandbox));
  const plans = policy.mode === "plan";
  if (plans && !isFree()) return { approval: "denied", reason: ONLY_READS };

  const { objections: all, previews } = await judgeCall(policy, call, sandbox);
  const refusal = all.find((objection) => objection.action === "deny");
  if (refusal) return { approval: "blocked", reason: redact(`Refused. ${refusal.reason}`) };
  if (call.caution) all.push({ action: "ask", reason: call.caution });
  const readOnly = plans || (all.some(isOnlyTheMode) && isFree());
  const objections = readOnly ? all.filter((objection) => !isOnlyTheMode(objection)) : all;

  for (const { path, after } of previews) secrets.learnText(path, after);
  const subject = redact(previews.map(({ path }) => path).join(", ") || call.subject);
  const question = { callId: call.id, tool: call.name, subject };
  const reason = redact(
    distinct(objections.map((objection) => objection.reason))
      .slice(0, 3)
      .join(" "),
  );
  if (objections.length > 0 && !approve) {
    const why = `${oneLine(reason, 300)} ${redact(remedy(objections))}`.trim();
    notify("warning", `Denied ${call.name} (${oneLine(subject, 60)}). ${why}`);
    return {
      approval: "denied",
      reason: `Denied: this needs approval, and nobody is here to give it. ${reason}`.trim(),
    };
  }
  const { blocked } = await runHooks("preToolUse", {}, signal, call);
  if (blocked) return { approval: "blocked", reason: `Blocked by a hook: ${blocked}` };

  if (objections.length > 0 && approve) {
    const diffs = previews.map(({ path, before, after }) => boundedDiff(path, redact(before), redact(after)));
    const request = {
      ...question,
      reason: reason || undefined,
      diff: diffs.join("\n") || undefined,
      ...offers(objections, redact),
    };
    const reply = await approve(request, signal);
    if (!isYes(reply))
      return {
        approval: "denied",
        reason: reply?.reason ? `The user said no: ${reply.reason}` : "The user said no.",
      };
    if (reply.answer === "always") remember(request.alwaysRules, authorities);
    if (reply.answer === "edits" && request.offersEdits && policy.mode === "manual") policy.mode = "edits";
  }

  const terms: Terms = {
    command: commands.join("\n"),
    readOnly,
    redact,
    unlocked: objections.some((objection) => "unlocks" in objection),
    async mayLeave(reason) {
      if (!approve || plans || signal.aborted) return false;
      return isYes(await approve({ ...question, reason: redact(reason), alwaysRules: [] }, signal));
    },
  };
  const grant: Grant = commands.length > 0 ? { confine: (run) => sandbox.confine(terms, run) } : {};
  return { approval: objections.length > 0 ? "approved" : "allowed", grant };
}

/** A program's own approver may resolve to anything, such as `false` or `"no"`. Only a proper yes allows. */
function isYes(reply: ApprovalAnswer | undefined): reply is Exclude<ApprovalAnswer, { answer: "no" }> {
  return ["once", "always", "edits"].includes(reply?.answer ?? "no");
}

/** No rule or list of the user's is behind it. */
function isOnlyTheMode({ action, reason }: Objection): boolean {
  return action === "permit" && !reason;
}

function offers(
  objections: Objection[],
  redact: Authorities["redact"],
): Pick<ApprovalRequest, "alwaysRules" | "offersEdits"> {
  const permits = objections.filter((objection) => objection.action === "permit");
  if (permits.length < objections.length) return { alwaysRules: [] };
  const rules = permits.map(({ rule }) => rule);
  return {
    alwaysRules: rules.every((rule) => rule && rule === redact(rule)) ? distinct(rules) : [],
    ...(permits.every(({ flag }) => flag === EDITS_FLAG) && { offersEdits: true }),
  };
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
function remember(rules: string[], { policy, persist, notify }: Authorities): void {
  for (const rule of rules) policy.allow.add(rule);
  if (!persist) policy.granted.push(...rules);
  if (persist === false || rules.length === 0) return;
  const { configHome, cwd } = policy.config;
  try {
    updateJsonFile(homeFile(configHome, "settings.json"), ["permissions", "allowIn", cwd], (saved) => [
      ...new Set([...(Array.isArray(saved) ? saved : []), ...rules]),
    ]);
  } catch (error) {
    notify("warning", `The rule holds for this session, but could not be saved: ${messageOf(error)}`);
  }
}
