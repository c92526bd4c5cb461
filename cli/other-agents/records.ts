// Other agents' formats drift, so their JSON is read field by field and nothing is assumed of the rest.
import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import type { Readable } from "node:stream";
import { type Json, type JsonObject, stringAt, tryParseObject } from "../../shared/json.ts";

const CHUNK_BYTES = 32 * 1024;
/** A longer line is skipped. */
const MAX_LINE_BYTES = 64 * 1024 * 1024;
const NEWLINE = 0x0a;

/** The words of a message whose content is a string or a list of blocks. */
export function textOf(content: Json | undefined): string {
  if (!Array.isArray(content)) return typeof content === "string" ? content : "";
  return content.flatMap((block) => stringAt(block, "text") ?? []).join("\n");
}

export function parseRecord(text: string): JsonObject | undefined {
  return tryParseObject(text.trim());
}

/** Collects the pieces of one line. */
class Line {
  #pieces: Buffer[] = [];
  #bytes = 0;

  add(piece: Buffer): void {
    this.#bytes += piece.length;
    if (this.#bytes > MAX_LINE_BYTES) this.#pieces = [];
    else this.#pieces.push(piece);
  }

  take(backwards: boolean): string {
    const text = Buffer.concat(backwards ? this.#pieces.reverse() : this.#pieces).toString();
    this.#pieces = [];
    this.#bytes = 0;
    return text;
  }

  /** The lines that `chunk` completes. Only LF ends one: JSON may hold U+2028 unescaped. */
  *completedBy(chunk: Buffer, backwards = false): Generator<string> {
    for (let rest = chunk; ; ) {
      const at = backwards ? rest.lastIndexOf(NEWLINE) : rest.indexOf(NEWLINE);
      if (at < 0) return this.add(rest);
      const [before, after] = [rest.subarray(0, at), rest.subarray(at + 1)];
      this.add(backwards ? after : before);
      rest = backwards ? before : after;
      yield this.take(backwards);
    }
  }
}

/** Calls back for each line of the stream that is a JSON object. */
export function onRecords(stream: Readable, listener: (record: JsonObject, line: string) => void): void {
  const line = new Line();
  const emit = (text: string) => {
    const record = parseRecord(text);
    if (record) listener(record, text);
  };
  stream.on("data", (chunk: Buffer) => {
    for (const text of line.completedBy(chunk)) emit(text);
  });
  stream.on("end", () => emit(line.take(false)));
}

export interface Span {
  path: string;
  /** Read only the bytes before this offset. */
  end?: number;
}

/** A file's JSON objects, one a line. It reads only as far as they are asked for. */
export function* readRecords(span: Span, backwards = false): Generator<JsonObject> {
  for (const text of readLines(span, backwards)) {
    const record = parseRecord(text);
    if (record) yield record;
  }
}

function* readLines({ path, end = Infinity }: Span, backwards: boolean): Generator<string> {
  const file = openSync(path, "r");
  try {
    const size = Math.min(end, fstatSync(file).size);
    const line = new Line();
    for (let done = 0; done < size; done += CHUNK_BYTES) {
      const chunk = Buffer.allocUnsafe(Math.min(CHUNK_BYTES, size - done));
      const read = readSync(file, chunk, 0, chunk.length, backwards ? size - done - chunk.length : done);
      yield* line.completedBy(chunk.subarray(0, read), backwards);
    }
    yield line.take(backwards);
  } finally {
    closeSync(file);
  }
}

/** What `pick` makes of the first item that it accepts. */
export function firstOf<Item, Result>(
  items: Iterable<Item>,
  pick: (item: Item) => Result | undefined,
): Result | undefined {
  for (const item of items) {
    const result = pick(item);
    if (result !== undefined) return result;
  }
  return undefined;
}
