import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import type { RequestOptions } from "@modelcontextprotocol/sdk/shared/protocol.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import { ErrorCode, McpError, PaginatedResultSchema } from "@modelcontextprotocol/sdk/types.js";
import { version } from "../../../package.json";
import { messageOf } from "../../../shared/errors.ts";
import { valueAt } from "../../../shared/json.ts";
import { redact } from "../../../shared/secrets.ts";
import { oneLine } from "../../../shared/terminal-text.ts";
import { MAX_TIMER_MS } from "../../../shared/timers.ts";
import type { Config } from "../../config/config.ts";
import { KnownSecrets } from "../../safety/known-secrets.ts";
import { ProcessTransport, type Program } from "./process-transport.ts";
import { LoginNeeded } from "./saved-logins.ts";
import type { ListedServer } from "./servers.ts";
import { addressOf, openTransport, type Remote } from "./transport.ts";

const START_TIMEOUT_MS = 10_000;
const CALL_TIMEOUT_MS = 60_000;
const MAX_LISTED = 2000;
/** How a server that knows only the older SSE transport answers the first POST. */
const NOT_STREAMABLE = [400, 404, 405];

type Work<T> = (client: Client, options: RequestOptions) => Promise<T>;

/** One server. Nothing waits on it for ever, and after it fails, the next call starts it again. */
export class Connection {
  readonly name: string;
  #client?: Promise<Client>;
  #transport?: Transport;

  constructor(
    private readonly server: ListedServer,
    private readonly config: Config,
  ) {
    this.name = server.name;
  }

  /** The entries unchecked, so that an odd one does not hide the others. Of resources, only the first page. */
  list(kind: "tools" | "prompts" | "resources"): Promise<unknown[]> {
    return this.#use(START_TIMEOUT_MS, undefined, async (client, options) => {
      const entries: unknown[] = [];
      if (!client.getServerCapabilities()?.[kind]) return entries;
      let cursor: string | undefined;
      do {
        const request = { method: `${kind}/list`, params: { cursor } } as const;
        const page = await client.request(request, PaginatedResultSchema, options).catch((error) => {
          // Some servers announce a kind only for its templates, or by their library's default.
          if (kind === "tools" || error.code !== ErrorCode.MethodNotFound) throw error;
          return PaginatedResultSchema.parse({});
        });
        const found = [page[kind] ?? []].flat();
        if (kind === "resources") return found.slice(0, MAX_LISTED);
        if (entries.length + found.length > MAX_LISTED)
          throw new Error(`it has more than ${MAX_LISTED} ${kind}`);
        entries.push(...found);
        cursor = found.length > 0 ? page.nextCursor : undefined;
      } while (cursor);
      return entries;
    });
  }

  call<T>(work: Work<T>, signal?: AbortSignal): Promise<T> {
    return this.#use(CALL_TIMEOUT_MS, signal, work);
  }

  async close(): Promise<void> {
    this.#client = undefined;
    await this.#transport?.close();
  }

  /** One deadline covers the handshake and all of `work`. */
  async #use<T>(defaultTimeoutMs: number, signal: AbortSignal | undefined, work: Work<T>): Promise<T> {
    signal?.throwIfAborted();
    const chosen = Number(valueAt(this.server.written, "timeoutMs"));
    const timeout = Math.min(chosen > 0 ? chosen : defaultTimeoutMs, MAX_TIMER_MS);
    const stop = new AbortController();
    const abort = () => stop.abort();
    const timer = setTimeout(abort, timeout);
    signal?.addEventListener("abort", abort);
    const stopped = new Promise<never>((_resolve, reject) => stop.signal.addEventListener("abort", reject));
    try {
      return await Promise.race([this.#inSession(work, { timeout, signal: stop.signal }), stopped]);
    } catch (error) {
      signal?.throwIfAborted();
      const reason = stop.signal.aborted
        ? `it did not answer within ${timeout / 1000} s (its "timeoutMs" sets that)`
        : this.#reasonOf(error);
      const failure = new Error(`The MCP server ${oneLine(this.name)} failed: ${this.#explain(reason)}`);
      // An answer that refuses a call, or one slow call, leaves the server fit for the next.
      const answered = error instanceof McpError && error.code !== ErrorCode.ConnectionClosed;
      if (!answered && !stop.signal.aborted) await this.close();
      throw failure;
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", abort);
    }
  }

  /** A server that has forgotten the session did nothing with the request, so it is safe to send once more. */
  async #inSession<T>(work: Work<T>, options: RequestOptions, mayRenew = true): Promise<T> {
    this.#client ??= this.#connect(addressOf(this.server, this.config), options.timeout);
    const opening = this.#client;
    const client = await opening;
    const hasSession = client.transport?.sessionId !== undefined;
    try {
      return await work(client, options);
    } catch (error) {
      const status = statusOf(error);
      const expired = hasSession && (status === 404 || (status === 400 && /session/i.test(messageOf(error))));
      if (!expired || !mayRenew) throw error;
      if (this.#client === opening) await this.close();
      return this.#inSession(work, options, false);
    }
  }

  async #connect(address: Program | Remote, timeout: number | undefined): Promise<Client> {
    const transport = await openTransport(address, this.config.configHome);
    this.#transport = transport;
    const client = new Client({ name: "polycode", version });
    try {
      await client.connect(transport, { timeout });
    } catch (error) {
      if (!("url" in address) || address.protocol || !NOT_STREAMABLE.includes(statusOf(error))) throw error;
      return this.#connect({ ...address, protocol: "sse" }, timeout).catch((second) => {
        throw statusOf(second) === 401 ? second : error;
      });
    }
    client.onclose = () => {
      if (this.#transport === transport) this.#client = undefined;
    };
    // An SSE session ends with its stream, which the SDK would open again with no handshake.
    client.onerror = (error) => void (error.message.startsWith("SSE error") && transport.close());
    return client;
  }

  #reasonOf(error: unknown): string {
    const status = statusOf(error);
    const login = `run \`polycode mcp login ${oneLine(this.name)}\``;
    const isOAuthRefusal = error instanceof Error && "errorCode" in error;
    if (error instanceof LoginNeeded || isOAuthRefusal) return `its login has expired; ${login}`;
    if (status === 401 || status === 403)
      return `it answered ${status}; ${login}, or put its token in "headers"`;
    return status >= 300 ? `it answered ${status}: ${messageOf(error)}` : messageOf(error);
  }

  #explain(reason: string): string {
    const local = this.#transport instanceof ProcessTransport ? this.#transport : undefined;
    const lines = local?.ending ? local.stderr.trim().split("\n") : [];
    const said = lines.find((line) => /^\s*\w*(error|exception)\b/i.test(line)) ?? lines.at(-1);
    // A server may repeat the token that it was given.
    const secrets = new KnownSecrets(this.config);
    secrets.learnOwn(this.config);
    return oneLine(redact([local?.ending ?? reason, said].filter(Boolean).join(": "), secrets), 400);
  }
}

/** The SDK keeps an HTTP status in `code` and leaves it out of the message. */
function statusOf(error: unknown): number {
  return error instanceof Error && "code" in error && !(error instanceof McpError) ? Number(error.code) : 0;
}
