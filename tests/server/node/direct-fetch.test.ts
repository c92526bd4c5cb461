import { once } from "node:events";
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

test("sends again when a kept connection is closed under it, but not when a new one is", async () => {
  const { url, requests } = await httpServer((_, response) =>
    requests.length === 1 ? response.end() : response.destroy(),
  );
  const fetch = directFetch();
  await textOf(await fetch(url, POST));
  await new Promise(setImmediate);
  await expect(fetch(url, POST)).rejects.toMatchObject({ code: "UND_ERR_SOCKET" });
  expect(requests).toHaveLength(3);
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
