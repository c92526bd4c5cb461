// Passes an upstream's bytes on as they came. Only the rare event that may hold usage or an error is parsed.

import { isJsonObject, tryParseJson } from "../../shared/json.ts";
import type { Chunk } from "../../shared/models/chat-reply.ts";
import { classifyFailure, numberOf } from "../../shared/models/failures.ts";
import { type HttpResponse, textOf } from "../../shared/models/http.ts";
import type { Usage } from "../../shared/models/model.ts";
import { joinBytes } from "../platform.ts";
import { translate, upstreamError } from "./failures.ts";

const MAX_EVENT_BYTES = 4_000_000;
export const MAX_REPLY_BYTES = 32_000_000;
const [LF, CR] = [10, 13];

// Inside a JSON string these quotes would be escaped, so a model's own words cannot match.
const NOTABLE = /"(?:usage"\s*:\s*\{|error"\s*:\s*["{]|finish_reason"\s*:\s*"[^"])|^error:|^data: ?\[DONE\]/m;
const FINISHED = /"finish_reason"\s*:\s*"[^"]|^data: ?\[DONE\]/m;
const GENERATED = /"(?:content|reasoning|reasoning_content|name|arguments)"\s*:\s*"[^"]/;
const CALLS_TOOL = /"tool_calls"\s*:\s*\[\s*\{/;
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

/** Follows one reply from its first byte to its last. Its methods throw a `ProxyError` if the reply fails. */
export class ReplyReader {
  usage: Usage | undefined;
  /** When the first of the model's work was passed on. */
  answeredAt: number | undefined;
  callsTool = false;
  finished = false;
  /** Servers send about one token an event. */
  events = 0;
  private unsent: Uint8Array[] = [];
  private unsentBytes = 0;

  constructor(private readonly key: string | undefined) {}

  async whole(response: HttpResponse): Promise<string> {
    const text = await textOf(response, MAX_REPLY_BYTES);
    if (!this.inspect(text)?.choices) throw upstreamError("sent something that is not a completion");
    this.answeredAt = Date.now();
    this.callsTool = CALLS_TOOL.test(text);
    return text;
  }

  /** Yields whole events only, so that an error can always be added as an event of its own. */
  *read(chunk: Uint8Array): Generator<Uint8Array> {
    this.unsent.push(chunk);
    this.unsentBytes += chunk.length;
    if (this.unsentBytes > MAX_EVENT_BYTES + chunk.length)
      throw upstreamError("sent an event that never ends");
    if (!chunk.includes(LF)) return;
    const bytes = joinBytes(this.unsent);
    const length = wholeLength(bytes);
    this.unsentBytes = bytes.length - length;
    this.unsent = this.unsentBytes > 0 ? [bytes.subarray(length)] : [];
    if (length > 0) yield* this.follow(this.unsentBytes > 0 ? bytes.subarray(0, length) : bytes);
  }

  /** Yields a last event that lacks its blank line. */
  *end(): Generator<Uint8Array> {
    const last = this.unsentBytes > 0 ? decoder.decode(joinBytes(this.unsent)).trim() : "";
    if (last && (last.endsWith("[DONE]") || isJsonObject(tryParseJson(dataOf(last))))) {
      yield* this.follow(encoder.encode(`${last}\n\n`));
    }
    if (!this.finished) throw upstreamError("broke off its reply", "no finish reason");
  }

  private *follow(bytes: Uint8Array): Generator<Uint8Array> {
    const text = decoder.decode(bytes);
    const notable = text.search(NOTABLE);
    // Where the first event that needs a closer look begins.
    let at = notable < 0 ? text.length : text.lastIndexOf("\n", notable) + 1;
    try {
      for (const event of notable < 0 ? [] : text.slice(at).split(AFTER_EVENT)) {
        if (/^error:/m.test(event)) this.fail(dataOf(event));
        this.inspect(dataOf(event));
        this.finished ||= FINISHED.test(event);
        at += event.length;
      }
    } catch (error) {
      const good = text.slice(0, at);
      this.count(good);
      const sent = encoder.encode(good);
      if (at > 0) yield sent.subarray(0, wholeLength(sent));
      throw error;
    }
    this.count(text);
    yield bytes;
  }

  private count(text: string): void {
    for (let at = text.indexOf("data:"); at >= 0; at = text.indexOf("\ndata:", at + 1)) this.events++;
    if (this.answeredAt === undefined && (this.finished || GENERATED.test(text)))
      this.answeredAt = Date.now();
    this.callsTool ||= CALLS_TOOL.test(text);
  }

  private inspect(json: string): Chunk | undefined {
    const parsed = json.startsWith("[") ? undefined : tryParseJson(json);
    if (!isJsonObject(parsed)) return undefined;
    const chunk: Chunk = parsed;
    const error = parsed.error ?? chunk.x_groq?.error;
    if (error) this.fail(error);
    this.usage = usageIn(chunk) ?? this.usage;
    return chunk;
  }

  private fail(body: unknown): never {
    // Within a stream, the status is a field of the error.
    const status = isJsonObject(body) ? numberOf(body.status_code ?? body.code) : undefined;
    throw translate(classifyFailure({ body }), status, this.key);
  }
}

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
