import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { decodeJwt, UnsecuredJWT } from "jose";
import { expect, test } from "vitest";
import { DAY } from "../../../server/time.ts";
import { PATHS } from "../../../shared/protocol/wire.ts";
import { proxiedGroq, setClock, startProxy } from "../../support/proxy.ts";
import { outcomes, SIGNING_SECRET, times } from "../../support/proxy-client.ts";

const register = (proxy, body = {}, token?) => proxy.call(PATHS.installs, { body, token });

test("renews an expired token under the same id, even with registration closed", async () => {
  const { groq, proxy, user } = await proxiedGroq();
  await proxy.close();
  const closed = await startProxy({ ...groq.env, POLYCODE_INVITE_CODE: "sesame" }, proxy);
  setClock(Date.now() + 31 * DAY);
  expect(await closed.as(user.token).chat()).toMatchObject({ status: 401, code: "token_expired" });
  const { status, body } = await register(closed, {}, user.token);
  expect([status, body.install_id]).toEqual([201, user.id]);
  expect(await closed.as(body.token).quota()).toMatchObject({ limit: 60, remaining: 60, reset_at: null });
});

test("accepts no token that it did not sign, and gives its bearer a new id", async () => {
  const [{ proxy, user }, other] = [await proxiedGroq(), await proxiedGroq()];
  for (const token of [other.user.token, new UnsecuredJWT(decodeJwt(user.token)).encode()]) {
    expect((await proxy.as(token).chat()).code).toBe("token_invalid");
    expect([user.id, other.user.id]).not.toContain((await register(proxy, {}, token)).body.install_id);
  }
});

test("keeps installs through a rotation of the signing secret", async () => {
  const { groq, proxy, user } = await proxiedGroq([], { POLYCODE_JWT_SECRET: SIGNING_SECRET });
  await proxy.close();
  const next = { ...groq.env, POLYCODE_JWT_SECRET: "rotated".repeat(6) };
  const both = await startProxy({ ...next, POLYCODE_JWT_SECRET_PREVIOUS: SIGNING_SECRET }, proxy);
  expect((await both.as(user.token).quota()).remaining).toBe(60);
  const renewed = (await register(both, {}, user.token)).body;
  await both.close();

  const after = await startProxy(next, proxy);
  expect([renewed.install_id, (await after.as(renewed.token).quota()).remaining]).toEqual([user.id, 60]);
  expect((await after.as(user.token).chat()).code).toBe("token_invalid");
});

test("limits new installs from one address, but not renewals", async () => {
  const { proxy, user } = await proxiedGroq([], { POLYCODE_INSTALLS_PER_ADDRESS: "3" });
  expect(outcomes(await times(10, () => register(proxy)))).toEqual({ ok: 2, address_limit: 8 });
  expect(Number((await register(proxy)).headers["retry-after"])).toBeGreaterThan(86_000);
  expect((await register(proxy, {}, user.token)).status).toBe(201);
});

test("asks for the invite code, and limits guesses at it", async () => {
  const { groq } = await proxiedGroq();
  const proxy = await startProxy({
    ...groq.env,
    POLYCODE_INVITE_CODE: "sesame",
    POLYCODE_INSTALLS_PER_ADDRESS: "2",
  });
  const codes: unknown[] = [];
  for (const invite of [undefined, undefined, "wrong", " sesame\n", "guess"])
    codes.push((await register(proxy, { invite })).code);
  expect(codes).toEqual([
    "invite_required",
    "invite_required",
    "invite_required",
    undefined,
    "invite_required",
  ]);
  await times(20, () => register(proxy, { invite: "guess" }));
  expect((await register(proxy, { invite: "sesame" })).body.error.message).toMatch(/too many invite codes/);
});

test("registers with no body at all", async () => {
  const { proxy } = await proxiedGroq();
  expect((await proxy.call(PATHS.installs, { method: "POST" })).status).toBe(201);
});

test("stores and logs no prompt, answer, token or address", async () => {
  const { proxy } = await proxiedGroq(["A private answer."], { POLYCODE_TRUSTED_PROXIES: "127.0.0.1" });
  const user = await proxy.install({ headers: { "x-forwarded-for": "203.0.113.77" } });
  await user.chat({ messages: [{ role: "user", content: "A private prompt." }] });
  await proxy.call("/private?private");
  await proxy.close();
  const files = readdirSync(proxy.dataDir).map((name) => readFileSync(join(proxy.dataDir, name), "latin1"));
  const kept = [...files, JSON.stringify(proxy.logs)].join();
  expect(kept).toContain(user.id);
  for (const secret of ["private", "203.0.113", "127.0.0.1", user.token]) expect(kept).not.toContain(secret);
  expect(proxy.logs.map(({ route }) => route)).toEqual([PATHS.installs, PATHS.installs, PATHS.chat, "/*"]);
  if (process.platform !== "win32")
    expect(statSync(join(proxy.dataDir, "jwt-secret")).mode & 0o777).toBe(0o600);
});
