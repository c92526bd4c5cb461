import type { Groundwork } from "./groundwork.ts";
import { isCode, isTest, type Request } from "./request.ts";

/** How a small model is set to a request. Each way but the last is one plain reply, with no tools to get wrong. */
export type Approach =
  | { kind: "answer" }
  | { kind: "fix" | "change"; files: string[] }
  | { kind: "create"; file: string }
  | { kind: "tools" };

export const GUIDANCE = {
  fix: "Say in one sentence what the bug is. Then give the corrected function in one code block.",
  change: "Give only the new or changed code, as whole functions, in one code block. No tests or examples.",
  create: "Give the whole of the new file in one code block.",
};

/** Anything that one reply might leave half done gets the tools. */
export function chooseApproach(
  request: Request,
  { shown, missing, run, isWellMatched }: Groundwork,
): Approach {
  const { wantsChange, needsTools, looksFurther, hasFailure, addsTests, mentions } = request;
  if (needsTools || looksFurther) return { kind: "tools" };
  if (!wantsChange || (hasFailure && run?.passed)) {
    const hasAll =
      mentions.length > 0 && shown.size > 0 && [...shown.values()].every(({ isWhole }) => isWhole);
    const isFound = request.asks && isWellMatched && shown.size > 0;
    return { kind: run || isFound || (hasAll && missing.size === 0) ? "answer" : "tools" };
  }

  const code = [...shown.keys()].filter(isCode);
  const sources = code.filter((path) => !isTest(path));
  if (run ? !run.passed : hasFailure)
    return sources.length ? { kind: "fix", files: sources } : { kind: "tools" };

  const [newFile, another] = missing;
  if (newFile) {
    const isAlone = !another && !newFile.startsWith("/") && (shown.size === 0 || addsTests);
    return isAlone && request.creates ? { kind: "create", file: newFile } : { kind: "tools" };
  }
  const files = addsTests ? code.filter(isTest) : code;
  const isOneFile = files.length === 1 && (addsTests || shown.size === 1);
  return isOneFile && (mentions.length > 0 || request.identifiers.length > 0)
    ? { kind: "change", files }
    : { kind: "tools" };
}
