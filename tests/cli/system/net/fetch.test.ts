import { describe, expect, test } from "vitest";
import { asWebFetch, createFetch } from "../../../../cli/system/net/fetch.ts";
import { forwardProxyFor } from "../../../../cli/system/net/forward-proxy.ts";
import { textOf } from "../../../../shared/models/http.ts";
import { httpServer } from "../../../support/http-server.ts";
import { tunnelTo } from "../../../support/tls.ts";

const fetch = createFetch({});

describe("redirects", () => {
  test("keep the body, and leave credentials at the origin that they were meant for", async () => {
    const other = await httpServer((_request, response) => response.end("here"));
    const first = await httpServer(({ path }, response) =>
      response.writeHead(307, { location: path === "/a" ? "/b" : other.url }).end(),
    );
    const headers = { Authorization: "Bearer k", "x-api-key": "k", range: "bytes=1-" };
    const response = await fetch(`${first.url}/a`, { method: "POST", headers, body: "sent" });
    expect([response.url, await textOf(response)]).toEqual([`${other.url}/`, "here"]);
    expect(first.requests[1].headers.authorization).toBe("Bearer k");
    expect(other.requests[0]).toMatchObject({ method: "POST", body: "sent", headers: { range: "bytes=1-" } });
    expect(Object.keys(other.requests[0].headers).join()).not.toMatch(/authorization|x-api-key/);
  });

  test("end, or can be left to the caller", async () => {
    const { url } = await httpServer((_request, response) =>
      response.writeHead(302, { location: "/" }).end(),
    );
    await expect(fetch(url)).rejects.toThrow("redirects more than 10 times");
    expect((await fetch(url, { redirect: "manual" })).status).toBe(302);
  });
});

describe("a network's own proxy", () => {
  test("carries HTTPS through a tunnel, and a certificate fault names NODE_EXTRA_CA_CERTS", async () => {
    const { tunnels, ...proxy } = await tunnelTo((await httpServer(() => {})).url);
    const { host } = new URL(proxy.url);
    await expect(createFetch({ HTTPS_PROXY: `me:pw@${host}` })("https://api.test/")).rejects.toThrow(
      new RegExp(
        `^Could not reach api.test through HTTPS_PROXY \\(${host}\\): self.signed.*NODE_EXTRA_CA_CERTS`,
      ),
    );
    expect(tunnels).toEqual([["api.test:443", `Basic ${btoa("me:pw")}`]]);
  });

  test("that refuses is not mistaken for the server", async () => {
    const proxy = await httpServer(() => {});
    proxy.server.on("connect", (_request, socket) => socket.end("HTTP/1.1 403 Forbidden\r\n\r\n"));
    await expect(createFetch({ https_proxy: proxy.url })("https://api.test/")).rejects.toThrow(
      "the proxy answered with status 403",
    );
  });

  test("carries plain HTTP", async () => {
    const proxy = await httpServer(({ path, body }, response) => response.end(`${path} ${body}`));
    const response = await createFetch({ HTTP_PROXY: proxy.url })("http://api.test/x", {
      method: "POST",
      body: "sent",
    });
    expect(await textOf(response)).toBe("http://api.test/x sent");
  });

  test.each([
    ["https://api.test", "", true],
    ["https://localhost:8080", "", false],
    ["https://api.test", "*", false],
    ["https://a.api.test", "other.test, API.test", false],
    ["https://api.test", ".api.test", false],
    ["https://a.api.test", "*.api.test", false],
    ["https://myapi.test", "api.test", true],
    ["https://api.test", "api.test:443", false],
    ["https://api.test", "api.test:8443", true],
    ["https://192.0.2.7", "192.0.2.0/24", false],
    ["https://192.0.2.7", "192.0.2.128/25,192.0.2.0/99", true],
    ["https://[2001:db8::1]", "2001:db8::1", false],
  ])("for %s with NO_PROXY=%s is used: %s", (url, NO_PROXY, used) => {
    expect(forwardProxyFor(new URL(url), { HTTPS_PROXY: "proxy.test:3128", NO_PROXY }) !== undefined).toBe(
      used,
    );
  });

  test("of an unknown kind is refused by name", () => {
    expect(() =>
      forwardProxyFor(new URL("https://api.test"), { HTTPS_PROXY: "socks5://proxy.test" }),
    ).toThrow("HTTPS_PROXY must be");
  });
});

test("an abort before the headers rejects with its reason and closes the connection", async () => {
  const controller = new AbortController();
  const { url, requests } = await httpServer(() => controller.abort(new Error("Ctrl-C")));
  await expect(fetch(url, { signal: controller.signal })).rejects.toThrow(/^Ctrl-C$/);
  expect(await requests[0].closed).toBe(true);
});

test("the standard form gives a real Response", async () => {
  const { url } = await httpServer(({ body }, response) => response.writeHead(201, { a: "b" }).end(body));
  const response = await asWebFetch(fetch)(url, { method: "POST", body: "é" });
  expect([response.status, response.headers.get("a"), await response.text()]).toEqual([201, "b", "é"]);
});

test("a request on a kept-alive connection that the server has closed is sent again, and no other is", async () => {
  const used = new WeakSet();
  const { url, requests } = await httpServer(({ body }, response) => {
    if (used.has(response.socket) || body === "fatal") return response.destroy();
    used.add(response.socket);
    response.end(body);
  });
  const post = async (body) => textOf(await fetch(url, { method: "POST", body }));
  await expect(post("fatal")).rejects.toThrow("the connection was closed");
  expect([await post("one"), await post("two")]).toEqual(["one", "two"]);
  expect(requests.map(({ body }) => body)).toEqual(["fatal", "one", "two", "two"]);
});
