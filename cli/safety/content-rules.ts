import { countMarkers } from "../../shared/secrets.ts";
import { oneLine } from "../../shared/terminal-text.ts";
import { denial, fromUserRule, type Objection, type Policy } from "./policy.ts";

const PROSE_FILE = /\.(?:md|mdx|markdown|rst|txt|adoc)$|(?:^|[\\/])(?:README|INSTALL)$/i;
const TEST_FILE = /(?:^|[\\/._-])(?:tests?|specs?|fixtures?)[\\/._-]/i;
const COMMENT = /^\s*(?:#|\/\/|\/?\*|<!--|--\s|rem\s)/i;
const PRINTS = /^\s*@?(?:echo|printf?|puts|console\.\w+|raise|throw|die)\b|<(?:code|pre)\b/;
const STRING = /"(?:\\.|[^"\\\n]){0,500}"|'(?:\\.|[^'\\\n]){0,500}'|`[^`\n]{0,500}`/g;
/** Longer lines are generated code. Only their start is read, which keeps every pattern here quick. */
const MAX_LINE = 2000;

const UNTRUSTED =
  /\b(?:req|request|ctx\.request|event)\.(?:body|query|params|args|form|values|data|json|get_json|get_data|GET|POST|headers|cookies|text)\b|\$_(?:GET|POST|REQUEST|COOKIE)\b|\bparams\[:|\blocation\.(?:hash|search)\b|\bsearchParams\.get\b|(?<![\w.])(?:raw_)?input\(|\buser_?input\b|\brequests\.get\(|\burlopen\(|\bawait fetch\(/i;
const EVALUATION =
  /(?:(?<![\w.$-]|->)(?:eval|exec|execSync|Function|instance_eval|shell_exec)|\b(?:window|globalThis)\.eval|\bvm\.runIn\w+|\bos\.system|\bchild_process\.exec\w*)\s*\(((?:[^()]|\([^()]*\)){0,300})/g;
const ASSIGNMENT = /(\$?\b\w{1,80}|\{[\w\s,:]{1,200}\})\s*(?::\s*\w+\s*)?=(?![=>])([^;]{1,200})/g;
const SANITISED = /\b(?:int|float|Number|parseInt|parseFloat|intval|quote|escapeshellarg)\(/;
const PIPED_DOWNLOAD =
  /\b(?:curl|wget|iwr|irm)\s[^|;&]{0,300}\|\s*(?:sudo\s+(?:-\w+\s+)*)?(?:\w+=\S*\s+)*(?:\/[\w/]*\/)?(?:(?:ba|z|da)?sh|iex)\b(?![.-]|\s+-c\b)|\b(?:(?:ba|z)?sh(?:\s+-c)?|eval|source)\s+["']?[$<]\(\s*(?:curl|wget)\s\S*/g;

/** Judges only what a change adds: code that was already there is the user's business. */
export function contentObjections(policy: Policy, path: string, before: string, after: string): Objection[] {
  const objections = policy.userRules.content
    .filter(({ find }) =>
      added(before, after, (text) => find(text).map(({ start, end }) => text.slice(start, end))),
    )
    .map(fromUserRule);
  if (countMarkers(after) > countMarkers(before))
    objections.push(
      denial(
        "This would write a [REDACTED] marker in place of a real secret. Use edit_file on only the text that must change, and leave the secret's line out.",
      ),
    );
  const unsafe =
    !PROSE_FILE.test(path) && added(before, after, (text) => unsafeCode(text, TEST_FILE.test(path)));
  if (unsafe)
    objections.push(
      denial(
        `\`${oneLine(unsafe)}\` runs untrusted input as code, which a built-in rule refuses. Parse or verify it instead.`,
      ),
    );
  return objections;
}

/** The first finding that `after` has more of than `before`, however it is spaced. */
function added(before: string, after: string, find: (text: string) => string[]): string | undefined {
  const found = find(after);
  if (found.length === 0) return undefined;
  const counts = new Map<string, number>();
  const count = (finding: string, step: number) => {
    const key = finding.replace(/\s+/g, "");
    const total = (counts.get(key) ?? 0) + step;
    counts.set(key, total);
    return total;
  };
  for (const finding of find(before)) count(finding, 1);
  return found.find((finding) => count(finding, -1) < 0);
}

function unsafeCode(text: string, isTest: boolean): string[] {
  const lines = text
    .replace(/\\\r?\n/g, " ")
    .split("\n")
    .map((line) => line.slice(0, MAX_LINE))
    .filter((line) => !COMMENT.test(line));
  const code = lines.map(withoutStrings);
  const downloads = lines.flatMap(
    (line, index) =>
      // A build file keeps commands in strings, but a message or a test only quotes them.
      (isTest || PRINTS.test(line) ? code[index] : line)?.match(PIPED_DOWNLOAD) ?? [],
  );
  return [...downloads, ...unsafeEvaluations(code.join("\n"))];
}

/** Keeps only what a string interpolates. */
function withoutStrings(line: string): string {
  return line
    .replace(STRING, (literal) => `"${literal.match(/(?<=\{)[^{}]*(?=\})/g)?.join(" ") ?? ""}"`)
    .replace(/\s(?:\/\/|#)\s.*/, "");
}

/** Evaluations of untrusted input, given directly or through a variable that was assigned it. */
function unsafeEvaluations(code: string): string[] {
  const calls = [...code.matchAll(EVALUATION)];
  if (calls.length === 0) return [];
  const isUntrusted = (value = "") => UNTRUSTED.test(value) && !SANITISED.test(value);
  const tainted = new Set(
    code
      .split("\n")
      .filter(isUntrusted)
      .flatMap((line) => [...line.matchAll(ASSIGNMENT)])
      .flatMap(([, target, value]) => (isUntrusted(value) && target?.match(/\w+/g)) || []),
  );
  return calls.flatMap(([call, given = ""]) => {
    // Later arguments are options, scopes or callbacks.
    const [source = ""] = given.split(",");
    const viaVariable =
      source.match(/(?<![.\w])\w+/g)?.some((name) => tainted.has(name)) && !SANITISED.test(source);
    return isUntrusted(source) || viaVariable ? `${call})` : [];
  });
}
