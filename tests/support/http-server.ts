import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { expect, onTestFinished } from "vitest";
import { tryParseJson } from "../../shared/json.ts";

export interface SeenRequest {
  method: string;
  path: string;
  headers: IncomingHttpHeaders;
  // biome-ignore lint/suspicious/noExplicitAny: tests reach into whatever was sent
  body: any;
  /** Resolves when the exchange is over: to true if it was cut before the answer was complete. */
  closed: Promise<boolean>;
}

/** A loopback server for the length of one test. If `handle` throws, the answer is 500 and the test fails. */
export async function httpServer(handle: (request: SeenRequest, response: ServerResponse) => unknown) {
  const requests: SeenRequest[] = [];
  const faults: string[] = [];
  const server = createServer(async (incoming, response) => {
    const closed = new Promise<boolean>((resolve) =>
      response.on("close", () => resolve(!response.writableFinished)),
    );
    const raw = await text(incoming).catch(() => undefined);
    if (raw === undefined) return;
    const { method = "", url: path = "", headers } = incoming;
    const request = { method, path, headers, body: tryParseJson(raw) ?? raw, closed };
    requests.push(request);
    try {
      await handle(request, response);
    } catch (error) {
      faults.push(String(error));
      if (response.headersSent) response.destroy();
      else sendJson(response, 500, { error: { message: String(error) } });
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => {
    server.close();
    server.closeAllConnections();
  };
  onTestFinished(() => {
    close();
    expect(faults).toEqual([]);
  });
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, requests, server, close };
}

export function sendJson(response: ServerResponse, status: number, body: unknown, headers = {}) {
  response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
}
