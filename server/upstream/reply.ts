// Passes an upstream's bytes on as they came. Only the rare event that may hold usage or an error is parsed.

import { isJsonObject, tryParseObject } from "../../shared/json.ts";
import type { Chunk } from "../../shared/models/chat-reply.ts";
import { classifyFailure, numberOf } from "../../shared/models/failures.ts";
import { type HttpResponse, textOf } from "../../shared/models/http.ts";
import type { Usage } from "../../shared/models/model.ts";
import type { ProxyError } from "../errors.ts";
import { joinBytes, type ReplyStream } from "../platform.ts";
import { translate, upstreamError } from "./failures.ts";

const MAX_EVENT_BYTES = 4_000_000;
export const MAX_REPLY_BYTES = 32_000_000;
const [LF, CR] = [10, 13];

// Inside a JSON string these quotes would be escaped, so a model's own words cannot match. Each is
// searched for by itself, since V8 skips through a text only for a pattern with one beginning.
const FINISHED = /"finish_reason"\s*:\s*"[^"]/;
const DONE = /^data: ?\[DONE\]/m;
const COUNTED = '"completion_tokens":';
const GENERATED = /"(?:content|reasoning|reasoning_content|name|arguments)"\s*:\s*"[^"]/;
const CALLS_TOOL = /"tool_calls"\s*:\s*\[\s*\{/;
/** Only a sign, which a model's words can give too. */
const MAY_FAIL = /error(?:"\s*:\s*["{]|:)/;
const AFTER_EVENT = /(?<=\n\r?\n)/;

const decoder = new TextDecoder();
const encoder = new TextEncoder();

export const eventOf = (data: unknown): Uint8Array => encoder.encode(`data: ${JSON.stringify(data)}\n\n`);

/** The length of the whole events that `bytes` begins with. */
function wholeLength(bytes: Uint8Array): number {
  for (let at = bytes.lastIndexOf(LF); at > 0; at = bytes.lastIndexOf(LF, at - 1)) {
    if (bytes[at - 1] === LF || (bytes[at - 1] === CR && bytes[at - 2] === LF)) return at + 1;
  }
  return 0;
}

type Outlet = Pick<ReplyStream, "write">;

/** Follows one reply from its first byte to its last. Its methods throw a `ProxyError` if the reply fails. */
export class ReplyReader {
  /** When the first of the model's work was passed on. */
  answeredAt: number | undefined;
  callsTool = false;
  finished = false;
  /** Servers send about one token an event. */
  events = 0;
  /** The latest JSON that counts tokens. It is parsed only once the client has had the reply. */
  private counted: string | undefined;
  private unsent: Uint8Array[] = [];
  private unsentBytes = 0;

  constructor(private readonly key: string | undefined) {}

  usage(): Usage | undefined {
    return this.counted === undefined ? undefined : usageIn(tryParseObject(this.counted) ?? {});
  }

  async whole(response: HttpResponse): Promise<string> {
    const text = await textOf(response, MAX_REPLY_BYTES);
    const completion: Chunk | undefined = tryParseObject(text);
    const error = errorIn(completion);
    if (error) throw this.failure(error);
    if (!completion?.choices) throw upstreamError("sent something that is not a completion");
    this.counted = text;
    this.answeredAt = Date.now();
    this.callsTool = CALLS_TOOL.test(text);
    return text;
  }

  /** Passes on whole events only, so that an error can always be added as an event of its own. */
  pass(chunk: Uint8Array, outlet: Outlet): Promise<void> | undefined {
    this.unsent.push(chunk);
    this.unsentBytes += chunk.length;
    if (this.unsentBytes > MAX_EVENT_BYTES + chunk.length)
      throw upstreamError("sent an event that never ends");
    if (!chunk.includes(LF)) return undefined;
    const bytes = joinBytes(this.unsent);
    const length = wholeLength(bytes);
    this.unsentBytes = bytes.length - length;
    this.unsent = this.unsentBytes > 0 ? [bytes.subarray(length)] : [];
    if (length === 0) return undefined;
    return this.follow(this.unsentBytes > 0 ? bytes.subarray(0, length) : bytes, outlet);
  }

  /** Passes on a last event that lacks its blank line. */
  end(outlet: Outlet): void {
    const last = this.unsentBytes > 0 ? decoder.decode(joinBytes(this.unsent)).trim() : "";
    if (last && (last.endsWith("[DONE]") || tryParseObject(dataOf(last)))) {
      this.follow(encoder.encode(`${last}\n\n`), outlet);
    }
    if (!this.finished) throw upstreamError("broke off its reply", "no finish reason");
  }

  private follow(bytes: Uint8Array, outlet: Outlet): Promise<void> | undefined {
    const text = decoder.decode(bytes);
    if (MAY_FAIL.test(text)) this.stopAtError(text, outlet);
    this.note(text);
    return outlet.write(bytes);
  }

  private stopAtError(text: string, outlet: Outlet): void {
    let good = "";
    for (const event of text.split(AFTER_EVENT)) {
      const error = /^error:/m.test(event) ? dataOf(event) : errorIn(tryParseObject(dataOf(event)));
      if (error !== undefined) {
        this.note(good);
        if (good) outlet.write(encoder.encode(good));
        throw this.failure(error);
      }
      good += event;
    }
  }

  private note(text: string): void {
    for (let at = text.indexOf("data:"); at >= 0; at = text.indexOf("\ndata:", at + 1)) this.events++;
    this.finished ||= DONE.test(text) || FINISHED.test(text);
    this.callsTool ||= CALLS_TOOL.test(text);
    if (this.answeredAt === undefined && (this.finished || GENERATED.test(text)))
      this.answeredAt = Date.now();
    const at = text.lastIndexOf(COUNTED);
    if (at >= 0)
      this.counted = text.slice(text.lastIndexOf("\ndata:", at) + 1 + "data:".length, text.indexOf("\n", at));
  }

  private failure(body: unknown): ProxyError {
    // Within a stream, the status is a field of the error.
    const status = isJsonObject(body) ? numberOf(body.status_code ?? body.code) : undefined;
    return translate(classifyFailure({ body }), status, this.key);
  }
}

const errorIn = (chunk: (Chunk & { error?: unknown }) | undefined): unknown =>
  chunk?.error || chunk?.x_groq?.error || undefined;

/** Only a full count is used, since budgets rest on it; and in whole numbers, as the ledgers keep them. */
function usageIn({ usage, x_groq }: Chunk): Usage | undefined {
  const counts = usage ?? x_groq?.usage;
  const [input, output] = [numberOf(counts?.prompt_tokens), numberOf(counts?.completion_tokens)];
  if (input === undefined || output === undefined) return undefined;
  const cached = numberOf(counts?.prompt_tokens_details?.cached_tokens);
  return {
    input: Math.ceil(input),
    output: Math.ceil(output),
    cached: cached && Math.floor(Math.min(cached, input)),
  };
}

/** Older llama.cpp servers put an error in a field named `error`. */
function dataOf(event: string): string {
  const lines = event.split("\n").filter((line) => line.startsWith("data:") || line.startsWith("error:"));
  return lines.map((line) => line.slice(line.indexOf(":") + 1).trim()).join("\n");
}
