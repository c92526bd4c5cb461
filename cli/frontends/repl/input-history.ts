import { appendFileSync } from "node:fs";
import { dirname } from "node:path";
import { makeFolder, readText, writePrivate } from "../../system/files.ts";

const KEPT = 1_000;
const LONGEST = 10_000;

/** What was typed, in this run and earlier ones: a JSON string a line, appended so that terminals can share it. */
export class InputHistory {
  /** Oldest first, and each text once. */
  readonly #entries: Set<string>;

  constructor(
    private readonly path: string,
    private readonly persist: boolean,
  ) {
    const lines =
      ifPossible(() => readText(path))
        ?.trimEnd()
        .split("\n") ?? [];
    const newestFirst = new Set(lines.slice(-KEPT).flatMap(entryOn).reverse());
    this.#entries = new Set([...newestFirst].reverse());
    if (persist && lines.length > 2 * KEPT)
      ifPossible(() => writePrivate(path, this.entries.map(lineOf).join("")));
  }

  get entries(): string[] {
    return [...this.#entries];
  }

  add(text: string): void {
    if (text.length > LONGEST) return;
    this.#entries.delete(text);
    this.#entries.add(text);
    if (!this.persist) return;
    ifPossible(() => {
      makeFolder(dirname(this.path), 0o700);
      appendFileSync(this.path, lineOf(text), { mode: 0o600 });
    });
  }
}

const lineOf = (text: string) => `${JSON.stringify(text)}\n`;

function entryOn(line: string): string[] {
  const value: unknown = ifPossible(() => JSON.parse(line));
  return typeof value === "string" ? [value] : [];
}

/** The history is a convenience: a torn line or a full disk must not get in the way of a prompt. */
function ifPossible<Result>(attempt: () => Result): Result | undefined {
  try {
    return attempt();
  } catch {
    return undefined;
  }
}
