import { once } from "node:events";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { fakeGroq } from "../support/fake-groq.ts";
import { machine } from "../support/machine.ts";
import { startProxy } from "../support/proxy.ts";
import { ADMIN_TOKEN, eventsOf, gate, NEVER, SIGNING_SECRET, times } from "../support/proxy-client.ts";
import { serve } from "../support/serve.ts";
import { httpsFront, tunnelTo } from "../support/tls.ts";

// Windows has no way to ask another process to stop.
const withSignals = test.skipIf(process.platform === "win32");

test("admits no more than 60 turns across kill -9 in the middle of a race", async () => {
  const midway = gate();
  const groq = await fakeGroq([], {
    otherwise() {
      if (groq.chats.length >= 20) midway.open();
      return "Hello.";
    },
  });
  const first = await serve(groq.env);
  const { token, chat } = await first.install();
  const race = times(40, () => chat().catch(() => {}));
  await midway.opened;
  first.child.kill("SIGKILL");
  await Promise.all([race, first.done]);

  const user = (await serve(groq.env, first.host)).as(token);
  const { remaining } = await user.quota();
  expect(remaining).toBeLessThanOrEqual(60 - groq.chats.length);
  expect(remaining).toBeGreaterThanOrEqual(60 - 40);
  const replies = await times(60, () => user.chat());
  expect(replies.filter(({ status }) => status === 200)).toHaveLength(remaining);
});

withSignals("on SIGTERM takes no new request, finishes the open stream, and exits 0", async () => {
  const rest = gate();
  const groq = await fakeGroq([{ text: "One two", hold: rest.opened }]);
  const proxy = await serve(groq.env);
  const response = await (await proxy.install()).stream({ headers: { connection: "keep-alive" } });
  proxy.child.kill("SIGTERM");
  await expect
    .poll(() => proxy.call("/readyz").catch((error) => error.code), { timeout: 30_000 })
    .toBe("ECONNREFUSED");
  rest.open();
  expect(eventsOf(await text(response)).at(-1)).toBe("[DONE]");
  const { code, stdout } = await proxy.done;
  const lines = stdout
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect([code, lines.at(-1)]).toMatchObject([
    0,
    { event: "request", status: 200, outcome: "ok", output_tokens: 10 },
  ]);
});

withSignals("cuts a stream that outlasts the drain", async () => {
  const groq = await fakeGroq([{ text: "One", hold: NEVER }]);
  const proxy = await serve({ ...groq.env, POLYCODE_DRAIN_TIMEOUT: "1" });
  const response = await (await proxy.install()).stream();
  proxy.child.kill("SIGTERM");
  await once(response.resume(), "error");
  expect([(await proxy.done).code, await groq.chats[0].closed]).toEqual([0, true]);
});

test("does not start with bad configuration, and names what to change", async () => {
  const groq = await fakeGroq();
  const taken = new URL(groq.url).port;
  const gone = await fakeGroq();
  gone.close();
  const { host } = new URL(gone.url);
  const { run } = machine({ files: { "a-file": "" }, env: groq.env });
  for (const [args, env, named] of [
    [[], { GROQ_API_KEY: "" }, "GROQ_API_KEY"],
    [[], { REDIS_URL: `redis://:hunter2@${host}` }, "REDIS_URL"],
    [
      [],
      { DATABASE_URL: `postgres://me:hunter2@${host}/db`, POLYCODE_JWT_SECRET: SIGNING_SECRET },
      "DATABASE_URL",
    ],
    [["--data-dir", "a-file"], {}, "--data-dir"],
    [["--port", taken], {}, "--port"],
  ]) {
    const { code, stderr } = await run(["serve", "--port", "0", ...args], { env });
    expect([code, stderr]).toEqual([2, expect.stringContaining(named)]);
    expect(stderr).not.toContain("hunter2");
  }
});

test("admin shows usage and installs, and limits, revokes and restores one", async () => {
  const groq = await fakeGroq([{ text: "Hello.", usage: { input: 1500, output: 20 } }]);
  const proxy = await startProxy(groq.env);
  const user = await proxy.install();
  await user.chat();
  const { run } = machine({ env: { ...proxy.env, POLYCODE_ADMIN_TOKEN: ADMIN_TOKEN } });
  const admin = async (...args) => (await run(["admin", ...args])).stdout;

  expect(await admin("usage")).toMatch(/gpt-oss-120b +1 +1 +1,500 +20 +\$0.0005.*398,480 of 400,000 left/s);
  expect(await admin("status")).toMatch(/is taking turns.*groq +serving +1,520 +- +400,000/s);
  expect(await admin("limit", user.id, "5")).toBe(`${user.id} gets 5 turns an hour.\n`);
  expect(await admin("revoke", user.id)).toBe(`${user.id} is revoked.\n`);
  expect(await admin("installs")).toMatch(new RegExp(`${user.id} .* revoked`));
  expect(JSON.parse(await admin("restore", user.id, "--json"))).toMatchObject({
    revoked_at: null,
    turn_limit: 5,
  });

  expect((await run(["admin", "revoke", "nobody"])).stderr).toMatch(/no install with that id\.\n$/);
  const refused = await run(["admin", "usage"], { env: { POLYCODE_ADMIN_TOKEN: "wrong" } });
  expect([refused.code, refused.stderr]).toEqual([1, expect.stringContaining("POLYCODE_ADMIN_TOKEN")]);
});

async function serveOverHttps({ certifiedAs = "localhost", isTrusted = true }) {
  const groq = await fakeGroq(["Hello.", "Hello again."]);
  const { url, names, certificate } = await httpsFront(groq.url, certifiedAs);
  const host = machine({ homeFiles: { "ca.pem": certificate } });
  const trust = isTrusted && { NODE_EXTRA_CA_CERTS: join(host.userHome, "ca.pem") };
  const proxy = await serve({ ...groq.env, GROQ_BASE_URL: url, ...trust }, host);
  return { groq, names, user: await proxy.install() };
}

test("reaches its upstream over HTTPS, on a connection that it keeps", async () => {
  const { names, user } = await serveOverHttps({});
  expect((await user.chat({ stream: true })).text).toContain("[DONE]");
  expect((await user.chat()).body.choices[0].message.content).toBe("Hello again.");
  expect(names).toEqual(["localhost"]);
});

test.each([
  ["that nobody vouches for", { isTrusted: false }],
  ["of another host", { certifiedAs: "api.test" }],
])("sends nothing to an upstream with a certificate %s", async (_, fault) => {
  const { groq, user } = await serveOverHttps(fault);
  expect([(await user.chat({ stream: true })).status, groq.chats]).toEqual([502, []]);
});

test("reaches its upstream through the network's own proxy", async () => {
  const groq = await fakeGroq(["Hello."]);
  const { url, tunnels, certificate } = await tunnelTo(groq.url);
  const host = machine({ homeFiles: { "ca.pem": certificate } });
  const network = { HTTPS_PROXY: url, NODE_EXTRA_CA_CERTS: join(host.userHome, "ca.pem") };
  const proxy = await serve({ ...groq.env, GROQ_BASE_URL: "https://api.test", ...network }, host);
  const reply = await (await proxy.install()).chat({ stream: true });
  expect([reply.status, tunnels]).toEqual([200, [["api.test:443", undefined]]]);
});
