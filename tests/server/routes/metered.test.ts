import { expect, test } from "vitest";
import { fakeGroq, groqErrors, PNG } from "../../support/fake-groq.ts";
import { proxiedGroq, setClock, startProxy } from "../../support/proxy.ts";
import { outcomes, times, turnId } from "../../support/proxy-client.ts";

const ALWAYS = { otherwise: "Hello." };

test("admits exactly 60 of 500 racing turns, and tells the rest when and how to go on", async () => {
  setClock("2030-01-01T10:59:59Z");
  const { groq, user } = await proxiedGroq([], {}, ALWAYS);
  expect(outcomes(await times(500, () => user.chat()))).toEqual({ ok: 60, turn_limit: 440 });
  expect(groq.chats).toHaveLength(60);

  setClock("2030-01-01T11:00:01Z");
  const { status, headers, body } = await user.chat();
  expect([status, headers["retry-after"], headers["x-polycode-turns-remaining"]]).toEqual([429, "3598", "0"]);
  expect(body.error.message).toMatch(/all 60 turns.* in 60 minutes.*polycode login/);
  expect(await user.quota()).toEqual({ limit: 60, remaining: 0, reset_at: "2030-01-01T11:59:59.000Z" });

  setClock("2030-01-01T11:59:59Z");
  expect((await user.chat()).headers["x-polycode-turns-remaining"]).toBe("59");
});

test("charges one turn for all the requests of a prompt, even the last turn of the hour", async () => {
  const { proxy, user } = await proxiedGroq([], { POLYCODE_TURNS_PER_HOUR: "1" }, ALWAYS);
  const turn = turnId(1);
  expect(outcomes(await times(51, () => user.chat({}, { turn })))).toEqual({ ok: 50, turn_limit: 1 });
  const other = await proxy.install();
  await other.chat({}, { turn });
  expect((await other.quota()).remaining).toBe(0);
});

test("limits the turns of one address, whatever it claims in a forwarded header", async () => {
  const { proxy, user } = await proxiedGroq(["Hello."], { POLYCODE_TURNS_PER_ADDRESS: "1" });
  await user.chat();
  const disguised = await proxy.install({ headers: { "x-forwarded-for": "203.0.113.9" } });
  expect(await disguised.chat()).toMatchObject({ status: 429, code: "address_limit" });
});

test("tells clients apart behind a trusted proxy", async () => {
  const variables = { POLYCODE_TURNS_PER_ADDRESS: "1", POLYCODE_TRUSTED_PROXIES: "127.0.0.1" };
  const { user } = await proxiedGroq([], variables, ALWAYS);
  const from = async (address) => (await user.chat({}, { headers: { "x-forwarded-for": address } })).status;
  expect([await from("203.0.113.1"), await from("203.0.113.2"), await from("203.0.113.1")]).toEqual([
    200, 200, 429,
  ]);
});

test("spends no more than the day's tokens, and starts afresh at midnight UTC", async () => {
  setClock("2030-01-01T23:00:00Z");
  const costly = { otherwise: { text: "Hello.", usage: { input: 20, output: 1000 } } };
  const { groq, proxy, user } = await proxiedGroq([], { POLYCODE_TOKENS_PER_DAY: "5000" }, costly);
  const users = await times(10, () => proxy.install());
  await Promise.all(users.map((one) => one.chat({ max_tokens: 1000, stream: true })));
  expect(groq.chats).toHaveLength(4);
  expect((await proxy.admin("/admin/usage")).body.budget).toMatchObject({ used: 4080, remaining: 920 });
  const { body } = await user.chat({ max_tokens: 1000 });
  expect(body.error).toMatchObject({ code: "service_limit", scope: "day", retry_after: 3600 });
  setClock("2030-01-02T00:00:00Z");
  expect((await user.chat({ max_tokens: 1000 })).status).toBe(200);
});

test("holds an install to its own tokens for the day", async () => {
  const costly = { otherwise: { text: "Hello.", usage: { input: 20, output: 2000 } } };
  const { proxy, user } = await proxiedGroq([], { POLYCODE_TOKENS_PER_INSTALL: "3000" }, costly);
  expect([(await user.chat()).code, (await user.chat()).code]).toEqual([undefined, "token_limit"]);
  expect((await (await proxy.install()).chat()).status).toBe(200);
});

test("new installs get one address no more than a quarter of the day's tokens", async () => {
  const costly = { otherwise: { text: "Hello.", usage: { input: 20, output: 2000 } } };
  const limits = { POLYCODE_TOKENS_PER_INSTALL: "3000", POLYCODE_TOKENS_PER_DAY: "20000" };
  const { proxy } = await proxiedGroq([], { ...limits, POLYCODE_TRUSTED_PROXIES: "127.0.0.1" }, costly);
  const codes = [];
  for (const address of ["203.0.113.1", "203.0.113.1", "203.0.113.1", "203.0.113.2"]) {
    const user = await proxy.install({ headers: { "x-forwarded-for": address } });
    codes.push((await user.chat()).code);
  }
  expect(codes).toEqual([undefined, undefined, "token_limit", undefined]);
});

test("holds a heavy install back while a lighter one waits for a scarce upstream", async () => {
  setClock("2030-01-01T10:00:00Z");
  const script = ["Heavy.", groqErrors.minuteLimit(20), "Light.", "Heavy again."];
  const { groq, proxy, user: heavy } = await proxiedGroq(script, { POLYCODE_MODELS: "openai/gpt-oss-20b" });
  const light = await proxy.install();
  await heavy.chat();
  expect((await light.chat()).code).toBe("upstream_busy");
  expect([(await heavy.chat()).code, groq.chats.length]).toEqual(["upstream_busy", 2]);
  expect([(await light.chat()).status, (await heavy.chat()).status]).toEqual([200, 200]);
  expect((await heavy.quota()).remaining).toBe(58);
});

async function pictureProxy(script) {
  const [groq, service] = [await fakeGroq(), await fakeGroq(script, { key: "picture-key" })];
  const variables = {
    POLYCODE_IMAGE_URL: `${service.url}/v1`,
    POLYCODE_IMAGE_KEY: "picture-key",
    POLYCODE_IMAGE_MODEL: "brush",
  };
  return { service, user: await (await startProxy({ ...groq.env, ...variables })).install() };
}

test("makes one picture a turn, at a size and count that the client cannot choose", async () => {
  const { service, user } = await pictureProxy([{ image: PNG }, { image: PNG }]);
  const { body } = await user.draw({ n: 10, size: "4096x4096", model: "costly" }, { turn: turnId(1) });
  expect(body).toMatchObject({ model: "brush", data: [{ b64_json: PNG.toString("base64") }] });
  expect(service.requests[0].body).toEqual({ model: "brush", prompt: "a cat" });
  expect((await user.draw({}, { turn: turnId(1) })).headers["x-polycode-turns-remaining"]).toBe("58");
});

test("refunds a picture that failed, and refuses one without a prompt", async () => {
  const { user } = await pictureProxy([groqErrors.serverError()]);
  expect([(await user.draw()).code, (await user.draw({ prompt: "" })).code]).toEqual([
    "upstream_error",
    "invalid_request",
  ]);
  expect((await user.quota()).remaining).toBe(60);
});

test("says how to get pictures when there is no image service", async () => {
  const { user } = await proxiedGroq();
  expect((await user.draw()).body.error).toMatchObject({
    code: "images_unavailable",
    message: expect.stringContaining("POLYCODE_IMAGE_URL"),
  });
});
