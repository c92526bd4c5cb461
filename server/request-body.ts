import { en } from "zod/locales";
import type * as z from "zod/mini";
import { tryParseJson } from "../shared/json.ts";
import { oneLine } from "../shared/terminal-text.ts";
import { ClientLeft, ProxyError } from "./errors.ts";
import { type Connection, joinBytes } from "./platform.ts";
import { SECOND } from "./time.ts";

/** Above any tool schema in real use, and far below what would overflow the stack of JSON.stringify. */
const MAX_DEPTH = 64;
const MAX_VALUES = 100_000;
/** How many of the largest bodies one sender may have in memory at once. */
const UPLOADS_PER_SENDER = 4;

const english = { error: en().localeError };

const QUOTE = 0x22;
const COMMA = 0x2c;
const BACKSLASH = 0x5c;
const [OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] = [0x5b, 0x5d, 0x7b, 0x7d];

/** Where the string that `at` is in ends, or else where the next chunk's reading begins, past this one's end. */
function endOfString(chunk: Uint8Array, at: number): number {
  let end = at;
  for (; end < chunk.length && chunk[end] !== QUOTE; end++) if (chunk[end] === BACKSLASH) end++;
  return end;
}

const tooLarge = (maxBytes: number) =>
  new ProxyError("body_too_large", `The body is over ${maxBytes} bytes.`);

/** Follows a body's bytes as they arrive, so that one too long, deep or full is never held, let alone parsed. */
class Shape {
  private bytes = 0;
  private depth = 0;
  private values = 0;
  private inString = false;
  /** Where the next chunk's reading begins: 1 if its first byte is escaped. */
  private skip = 0;

  constructor(private readonly maxBytes: number) {}

  check(chunk: Uint8Array): void {
    this.bytes += chunk.length;
    if (this.bytes > this.maxBytes) throw tooLarge(this.maxBytes);
    let at = this.skip;
    for (; at < chunk.length; at++) {
      if (this.inString) at = endOfString(chunk, at);
      if (at >= chunk.length) break;
      const byte = chunk[at];
      if (byte === QUOTE) this.inString = !this.inString;
      else if (byte === CLOSE_LIST || byte === CLOSE_OBJECT) this.depth--;
      else if (byte === COMMA || byte === OPEN_LIST || byte === OPEN_OBJECT) {
        if (byte !== COMMA) this.depth++;
        if (++this.values > MAX_VALUES || this.depth > MAX_DEPTH) {
          throw new ProxyError(
            "body_too_large",
            `The body has over ${MAX_VALUES} values or ${MAX_DEPTH} levels.`,
          );
        }
      }
    }
    this.skip = at - chunk.length;
  }
}

export function validated<T>(schema: z.ZodMiniType<T>, value: unknown): T {
  const result = schema.safeParse(value, english);
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  throw new ProxyError(
    "invalid_request",
    oneLine(`${issue?.path.join(".") || "body"}: ${issue?.message}`, 300),
  );
}

interface Upload {
  connection: Connection;
  /** An install's id or an address's hash. */
  sender: string;
  maxBytes: number;
  contentLength: string | undefined;
}

/** Reads JSON bodies within limits on size, time and memory. An empty body reads as `{}`. */
export function bodyReader(timeoutMs: number) {
  const held = new Map<string, number>();
  const decoder = new TextDecoder();

  function hold(sender: string, bytes: number): number {
    const total = (held.get(sender) ?? 0) + bytes;
    if (total > 0) held.set(sender, total);
    else held.delete(sender);
    return total;
  }

  async function collect(body: AsyncIterable<Uint8Array>, { sender, maxBytes }: Upload): Promise<Uint8Array> {
    const chunks: Uint8Array[] = [];
    const shape = new Shape(maxBytes);
    let size = 0;
    try {
      for await (const chunk of body) {
        size += chunk.length;
        const senderHolds = hold(sender, chunk.length);
        shape.check(chunk);
        if (senderHolds > Math.max(UPLOADS_PER_SENDER * maxBytes, 1e6)) {
          throw new ProxyError("stream_limit", "Too many uploads at once. Wait for one to finish.", {
            scope: "minute",
            retryAfterMs: SECOND,
          });
        }
        chunks.push(chunk);
      }
    } catch (error) {
      throw error instanceof ProxyError ? error : new ClientLeft();
    } finally {
      hold(sender, -size);
    }
    return joinBytes(chunks);
  }

  const inTime = (collecting: Promise<Uint8Array>) =>
    new Promise<Uint8Array>((resolve, reject) => {
      const timer = setTimeout(
        () =>
          reject(new ProxyError("request_timeout", `The body took over ${timeoutMs / SECOND} s to arrive.`)),
        timeoutMs,
      );
      collecting.then(resolve, reject).finally(() => clearTimeout(timer));
    });

  return async <T>(upload: Upload, schema: z.ZodMiniType<T>): Promise<{ body: T; bytes: number }> => {
    const { connection, maxBytes, contentLength } = upload;
    if (Number(contentLength) > maxBytes) throw tooLarge(maxBytes);
    let bytes = connection.body();
    if (bytes instanceof Uint8Array) new Shape(maxBytes).check(bytes);
    else bytes = await inTime(collect(bytes, upload));
    const json = bytes.length === 0 ? {} : tryParseJson(decoder.decode(bytes));
    if (json === undefined) throw new ProxyError("invalid_request", "The body is not JSON.");
    return { body: validated(schema, json), bytes: bytes.length };
  };
}
