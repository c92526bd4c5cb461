import { once } from "node:events";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { DAY } from "../../../server/time.ts";
import { PATHS } from "../../../shared/protocol/wire.ts";
import { groqErrors } from "../../support/fake-groq.ts";
import { httpServer } from "../../support/http-server.ts";
import { proxiedGroq, setClock, startProxy } from "../../support/proxy.ts";
import { gate, HELLO, turnId } from "../../support/proxy-client.ts";

const POST = { method: "POST" };
const ROUTES = [
  ["GET", "/metrics"],
  ["GET", "/admin/usage"],
  ["GET", "/admin/installs"],
  ["POST", "/admin/installs/a/revoke"],
  ["POST", "/admin/installs/a/restore"],
  ["PUT", "/admin/installs/a/limit"],
];

test("every admin route needs the admin token, and is absent when there is none", async () => {
  const [guarded, without] = [await proxiedGroq(), await proxiedGroq([], { POLYCODE_ADMIN_TOKEN: "" })];
  for (const [method, path] of ROUTES) {
    expect((await guarded.proxy.call(path, { method })).status).toBe(401);
    expect((await guarded.proxy.call(path, { method, token: guarded.user.token })).status).toBe(401);
    expect((await without.proxy.admin(path, { method })).code).toBe("not_found");
  }
  for (const path of ["/healthz", "/readyz", "/"]) expect((await without.proxy.call(path)).status).toBe(200);
});

test("reports usage over time, by model and by install, and as metrics", async () => {
  setClock("2030-01-01T10:30:00Z");
  const answer = { text: "Hello.", usage: { input: 1000, output: 100 } };
  const { proxy, user } = await proxiedGroq([answer, answer, answer, groqErrors.wrongKey()]);
  const other = await proxy.install();
  await user.chat({ stream: true }, { turn: turnId(1) });
  await user.chat({}, { turn: turnId(1) });
  setClock("2030-01-01T12:10:00Z");
  await other.chat();
  await other.chat();

  const { series, totals, models, budget } = (await proxy.admin("/admin/usage")).body;
  expect(series).toHaveLength(24);
  expect(series.slice(-3)).toMatchObject([
    { time: "2030-01-01T10:00:00.000Z", turns: 1, requests: 2, input_tokens: 2000, errors: {} },
    { time: "2030-01-01T11:00:00.000Z", turns: 0, latency_ms: { p50: null } },
    { time: "2030-01-01T12:00:00.000Z", turns: 1, requests: 2, errors: { upstream_error: 1 } },
  ]);
  expect(totals).toMatchObject({
    turns: 2,
    output_tokens: 300,
    cost_usd: 0.001203,
    first_token_ms: { p95: { over: 0, within: 11 } },
  });
  expect(models).toMatchObject([{ model: "openai/gpt-oss-120b", requests: 3 }]);
  expect(budget).toEqual({
    limit: 400_000,
    used: 3300,
    remaining: 396_700,
    reset_at: "2030-01-02T00:00:00.000Z",
  });
  expect((await proxy.admin("/admin/installs")).body.installs).toMatchObject([
    { install_id: user.id, usage: { input_tokens: 2000 } },
    { install_id: other.id, usage: { input_tokens: 1000 } },
  ]);

  expect((await proxy.admin("/metrics")).text.split("\n")).toEqual(
    expect.arrayContaining([
      `polycode_requests_total{route="${PATHS.chat}",status="200",outcome="ok"} 3`,
      'polycode_tokens_total{model="openai/gpt-oss-120b",direction="input"} 3000',
      'polycode_first_byte_seconds_bucket{le="+Inf"} 3',
      "polycode_turns_total 2",
      "polycode_open_requests 1",
      "polycode_tokens_left_today 396700",
      'polycode_state{state="key_refused"} 1',
    ]),
  );
});

test("revokes an install for good, until it is restored", async () => {
  const { proxy, user } = await proxiedGroq(["Hello."]);
  await user.quota();
  await proxy.admin(`/admin/installs/${user.id}/revoke`, POST);
  expect(await user.chat()).toMatchObject({ status: 403, code: "install_revoked" });
  expect((await proxy.call(PATHS.installs, { ...POST, token: user.token })).code).toBe("install_revoked");
  await proxy.admin(`/admin/installs/${user.id}/restore`, POST);
  expect((await user.chat()).status).toBe(200);
});

test("sets and clears one install's limit", async () => {
  const { proxy, user } = await proxiedGroq(["One.", "Two."]);
  const limit = (turn_limit) =>
    proxy.admin(`/admin/installs/${user.id}/limit`, { method: "PUT", body: { turn_limit } });
  await limit(1);
  expect([(await user.chat()).code, (await user.chat()).code]).toEqual([undefined, "turn_limit"]);
  expect((await limit(-1)).code).toBe("invalid_request");
  await limit(null);
  expect((await user.chat()).headers["x-polycode-turns-remaining"]).toBe("58");
});

test("refuses an unknown install and a senseless range", async () => {
  const { proxy } = await proxiedGroq();
  expect((await proxy.admin("/admin/installs/nobody/revoke", POST)).code).toBe("install_not_found");
  expect((await proxy.admin("/admin/usage?hours=soon")).body.error.message).toMatch(/^hours: /);
});

test("saves usage when it stops, and prunes it once it is old", async () => {
  const { groq, proxy, user } = await proxiedGroq(["Hello."]);
  await user.chat();
  await proxy.close();
  const turns = async (running) => (await running.admin("/admin/usage?hours=8000")).body.totals.turns;
  const soon = await startProxy(groq.env, proxy);
  expect(await turns(soon)).toBe(1);
  await soon.close();
  setClock(Date.now() + 91 * DAY);
  const later = await startProxy(groq.env, proxy);
  await expect.poll(() => turns(later), { timeout: 30_000 }).toBe(0);
});

test("times the first token and not the headers, and keeps unpriced tokens and stops apart", async () => {
  setClock("2030-01-01T23:59:00Z");
  const upstream = await httpServer(async ({ body }, response) => {
    response.write('data: {"choices":[{"delta":{"role":"assistant","content":""}}]}\n\n');
    await token.opened;
    response.write('data: {"choices":[{"delta":{"content":"Hi"}}]}\n\n');
    if (!body.seed) response.end('data: {"choices":[{"finish_reason":"stop"}]}\n\n');
  });
  const token = gate();
  const proxy = await startProxy({ POLYCODE_UPSTREAM_URL: upstream.url, POLYCODE_MODELS: "mine" });
  const user = await proxy.install();
  const slow = await user.stream();
  await once(slow, "readable");
  setClock("2030-01-01T23:59:31Z");
  token.open();
  await text(slow);
  (await user.stream({ body: { ...HELLO, stream: true, seed: 1 } })).destroy();

  const totals = async () => (await proxy.admin("/admin/usage")).body.totals;
  await expect.poll(totals, { timeout: 30_000 }).toMatchObject({ stopped: 1 });
  const { errors, first_token_ms, unpriced_tokens, input_tokens, output_tokens } = await totals();
  expect([errors, first_token_ms.p95, unpriced_tokens]).toEqual([
    {},
    { over: 28_000, within: 35_000 },
    input_tokens + output_tokens,
  ]);

  setClock("2030-01-02T00:05:00Z");
  expect(
    (await proxy.admin(`/admin/installs?hours=24&search=${user.id.slice(0, 4).toUpperCase()}`)).body,
  ).toMatchObject({
    total: 1,
    since: "2030-01-01T00:00:00.000Z",
    installs: [{ install_id: user.id }],
  });
});
