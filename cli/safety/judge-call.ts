import { resolve } from "node:path";
import type { GuardedCall, Preview } from "../../shared/agent/tool.ts";
import { expandHome } from "../config/paths.ts";
import { contentObjections } from "./content-rules.ts";
import { matchesUrl, type PathUse } from "./permission-rules.ts";
import { realPath } from "./places.ts";
import {
  deniedBy,
  keyFileObjections,
  type Objection,
  type Policy,
  pathObjections,
  writePermission,
} from "./policy.ts";
import { literalPattern, matchesText } from "./wildcards.ts";

export interface Judgement {
  objections: Objection[];
  preview?: Preview;
}

export async function judgeCall(policy: Policy, call: GuardedCall): Promise<Judgement> {
  const { name, access, subject } = call;
  if (name === "bash") {
    const { judgeCommand } = await import("./shell/judge-command.ts");
    return { objections: judgeCommand(policy, subject) };
  }
  if (call.preview) return judgeWrite(policy, call, call.preview);

  const isUrl = name === "fetch_url";
  const matches = (pattern: string) => (isUrl ? matchesUrl : matchesText)(pattern, subject);
  const objections = deniedBy(policy.deny.forTool(name, matches));
  if (access === "read" && typeof call.input.path === "string")
    objections.push(...fileObjections(policy, call.input.path, "read"));
  const isFree = access === "none" || access === "read" || (access === "write" && policy.mode === "edits");
  if (!isFree && policy.mode !== "auto" && !policy.allow.forTool(name, matches)) {
    const rule = isUrl
      ? URL.canParse(subject) && `${name}:${literalPattern(new URL(subject).origin)}/*`
      : name;
    objections.push({ action: "permit", rule: rule || undefined, flag: "--allow-all" });
  }
  return { objections };
}

async function judgeWrite(
  policy: Policy,
  call: GuardedCall,
  plan: () => Promise<Preview>,
): Promise<Judgement> {
  const objections = deniedBy(policy.deny.forTool(call.name));
  if (typeof call.input.path === "string")
    objections.push(...fileObjections(policy, call.input.path, "write"));
  // Even the error of a failed edit would tell something about a forbidden file.
  if (objections.some(({ action }) => action === "deny")) return { objections };

  const preview = await plan();
  const path = resolve(policy.config.cwd, preview.path);
  objections.push(
    ...pathObjections(policy, path, "write"),
    ...contentObjections(policy, preview.path, preview.before, preview.after),
    ...writePermission(policy, call.name, path),
  );
  return { objections, preview };
}

/** Both the name and what it links to are judged. */
function fileObjections(policy: Policy, typed: string, use: PathUse): Objection[] {
  const { cwd, userHome } = policy.config;
  const path = resolve(cwd, expandHome(typed, userHome));
  return [path, realPath(path)].flatMap((each) => [
    ...pathObjections(policy, each, use),
    ...keyFileObjections(each),
  ]);
}
