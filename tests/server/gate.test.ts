import { once } from "node:events";
import { connect } from "node:net";
import fc from "fast-check";
import { expect, test } from "vitest";
import * as z from "zod/mini";
import { refuseForeignPage } from "../../server/gate.ts";
import { bodyReader } from "../../server/request-body.ts";
import { PATHS } from "../../shared/protocol/wire.ts";
import { proxiedGroq, setClock } from "../support/proxy.ts";
import { outcomes, times } from "../support/proxy-client.ts";

const FRONT = { "x-forwarded-for": "203.0.113.1" };

test.each([
  ["no page", { host: "proxy.example" }, true],
  ["its own page", { origin: "http://localhost:8787", host: "localhost:8787" }, true],
  ["its own page by IPv6", { origin: "http://[::1]:8787", host: "[::1]:8787" }, true],
  ["its page behind a TLS front", { ...FRONT, origin: "https://p.example", host: "p.example" }, true],
  [
    "a front that rewrites Host",
    { ...FRONT, origin: "https://p.example", host: "127.0.0.1:1", "sec-fetch-site": "same-origin" },
    true,
  ],
  ["a listed name", { origin: "http://listed.example:1", host: "listed.example:1" }, true],
  ["another site", { origin: "https://other.example", host: "127.0.0.1:8787" }, false],
  ["another port", { origin: "http://localhost:3000", host: "localhost:8787" }, false],
  ["a sandboxed page", { origin: "null", host: "localhost:8787" }, false],
  [
    "a name pointed at loopback",
    { ...FRONT, origin: "http://other.example:1", host: "other.example:1", "sec-fetch-site": "same-origin" },
    false,
  ],
])("on loopback, lets in only its own pages: %s", (_, headers, isLetIn) => {
  const check = expect(() =>
    refuseForeignPage((name) => headers[name], "::ffff:127.0.0.1", ["listed.example"]),
  );
  (isLetIn ? check.not : check).toThrow("other sites");
});

test("a foreign page cannot register", async () => {
  const { proxy } = await proxiedGroq();
  const headers = { origin: "http://other.example", host: "other.example" };
  expect(await proxy.call(PATHS.installs, { body: {}, headers })).toMatchObject({
    status: 403,
    code: "foreign_origin",
  });
});

test("malformed requests use up an address's burst, which spares others, the operator and health checks", async () => {
  setClock("2030-01-01T10:00:01Z");
  const { proxy, user } = await proxiedGroq([], {
    POLYCODE_BURST_PER_ADDRESS: "31",
    POLYCODE_TRUSTED_PROXIES: "127.0.0.1",
  });
  const replies = [];
  for (let index = 0; index < 12; index++) replies.push(await user.chat({}, { body: "{" }));
  expect(outcomes(replies)).toEqual({ invalid_request: 10, burst_limit: 2 });
  expect(replies[11].headers["retry-after"]).toBe("9");
  const spared = [
    proxy.call(PATHS.status, { headers: FRONT }),
    proxy.admin("/admin/status"),
    proxy.call("/readyz"),
  ];
  expect(outcomes(await Promise.all(spared))).toEqual({ ok: 3 });
  setClock("2030-01-01T10:00:10Z");
  expect((await user.quota()).remaining).toBe(60);
});

test("deep bodies are refused unparsed, and soon lock their sender out", async () => {
  setClock("2030-01-01T10:00:01Z");
  const { user } = await proxiedGroq();
  expect(outcomes(await times(12, () => user.chat({}, { body: "[".repeat(20_000) })))).toEqual({
    body_too_large: 12,
  });
  expect((await user.chat()).code).toBe("burst_limit");
});

test("measures depth outside strings only, however the body is cut up, and reads no further", async () => {
  const strings = fc
    .array(fc.constantFrom('"', "\\", "[".repeat(70), "{", "]", ",", "é"))
    .map((parts) => parts.join(""));
  const property = fc.asyncProperty(
    strings,
    fc.integer({ min: 62, max: 66 }),
    fc.integer({ min: 1, max: 9 }),
    async (text, depth, size) => {
      const bytes = Buffer.from(`[${JSON.stringify(text)},${"[".repeat(depth - 1)}${"]".repeat(depth)}`);
      let at = 0;
      async function* body() {
        for (; at < bytes.length; at += size) yield bytes.subarray(at, at + size);
      }
      const upload = { connection: { body }, sender: "a", maxBytes: 1e6 };
      const code = await bodyReader(60_000)(upload, z.unknown()).then(
        () => "ok",
        (error) => error.code,
      );
      expect([code, at < bytes.length]).toEqual(depth > 64 ? ["body_too_large", true] : ["ok", false]);
    },
  );
  await fc.assert(property, { seed: 64 });
});

test.each([
  ["nothing", ""],
  ["half a request", "GET / HTTP/1.1\r\nHost"],
])("stopping does not wait for a connection that has sent %s", async (_, sent) => {
  const { proxy } = await proxiedGroq([], { POLYCODE_DRAIN_TIMEOUT: "600", POLYCODE_CLIENT_TIMEOUT: "600" });
  const socket = connect(Number(new URL(proxy.url).port), "127.0.0.1")
    .on("error", () => {})
    .resume();
  await once(socket, "connect");
  socket.write(sent);
  await proxy.call("/healthz");
  await proxy.close();
  await expect.poll(() => socket.destroyed, { timeout: 30_000 }).toBe(true);
});
