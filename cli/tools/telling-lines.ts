// Chooses the lines of a long output that are worth their tokens: its failures, its summary and its start.
import { estimateTokens } from "../../shared/models/tokens.ts";

const anyOf = (...patterns: RegExp[]) => new RegExp(patterns.map(({ source }) => source).join("|"));

/** A test runner or a compiler says that something failed. */
const VERDICT = anyOf(
  /^\s*(?:not ok |--- FAIL|FAIL(?:ED)?[:\s]|[✗✖✘×] |● (?!Console)|E {3}|panic: |error(?:\[\w+\])?: |\[ERROR\] )/,
  /^_{3,} .* _{3,}$|^thread .* panicked|^ERROR: \w+ \(|^ {2}\d+\) \S|AssertionError/,
  /[\d)]:? (?:- )?(?:fatal )?error[: ]| FAILED\b/,
);
/** These may as well be logged by a test that passes. */
const COMPLAINT =
  /^Traceback|(?:Error|Exception)\b|\b(?:error|ERROR|fatal|failed)\b|denied|Read-only file system/;
const PASS = /^\s*(?:ok\s|[✓✔√] |--- PASS|=== RUN|PASS\b|# Subtest)| PASSED\b|\.\.\. ok$/;

const MOST_LINE_CHARS = 500;
const MOST_FAILURES = 200;
const NOTE_TOKENS = 14;
const ADVICE_TOKENS = 25;

/** Lines by their index, in order. They fit the limit together with a short note in each gap. */
export function tellingLines(
  whole: readonly string[],
  limit: { tokens: number; chars: number },
): [number, string][] {
  const lines = whole.map(shortened);
  const kept = new Map<number, string>();
  const tokens = Math.max(limit.tokens - ADVICE_TOKENS, 3 * NOTE_TOKENS);
  /** The share of the limit that has been used. */
  let used = 0;

  /** Keeps lines from `first` on, forwards or backwards, until `most` are kept or the share is used up. */
  function keep(first: number, step: 1 | -1, most: number, share: number, stopsAt?: RegExp): void {
    for (let at = first; Math.abs(at - first) < most; at += step) {
      const line = lines[at];
      if (line === undefined || (at !== first && stopsAt?.test(line))) return;
      if (kept.has(at)) continue;
      const note = kept.has(at - 1) || kept.has(at + 1) ? 0 : NOTE_TOKENS;
      const cost = Math.max((estimateTokens(line) + 1 + note) / tokens, (line.length + 1) / limit.chars);
      if (used + cost > share && kept.size > 0) return;
      used += cost;
      kept.set(at, line);
    }
  }

  const last = lines.length - 1;
  const verdicts = firstOfEach(lines, VERDICT);
  const complaints = firstOfEach(lines, COMPLAINT);
  keep(last, -1, 12, 0.25);
  keep(0, 1, 3, used + 0.05);
  for (const at of verdicts) keep(at, 1, 1, 0.5);
  // The first failures get their details, since later ones often follow from them.
  for (const at of verdicts) keep(at, 1, 25, 0.95, PASS);
  const share = verdicts.length > 0 ? 1 : used + 0.4;
  for (const at of complaints) keep(at, 1, 5, share, PASS);
  if (verdicts.length === 0) {
    keep(0, 1, Infinity, used + (1 - used) / 3);
    keep(last, -1, Infinity, 1);
  }
  return [...kept].sort(([a], [b]) => a - b);
}

/** Where the lines that match stand, leaving out repeats. */
function firstOfEach(lines: readonly string[], pattern: RegExp): number[] {
  const found = new Map<string, number>();
  for (const [at, line] of lines.entries()) {
    if (pattern.test(line) && !PASS.test(line) && !found.has(line)) found.set(line, at);
    if (found.size === MOST_FAILURES) break;
  }
  return [...found.values()];
}

function shortened(line: string): string {
  if (line.length <= MOST_LINE_CHARS) return line;
  const [start, end] = [line.slice(0, MOST_LINE_CHARS / 2), line.slice(-MOST_LINE_CHARS / 2)];
  return `${start}[… ${line.length - MOST_LINE_CHARS} characters]${end}`.toWellFormed();
}
