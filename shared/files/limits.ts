/** What bounds a tool's work and output. */
export interface ToolLimits {
  /** The largest file that is read, edited or written. */
  maxFileBytes: number;
  /** The most text in one result, before the turn's token budget cuts it further. */
  maxOutputChars: number;
  /** Runs before any cut, so that half a secret is never left unrecognised. Keeps the number of lines. */
  redact(text: string): string;
}

export const DEFAULT_LIMITS: ToolLimits = {
  maxFileBytes: 10_000_000,
  maxOutputChars: 50_000,
  redact: (text) => text,
};

/** The first lines that together fit in `maxChars`, and always at least one. */
export function linesThatFit(lines: Iterable<string>, maxChars: number): string[] {
  const kept: string[] = [];
  let chars = 0;
  for (const line of lines) {
    chars += line.length + 1;
    if (chars > maxChars && kept.length > 0) break;
    kept.push(line);
  }
  return kept;
}

export function clip(text: string, maxChars: number): string {
  if (text.length <= maxChars) return text;
  return `${text.slice(0, maxChars).toWellFormed()}[… ${text.length - maxChars} more characters]`;
}
