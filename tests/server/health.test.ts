import { join } from "node:path";
import Database from "libsql";
import { expect, onTestFinished, test } from "vitest";
import { PATHS } from "../../shared/protocol/wire.ts";
import { groqErrors } from "../support/fake-groq.ts";
import { proxiedGroq, setClock, startProxy } from "../support/proxy.ts";

const statusOf = async (proxy) => (await proxy.call(PATHS.status)).body;
const problemsOf = async (proxy) => (await proxy.admin("/admin/status")).body.problems;
const PAID = { tokensPerMinute: 250_000 };

test("announces a free Groq key's allowance, until a reply shows a paid plan", async () => {
  const { proxy, user } = await proxiedGroq(["Hello."], {}, PAID);
  expect((await proxy.introduction()).join(" ")).toContain("400,000 tokens a day");
  expect((await statusOf(proxy)).limits).toMatchObject({
    tokens_per_day: 400_000,
    tokens_per_install: 400_000,
    set_by: "allowance",
  });
  await user.chat();
  expect((await statusOf(proxy)).limits).toMatchObject({
    tokens_per_day: 20_000_000,
    tokens_per_install: 2_000_000,
    set_by: "budget",
  });
});

test("promises an install no more than the whole service lets it have", async () => {
  const { proxy } = await proxiedGroq([], { POLYCODE_TOKENS_PER_DAY: "100000" });
  expect((await statusOf(proxy)).limits).toMatchObject({
    tokens_per_install: 50_000,
    tokens_per_address: 100_000,
  });
});

test.each([
  ["key_refused", [groqErrors.wrongKey()], "GROQ_API_KEY"],
  ["upstream_down", [groqErrors.serverError(), groqErrors.serverError()], "address"],
  ["upstream_down", [groqErrors.blockedNetwork()], "address"],
])("is %s from the request that met it until the next answer", async (state, failures, remedy) => {
  const { proxy, user } = await proxiedGroq([...failures, "Hello."]);
  await user.chat();
  expect([(await statusOf(proxy)).state, (await user.quota()).state]).toEqual([state, state]);
  expect(await problemsOf(proxy)).toMatchObject([
    { kind: state, stops_service: true, remedy: expect.stringContaining(remedy) },
  ]);
  expect((await proxy.call("/readyz")).status).toBe(200);
  await user.chat();
  expect([(await statusOf(proxy)).state, await problemsOf(proxy)]).toEqual(["serving", []]);
});

test("a refused key outlasts a restart, but not a new key", async () => {
  const { groq, proxy, user } = await proxiedGroq([groqErrors.wrongKey()]);
  await user.chat();
  await proxy.close();
  const states = [];
  for (const GROQ_API_KEY of [groq.env.GROQ_API_KEY, "another"]) {
    const again = await startProxy({ ...groq.env, GROQ_API_KEY }, proxy);
    states.push((await statusOf(again)).state);
    await again.close();
  }
  expect(states).toEqual(["key_refused", "serving"]);
});

test("with every model's allowance spent, nobody is told of free turns, until the provider's wait is over", async () => {
  setClock("2030-01-01T10:00:00Z");
  const { proxy, user } = await proxiedGroq([groqErrors.dayLimit(900), groqErrors.dayLimit(600)]);
  await user.chat();
  expect(await statusOf(proxy)).toMatchObject({ state: "budget_spent", retry_after: 600, tokens_left: 0 });
  expect((await user.quota()).tighter_limit).toEqual({ unit: "tokens", remaining: 0, retry_after: 600 });
  expect(await problemsOf(proxy)).toMatchObject([{ kind: "allowance_spent", stops_service: true }]);
  setClock("2030-01-01T10:10:00Z");
  expect((await statusOf(proxy)).state).toBe("serving");
});

test("says when the budget is spent, and that users are locked out", async () => {
  setClock("2030-01-01T23:00:00Z");
  const { proxy, user } = await proxiedGroq([{ text: "Hi.", usage: { input: 99_000, output: 1 } }], {
    POLYCODE_TOKENS_PER_DAY: "100000",
  });
  await user.chat();
  await user.chat();
  expect(await statusOf(proxy)).toMatchObject({ state: "budget_spent", retry_after: 3600, tokens_left: 999 });
  expect((await problemsOf(proxy)).map(({ kind }) => kind)).toEqual(["budget_spent", "users_locked_out"]);
});

test("names the limit that will stop an install first", async () => {
  const network = await proxiedGroq([], { POLYCODE_TURNS_PER_ADDRESS: "5" });
  expect((await network.user.quota()).tighter_limit).toMatchObject({ unit: "network_turns", remaining: 5 });
  const { user } = await proxiedGroq(["Hello."], { POLYCODE_TOKENS_PER_INSTALL: "20000" });
  expect((await user.quota()).tighter_limit).toMatchObject({ unit: "tokens", remaining: 20_000 });
  const { headers } = await user.chat({ messages: [{ role: "user", content: "word ".repeat(800) }] });
  expect(Number(headers["x-polycode-tokens-remaining"])).toBeCloseTo(19_000, -2);
});

test("is not ready while the database can be read but not written", async () => {
  const { proxy, user } = await proxiedGroq(["Hello."]);
  const db = new Database(join(proxy.dataDir, "proxy.db"));
  onTestFinished(() => void db.close());
  expect((await proxy.call("/readyz")).status).toBe(200);
  db.exec(
    "CREATE TRIGGER full BEFORE INSERT ON limiter_requests BEGIN SELECT RAISE(ROLLBACK, 'disk is full'); END",
  );
  expect([(await user.chat()).status, (await proxy.call("/readyz")).status]).toEqual([503, 503]);
  expect(await statusOf(proxy)).toMatchObject({ state: "store_failing", tokens_left: null });
  expect(await problemsOf(proxy)).toMatchObject([{ kind: "store_failing" }]);
  db.exec("DROP TRIGGER full");
  expect([(await proxy.call("/readyz")).status, (await user.chat()).status]).toEqual([200, 200]);
});

test("the log and the dashboard name the setting that a front needs, until it is set", async () => {
  const { groq, proxy } = await proxiedGroq();
  const forwarded = { headers: { "x-forwarded-for": "203.0.113.1" } };
  await proxy.install(forwarded);
  await proxy.install(forwarded);
  const named = expect.stringContaining("POLYCODE_TRUSTED_PROXIES");
  expect(proxy.logs.filter(({ event }) => event === "warning")).toMatchObject([{ message: named }]);
  expect(await problemsOf(proxy)).toMatchObject([{ kind: "untrusted_front", remedy: named }]);
  await proxy.close();
  const mended = await startProxy({ ...groq.env, POLYCODE_TRUSTED_PROXIES: "127.0.0.1" }, proxy);
  await mended.install(forwarded);
  expect(await problemsOf(mended)).toEqual([]);
});

test("a refusal that quotes the client's words changes nobody else's state or budget", async () => {
  const quoting = (words) => ({ status: 400, error: { message: `Unknown tool '${words}'` } });
  const { proxy, user } = await proxiedGroq([
    quoting("insufficient_quota"),
    quoting("request too large 5 > 3"),
  ]);
  expect([(await user.chat()).code, (await user.chat()).code]).toEqual([
    "invalid_request",
    "request_too_large",
  ]);
  expect((await proxy.call(PATHS.models)).body.data[0]).toMatchObject({
    id: "openai/gpt-oss-120b",
    request_budget: 8000,
  });
});
