// Passes an upstream's reply on as it came. Only the rare event that may hold usage or an error is parsed.

import { isJsonObject, tryParseJson } from "../../shared/json.ts";
import type { Chunk } from "../../shared/models/chat-reply.ts";
import { classifyFailure, numberOf } from "../../shared/models/failures.ts";
import { type HttpResponse, textOf } from "../../shared/models/http.ts";
import type { Usage } from "../../shared/models/model.ts";
import { translate, upstreamError } from "./failures.ts";

const MAX_EVENT_CHARS = 4_000_000;
export const MAX_REPLY_BYTES = 32_000_000;

// Inside a JSON string these quotes would be escaped, so a model's own words cannot match.
const NOTABLE = /"usage"\s*:\s*\{|"error"\s*:\s*["{]|^error:/m;
const FINISHED = /"finish_reason"\s*:\s*"[^"]|^data: ?\[DONE\]/m;
const GENERATED = /"(?:content|reasoning|reasoning_content|arguments)"\s*:\s*"[^"]/;

/** Follows one reply from its first byte to its last. Its methods throw a `ProxyError` if the reply fails. */
export class ReplyReader {
  usage: Usage | undefined;
  /** Whether any of the model's work has been passed on. */
  answered = false;
  private events = 0;
  finished = false;
  private unsent = "";
  private readonly decoder = new TextDecoder();

  constructor(private readonly key: string | undefined) {}

  /** Servers send about one token an event. */
  get likelyOutputTokens(): number {
    return this.events;
  }

  async whole(response: HttpResponse): Promise<string> {
    const text = await textOf(response, MAX_REPLY_BYTES);
    if (!this.inspect(text)?.choices) throw upstreamError("sent something that is not a completion");
    this.answered = true;
    return text;
  }

  /** Yields whole events only, so that an error can always be added as an event of its own. */
  *read(chunk: Uint8Array): Generator<string> {
    if (this.unsent.length > MAX_EVENT_CHARS) throw upstreamError("sent an event that never ends");
    const text = (this.unsent + this.decoder.decode(chunk, { stream: true })).replaceAll("\r\n", "\n");
    const cut = text.lastIndexOf("\n\n");
    this.unsent = cut < 0 ? text : text.slice(cut + 2);
    if (cut < 0) return;

    const events = text.slice(0, cut).split("\n\n");
    for (const [index, event] of events.entries()) {
      try {
        this.follow(event);
      } catch (error) {
        if (index > 0) yield `${events.slice(0, index).join("\n\n")}\n\n`;
        throw error;
      }
    }
    yield text.slice(0, cut + 2);
  }

  /** Yields a last event that lacks its blank line. */
  *end(): Generator<string> {
    const last = this.unsent.trim();
    if (last && (last.endsWith("[DONE]") || isJsonObject(tryParseJson(dataOf(last))))) {
      this.follow(last);
      yield `${last}\n\n`;
    }
    if (!this.finished) throw upstreamError("broke off its reply", "no finish reason");
  }

  private follow(event: string): void {
    if (NOTABLE.test(event)) {
      if (/^error:/m.test(event)) this.fail(dataOf(event));
      this.inspect(dataOf(event));
    }
    this.events++;
    this.finished ||= FINISHED.test(event);
    this.answered ||= this.finished || GENERATED.test(event);
  }

  private inspect(json: string): Chunk | undefined {
    const parsed = tryParseJson(json);
    if (!isJsonObject(parsed)) return undefined;
    const chunk: Chunk = parsed;
    const error = parsed.error ?? chunk.x_groq?.error;
    if (error) this.fail(error);
    this.usage = usageIn(chunk) ?? this.usage;
    return chunk;
  }

  private fail(body: unknown): never {
    throw translate(classifyFailure({ body }), this.key);
  }
}

/** Only a full count is used, since budgets rest on it; and in whole numbers, as the ledgers keep them. */
function usageIn({ usage, x_groq }: Chunk): Usage | undefined {
  const counts = usage ?? x_groq?.usage;
  const [input, output] = [numberOf(counts?.prompt_tokens), numberOf(counts?.completion_tokens)];
  if (input === undefined || output === undefined) return undefined;
  const cached = numberOf(counts?.prompt_tokens_details?.cached_tokens);
  return { input: Math.ceil(input), output: Math.ceil(output), cached };
}

/** Older llama.cpp servers put an error in a field named `error`. */
function dataOf(event: string): string {
  return Array.from(event.matchAll(/^(?:data|error): ?(.*)$/gm), ([, line]) => line).join("\n");
}
