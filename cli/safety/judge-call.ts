import { relative, resolve } from "node:path";
import type { Effect, GuardedCall, WriteEffect } from "../../shared/agent/tool.ts";
import { expandHome } from "../config/paths.ts";
import { refusalOf } from "./addresses.ts";
import { contentObjections } from "./content-rules.ts";
import { matchesUrl, type PathUse, ruleName } from "./permission-rules.ts";
import { realPath, withSlashes } from "./places.ts";
import {
  denial,
  deniedBy,
  keyFileObjections,
  type Objection,
  type Policy,
  pathObjections,
  writePermission,
} from "./policy.ts";
import type { Sandbox } from "./sandbox/sandbox.ts";
import { judgeCommand } from "./shell/judge-command.ts";
import { literalPattern, matchesText } from "./wildcards.ts";

export interface Judgement {
  objections: Objection[];
  /** The files that would change, by their paths from the working folder. */
  previews: { path: string; before: string; after: string }[];
}

export async function judgeCall(policy: Policy, call: GuardedCall, sandbox: Sandbox): Promise<Judgement> {
  const { name, subject, effects } = call;
  const writes = effects.filter((effect) => effect.type === "write");
  const matchesSubject = (pattern: string) => writes.length === 0 && matchesText(pattern, subject);
  const objections = [
    ...deniedBy(policy.deny.forTool(name, matchesSubject)),
    ...effects.flatMap((effect) => judgeEffect(policy, effect, call, sandbox)),
  ];
  const previews: Judgement["previews"] = [];
  // Even the error of a failed edit would tell something about a forbidden file.
  if (objections.some(({ action }) => action === "deny")) return { objections, previews };
  for (const { path: typed, preview } of writes) {
    if (!preview) continue;
    const { before, after } = await preview();
    const path = withSlashes(relative(policy.config.cwd, realPath(absolute(policy, typed))));
    objections.push(...contentObjections(policy, path, before, after));
    previews.push({ path, before, after });
  }
  return { objections, previews };
}

function judgeEffect(
  policy: Policy,
  effect: Effect,
  { name, subject }: GuardedCall,
  sandbox: Sandbox,
): Objection[] {
  switch (effect.type) {
    case "command":
      return sandbox.refusal ? [denial(sandbox.refusal)] : judgeCommand(policy, effect.command, sandbox);
    case "read":
      return fileObjections(policy, effect.path, "read");
    case "write":
      return writeObjections(policy, effect);
    case "url": {
      const refusal = refusalOf(new URL(effect.url));
      if (refusal) return [denial(refusal)];
      const rule = `fetch_url:${literalPattern(new URL(effect.url).origin)}/*`;
      return byRules(policy, "fetch_url", (pattern) => matchesUrl(pattern, effect.url), rule);
    }
    case "unknown":
      return byRules(policy, name, (pattern) => matchesText(pattern, subject), name);
  }
}

/** For what needs `auto` or an allow rule, such as `rule`. */
function byRules(
  policy: Policy,
  name: string,
  matches: (pattern: string) => boolean,
  rule: string,
): Objection[] {
  const refusals = deniedBy(policy.deny.forTool(name, matches));
  if (policy.mode === "auto" || policy.allow.forTool(name, matches)) return refusals;
  return [...refusals, { action: "permit", rule, flag: "--allow-all" }];
}

function writeObjections(policy: Policy, effect: WriteEffect): Objection[] {
  const name = ruleName(effect);
  return [
    ...deniedBy(policy.deny.forTool(name)),
    ...fileObjections(policy, effect.path, "write"),
    ...(effect.requested ? [] : writePermission(policy, name, realPath(absolute(policy, effect.path)))),
  ];
}

/** Both the name and what it links to are judged. */
function fileObjections(policy: Policy, typed: string, use: PathUse): Objection[] {
  const path = absolute(policy, typed);
  return [path, realPath(path)].flatMap((each) => [
    ...pathObjections(policy, each, use),
    ...keyFileObjections(each),
  ]);
}

function absolute({ config }: Policy, typed: string): string {
  return resolve(config.cwd, expandHome(typed, config.userHome));
}
