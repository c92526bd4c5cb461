import type { EventOf, RecordedEvent, ToolResultEvent, WrittenFile } from "../agent/events.ts";

export type LoggedChange = EventOf<"changes">["files"][number];

/** In a `changes` event, this stands in place of a hash. */
export const FOLDER = "folder";

/** False for a folder that merely came or went with its files. */
export function isFileChange({ before, after }: LoggedChange): boolean {
  return [before, after].some((hash) => hash !== null && hash !== FOLDER);
}

/** The files that a file tool's result names. */
export function writtenBy({ change, whole, files = [] }: ToolResultEvent): WrittenFile[] {
  return change ? [{ ...change, whole }] : files;
}

/** The parts of a result's diff, in the order of its files. */
export function diffsByFile(diff: string): string[] {
  return diff.split(/^(?=--- a\/.*\n\+\+\+ b\/)/m);
}

/** The files that a turn leaves changed. One that it made and removed again is not among them. */
export class ChangedFiles {
  readonly #files = new Map<string, LoggedChange>();

  apply(event: RecordedEvent): void {
    const changes =
      event.type === "changes" ? event.files : event.type === "tool_result" ? writtenBy(event) : [];
    for (const change of changes)
      this.#files.set(change.path, { ...change, before: (this.#files.get(change.path) ?? change).before });
  }

  get paths(): string[] {
    const isLeft = (change: LoggedChange) =>
      isFileChange(change) &&
      (change.before !== change.after || change.mode !== undefined || change.withheld);
    return [...this.#files.values()]
      .filter(isLeft)
      .map(({ path }) => path)
      .sort();
  }
}
