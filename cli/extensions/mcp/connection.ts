import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import {
  type CallToolResult,
  CallToolResultSchema,
  ErrorCode,
  ListToolsResultSchema,
  McpError,
  type Tool as RemoteTool,
} from "@modelcontextprotocol/sdk/types.js";
import { version } from "../../../package.json";
import { messageOf } from "../../../shared/errors.ts";
import type { JsonObject } from "../../../shared/json.ts";
import { redact } from "../../../shared/secrets.ts";
import { oneLine } from "../../../shared/terminal-text.ts";
import { MAX_TIMER_MS } from "../../../shared/timers.ts";
import type { Config } from "../../config/config.ts";
import { ProcessTransport } from "./process-transport.ts";
import type { ServerSettings } from "./servers.ts";
import { openTransport } from "./transport.ts";

const START_TIMEOUT_MS = 10_000;
const CALL_TIMEOUT_MS = 60_000;
const MAX_TOOLS = 2000;

/** One server. Nothing waits on it for ever, and after it fails, the next call starts it again. */
export class Connection {
  #client?: Promise<Client>;
  #transport?: Transport;

  constructor(
    readonly name: string,
    private readonly settings: ServerSettings,
    private readonly config: Config,
  ) {}

  listTools(): Promise<RemoteTool[]> {
    return this.#use(START_TIMEOUT_MS, undefined, async (client, timeout) => {
      const tools: RemoteTool[] = [];
      if (!client.getServerCapabilities()?.tools) return tools;
      let cursor: string | undefined;
      do {
        // `client.listTools` would also compile every output schema, which takes longer than all the rest.
        const page = await client.request(
          { method: "tools/list", params: { cursor } },
          ListToolsResultSchema,
          {
            timeout,
          },
        );
        if (tools.length + page.tools.length > MAX_TOOLS)
          throw new Error(`it has more than ${MAX_TOOLS} tools`);
        tools.push(...page.tools);
        cursor = page.tools.length > 0 ? page.nextCursor : undefined;
      } while (cursor);
      return tools.filter(({ execution }) => execution?.taskSupport !== "required");
    });
  }

  callTool(name: string, input: JsonObject, signal: AbortSignal): Promise<CallToolResult> {
    return this.#use(CALL_TIMEOUT_MS, signal, (client, timeout, stopped) =>
      client.request({ method: "tools/call", params: { name, arguments: input } }, CallToolResultSchema, {
        timeout,
        signal: stopped,
      }),
    );
  }

  async close(): Promise<void> {
    this.#client = undefined;
    await this.#transport?.close();
  }

  /** One deadline covers the handshake and all of `work`. */
  async #use<T>(
    defaultTimeoutMs: number,
    signal: AbortSignal | undefined,
    work: (client: Client, timeout: number, stopped: AbortSignal) => Promise<T>,
  ): Promise<T> {
    signal?.throwIfAborted();
    const timeout = Math.min(this.settings.timeoutMs ?? defaultTimeoutMs, MAX_TIMER_MS);
    const stop = new AbortController();
    const abort = () => stop.abort();
    const timer = setTimeout(abort, timeout);
    signal?.addEventListener("abort", abort);
    const stopped = new Promise<never>((_resolve, reject) => stop.signal.addEventListener("abort", reject));
    try {
      this.#client ??= this.#connect(timeout);
      return await Promise.race([this.#client.then((client) => work(client, timeout, stop.signal)), stopped]);
    } catch (error) {
      signal?.throwIfAborted();
      const reason = stop.signal.aborted
        ? `it did not answer within ${timeout / 1000} s (its "timeoutMs" sets that)`
        : reasonOf(error);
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

  async #connect(timeout: number): Promise<Client> {
    const transport = await openTransport(this.settings, this.config);
    this.#transport = transport;
    const client = new Client({ name: "polycode", version });
    client.onclose = () => {
      if (this.#transport === transport) this.#client = undefined;
    };
    await client.connect(transport, { timeout });
    return client;
  }

  #explain(reason: string): string {
    const local = this.#transport instanceof ProcessTransport ? this.#transport : undefined;
    const lines = local?.ending ? local.stderr.trim().split("\n") : [];
    const said = lines.find((line) => /^\s*\w*(error|exception)\b/i.test(line)) ?? lines.at(-1);
    return oneLine(redact([local?.ending ?? reason, said].filter(Boolean).join(": ")), 400);
  }
}

/** The SDK keeps an HTTP status in `code` and leaves it out of the message. */
function reasonOf(error: unknown): string {
  const status = error instanceof Error && "code" in error ? Number(error.code) : 0;
  if (status === 401 || status === 403) return `it answered ${status}; put its token in "headers"`;
  return status >= 300 ? `it answered ${status}: ${messageOf(error)}` : messageOf(error);
}
