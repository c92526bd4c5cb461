// The part of the Fetch API that polycode uses. A browser's `fetch` fits it as it is; the CLI has a lighter one.
import { codeOf } from "../errors.ts";

export interface HttpRequest {
  method?: string;
  headers?: Record<string, string>;
  body?: string;
  signal?: AbortSignal;
  redirect?: "follow" | "manual";
}

export interface HttpResponse {
  ok: boolean;
  status: number;
  /** After redirects. */
  url: string;
  /** Names are lower case. */
  headers: Iterable<[string, string]> & { get(name: string): string | null | undefined };
  /** Read it to its end, leave the loop or abort the request: each frees the connection. */
  body: AsyncIterable<Uint8Array> | null;
}

export type Fetch = (url: string, request?: HttpRequest) => Promise<HttpResponse>;

/** On a kept connection this means that the server never read the request, so it is safe to send again. */
export const wasClosed = (error: unknown): boolean =>
  /^(ECONNRESET|EPIPE|UND_ERR_SOCKET)$/.test(codeOf(error) ?? "");

/** The body as UTF-8 text. Reading stops once `maxBytes` have arrived. */
export async function textOf({ body }: Pick<HttpResponse, "body">, maxBytes = 1 << 20): Promise<string> {
  const decoder = new TextDecoder();
  let text = "";
  let bytes = 0;
  for await (const chunk of body ?? []) {
    text += decoder.decode(chunk, { stream: true });
    bytes += chunk.length;
    if (bytes >= maxBytes) break;
  }
  return text + decoder.decode();
}
