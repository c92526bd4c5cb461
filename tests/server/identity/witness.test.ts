import { createLocalJWKSet, jwtVerify } from "jose";
import { expect, test } from "vitest";
import { HEADERS, PATHS } from "../../../shared/protocol/wire.ts";
import { groqErrors } from "../../support/fake-groq.ts";
import { proxiedGroq, startProxy } from "../../support/proxy.ts";
import { SIGNING_SECRET } from "../../support/proxy-client.ts";

const [A, B] = ["a".repeat(64), "b".repeat(64)];
const receiptFor = async (user, head, body = {}) =>
  (await user.chat(body, { headers: { [HEADERS.head]: head } })).headers[HEADERS.receipt];
const claimsOf = async (proxy, receipt) =>
  (await jwtVerify(receipt, createLocalJWKSet((await proxy.call(PATHS.keys)).body))).payload;

test("numbers an install's receipts, gives none for a refused request, and keeps the latest", async () => {
  const { groq, proxy, user } = await proxiedGroq(["One.", groqErrors.wrongKey(), "Two."]);
  const latest = async () => (await proxy.call(PATHS.receipt, { token: user.token })).body.receipt;
  expect(await latest()).toBeNull();
  const receipts = [
    await receiptFor(user, A),
    await receiptFor(user, B),
    await receiptFor(user, B, { stream: true }),
  ];
  expect(await claimsOf(proxy, receipts[0])).toEqual({
    sub: user.id,
    seq: 1,
    head: A,
    iat: expect.any(Number),
  });
  expect(await claimsOf(proxy, receipts[2])).toMatchObject({ seq: 2, head: B, prev: A });
  expect([receipts[1], await latest()]).toEqual([undefined, receipts[2]]);
  expect(JSON.stringify(groq.chats)).not.toContain(A);
  expect((await user.chat({}, { headers: { [HEADERS.head]: "a secret" } })).code).toBe("invalid_request");
});

test("a receipt still verifies after the secret that signed it is gone", async () => {
  const { groq, proxy, user } = await proxiedGroq(["One."], { POLYCODE_JWT_SECRET: SIGNING_SECRET });
  const receipt = await receiptFor(user, A);
  await proxy.close();
  const rotated = await startProxy({ ...groq.env, POLYCODE_JWT_SECRET: `new${SIGNING_SECRET}` }, proxy);
  expect(await claimsOf(rotated, receipt)).toMatchObject({ head: A });
  expect((await rotated.call(PATHS.keys)).body.keys).toEqual(
    Array(2).fill(expect.not.objectContaining({ d: expect.anything() })),
  );
});
