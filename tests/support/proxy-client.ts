// Talks to a proxy over plain HTTP, as any client could.
import { type IncomingMessage, request } from "node:http";
import type { Socket } from "node:net";
import { text } from "node:stream/consumers";
import { tryParseJson } from "../../shared/json.ts";
import { HEADERS, PATHS } from "../../shared/protocol/wire.ts";

export const ADMIN_TOKEN = "admin".repeat(4);
export const SIGNING_SECRET = "secret".repeat(6);
export const HELLO = { model: "auto", messages: [{ role: "user", content: "hi" }] };

/** A well-formed turn id. */
export const turnId = (name: string | number) => `turn-${name}`.padEnd(16, "_");

interface Call {
  method?: string;
  token?: string;
  turn?: string;
  headers?: Record<string, string>;
  /** A string is sent as it is. */
  body?: unknown;
  signal?: AbortSignal;
  onSocket?: (socket: Socket) => void;
}

export const eventsOf = (stream: string) =>
  Array.from(stream.matchAll(/^data: (.*)$/gm), ([, data]) => tryParseJson(data) ?? data);

/** How many replies had each error code, or `ok`. */
export function outcomes(replies) {
  const counts: Record<string, number> = {};
  for (const { code = "ok" } of replies) counts[code] = (counts[code] ?? 0) + 1;
  return counts;
}

export const times = <T>(count: number, job: (index: number) => Promise<T>) =>
  Promise.all(Array.from({ length: count }, (_, index) => job(index)));

/** Holds an upstream's answer back until it is opened. */
export function gate() {
  let open = () => {};
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { opened, open };
}

export const NEVER = new Promise<never>(() => {});

export function proxyClient(url: string) {
  /** Resolves at the reply's headers. */
  function open(path: string, { method, token, turn, headers, body, signal, onSocket }: Call = {}) {
    const options = {
      method: method ?? (body === undefined ? "GET" : "POST"),
      headers: {
        ...(token && { authorization: `Bearer ${token}` }),
        ...(turn && { [HEADERS.turn]: turn }),
        ...headers,
      },
      agent: false,
      signal,
    };
    return new Promise<IncomingMessage>((resolve, reject) =>
      request(url + path, options, resolve)
        .on("error", reject)
        .on("socket", (socket) => onSocket?.(socket))
        .end(typeof body === "string" ? body : JSON.stringify(body)),
    );
  }

  async function call(path: string, options?: Call) {
    const response = await open(path, options);
    const raw = await text(response);
    // biome-ignore lint/suspicious/noExplicitAny: tests reach into whatever was sent
    const body: any = tryParseJson(raw);
    return {
      status: response.statusCode,
      headers: response.headers,
      text: raw,
      body,
      code: body?.error?.code,
    };
  }

  /** An install's own calls. */
  const as = (token: string, shared: Call = {}) => ({
    token,
    chat: (body = {}, more: Call = {}) =>
      call(PATHS.chat, { ...shared, token, body: { ...HELLO, ...body }, ...more }),
    stream: (more: Call = {}) =>
      open(PATHS.chat, { ...shared, token, body: { ...HELLO, stream: true }, ...more }),
    draw: (body = {}, more: Call = {}) =>
      call(PATHS.images, { ...shared, token, body: { prompt: "a cat", ...body }, ...more }),
    quota: async () => (await call(PATHS.quota, { token })).body,
  });

  return {
    url,
    /** Points the CLI at this proxy. */
    env: { POLYCODE_PROXY_URL: url },
    call,
    as,
    admin: (path: string, options?: Call) => call(path, { token: ADMIN_TOKEN, ...options }),

    /** `shared` goes with the registration and with each of the install's requests. */
    async install(shared: Call = {}) {
      const { status, body, text } = await call(PATHS.installs, { body: {}, ...shared });
      if (status !== 201) throw new Error(`Registration failed: ${text}`);
      return { id: body.install_id as string, ...as(body.token, shared) };
    },
  };
}
