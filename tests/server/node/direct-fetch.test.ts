import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { expect, test } from "vitest";
import { directFetch } from "../../../server/node/direct-fetch.ts";
import { textOf } from "../../../shared/models/http.ts";
import { httpServer } from "../../support/http-server.ts";

const POST = { method: "POST", body: '"é"' };

test("sends a request as it is, and gives the reply whatever its status", async () => {
  const { url, requests } = await httpServer((_, response) =>
    response.writeHead(307, { Location: "/elsewhere" }).end("Moved."),
  );
  const response = await directFetch()(`${url}/v1/chat?version=2`, { ...POST, headers: { "x-key": "k" } });
  expect(response).toMatchObject({ ok: false, status: 307 });
  expect([response.headers.get("location"), await textOf(response)]).toEqual(["/elsewhere", "Moved."]);
  expect([...response.headers]).toContainEqual(["location", "/elsewhere"]);
  expect(requests).toMatchObject([
    { path: "/v1/chat?version=2", body: "é", headers: { "x-key": "k", "user-agent": "polycode" } },
  ]);
});

test("keeps its connection, which a late abort of an earlier request leaves alone", async () => {
  const [fetch, earlier, sockets] = [directFetch(), new AbortController(), new Set()];
  const { url, requests } = await httpServer((_, response) => {
    sockets.add(response.socket);
    if (requests.length === 2) earlier.abort();
    response.end("Hello.");
  });
  await textOf(await fetch(url, { ...POST, signal: earlier.signal }));
  await new Promise(setImmediate);
  expect([await textOf(await fetch(url, POST)), requests.length, sockets.size]).toEqual(["Hello.", 2, 1]);
});

test("sends once more when a kept connection is closed under it, however many are kept", async () => {
  const { url, requests } = await httpServer((_, response) =>
    requests.length <= 3 ? response.end() : response.destroy(),
  );
  const fetch = directFetch();
  await Promise.all([1, 2, 3].map(async () => textOf(await fetch(url, POST))));
  await new Promise(setImmediate);
  await expect(fetch(url, POST)).rejects.toMatchObject({ code: "UND_ERR_SOCKET" });
  expect(requests).toHaveLength(3 + 2);
});

test("hangs up when it is aborted before the reply, and does not take that for a stale connection", async () => {
  const { url, server, requests } = await httpServer(({ body }, response) => body === "é" && response.end());
  const [fetch, controller] = [directFetch(), new AbortController()];
  await textOf(await fetch(url, POST));
  await new Promise(setImmediate);
  const pending = fetch(url, { method: "POST", body: '"wait"', signal: controller.signal });
  const [, response] = await once(server, "request");
  controller.abort(new Error("Enough."));
  await Promise.all([expect(pending).rejects.toThrow("Enough."), once(response, "close")]);
  await textOf(await fetch(url, POST));
  expect(requests.filter(({ body }) => body === "é")).toHaveLength(2);
});

test("hangs up when the body is left unfinished", async () => {
  const { url, requests } = await httpServer((_, response) => response.write("Half"));
  expect(await textOf(await directFetch()(url, POST), 1)).toBe("Half");
  expect(await requests[0].closed).toBe(true);
});

test("reads a body that outgrows every buffer", async () => {
  const long = "é".repeat(2e6);
  const { url } = await httpServer((_, response) => response.end(long));
  expect((await textOf(await directFetch()(url, POST), Infinity)) === long).toBe(true);
});

test("takes no broken body for a whole one", async () => {
  const { url } = await httpServer((_, response) => response.write("Half", () => response.destroy()));
  await expect(textOf(await directFetch()(url, POST))).rejects.toThrow("other side closed");
});

test("signs in as the address says, unless the request has a key", async () => {
  const { url, requests } = await httpServer((_, response) => response.end());
  const [fetch, address] = [directFetch(), url.replace("//", "//me:p%40ss@")];
  await textOf(await fetch(address, POST));
  await textOf(await fetch(address, { ...POST, headers: { authorization: "Bearer k" } }));
  expect(requests.map(({ headers }) => headers.authorization)).toEqual([
    `Basic ${btoa("me:p@ss")}`,
    "Bearer k",
  ]);
});

test("waits past early hints for the reply", async () => {
  const { url } = await httpServer((_, response) =>
    response.writeEarlyHints({ link: "</a.css>; rel=preload" }, () => response.end("Hello.")),
  );
  const response = await directFetch()(url, POST);
  expect([response.status, await textOf(response)]).toEqual([200, "Hello."]);
});

test("never sends a request that was aborted while it was connecting", async () => {
  const { url, requests } = await httpServer((_, response) => response.end("Hello."));
  const [fetch, controller] = [directFetch(), new AbortController()];
  const pending = fetch(url, { method: "POST", body: '"dropped"', signal: controller.signal });
  controller.abort(new Error("Enough."));
  await expect(pending).rejects.toThrow("Enough.");
  expect([await textOf(await fetch(url, POST)), requests]).toMatchObject(["Hello.", [{ body: "é" }]]);
});

test("holds the upstream back while nothing is read", async () => {
  const megabyte = Buffer.alloc(1e6);
  let sent = 0;
  const { url } = await httpServer((_, response) => {
    const more = () => (sent++ < 100 ? response.write(megabyte, more) : response.end());
    more();
  });
  const response = await directFetch()(url, POST);
  await sleep(500);
  expect(sent).toBeLessThan(50);
  expect(await textOf(response, Infinity)).toHaveLength(100e6);
});

test("gives each request its own reply, however replies are framed, read or dropped", async () => {
  const { url } = await httpServer(({ body: { letter, length, framing } }, response) => {
    const content = letter.repeat(length);
    if (framing === "until closed") return response.socket?.end(`HTTP/1.1 200 OK\r\n\r\n${content}`);
    if (framing === "chunks") response.flushHeaders();
    response.end(content);
  });
  const fetch = directFetch();
  const requests = fc.record({
    letter: fc.constantFrom(..."abcdefgh"),
    length: fc.constantFrom(0, 1, 16_000, 16_001, 70_000, 300_000),
    framing: fc.constantFrom("length", "chunks", "until closed"),
    reading: fc.constantFrom("at once", "late", "a little", "aborted"),
  });

  async function exchange({ reading, ...asked }) {
    const controller = new AbortController();
    const response = await fetch(url, {
      method: "POST",
      body: JSON.stringify(asked),
      signal: controller.signal,
    });
    if (reading === "aborted") return controller.abort();
    if (reading === "late") await sleep(5);
    const text = await textOf(response, reading === "a little" ? 1 : Infinity);
    expect(text === asked.letter.repeat(reading === "a little" ? text.length : asked.length)).toBe(true);
  }

  const property = fc.asyncProperty(
    fc.array(requests),
    async (all) => void (await Promise.all(all.map(exchange))),
  );
  await fc.assert(property, { seed: 22 });
});
