import { exportJWK, generateKeyPair, SignJWT } from "jose";
import { expect, test } from "vitest";
import { verifyWitnessed } from "../../../cli/history/receipts.ts";

const PROXY = "https://proxy.example";

async function signer() {
  const { privateKey, publicKey } = await generateKeyPair("EdDSA");
  const { x: kid } = await exportJWK(publicKey);
  const sign = (seq, head, prev?) =>
    new SignJWT({ sub: "install", seq, head, prev })
      .setProtectedHeader({ alg: "EdDSA", kid })
      .sign(privateKey);
  return { kid, sign };
}
const [real, stranger] = [await signer(), await signer()];

/** Each entry is a row's hash, or a receipt. */
async function check(entries, { latest = undefined, isOwnLog = true, prunedAt = null } = {}) {
  const all = await Promise.all(entries);
  const verify = (onRow) => {
    let prev = prunedAt;
    for (const [line, entry] of all.entries()) {
      const data = entry.includes(".") ? { proxy: PROXY, receipt: entry } : undefined;
      onRow(
        { type: data ? "receipt" : "prompt", data, hash: entry, prev, parent: prev },
        { file: "log", line },
      );
      prev = entry;
    }
    return { breaks: [], notes: [] };
  };
  const testimony = latest && { proxy: PROXY, keys: [real.kid], latest: await latest };
  const { witnessed, breaks, notes } = await verifyWitnessed(verify, {
    pinned: { [PROXY]: [real.kid] },
    isOwnLog,
    testimony,
  });
  return `${witnessed} held, ${breaks.length} broken, ${notes.length} noted`;
}

const third = real.sign(3, "c", "b");
const withClaimsOf = async (one, other) => (await one).replace(/\..*\./, /\..*\./.exec(await other)[0]);

test.each([
  [
    "a receipt lost on its way",
    ["a", real.sign(1, "a"), "b", "c", third],
    { latest: third },
    "2 held, 0 broken, 0 noted",
  ],
  [
    "a lost latest receipt",
    ["a", real.sign(1, "a"), "b"],
    { latest: real.sign(2, "b", "a") },
    "1 held, 0 broken, 0 noted",
  ],
  [
    "a dropped receipt whose row is gone",
    ["a", real.sign(1, "a"), "x", "c", third],
    { latest: third },
    "2 held, 1 broken, 0 noted",
  ],
  ["the same, offline", ["a", real.sign(1, "a"), "x", "c", third], {}, "2 held, 0 broken, 1 noted"],
  [
    "a pruned log",
    [real.sign(2, "b", "a"), "c", third],
    { latest: third, prunedAt: "b" },
    "1 held, 0 broken, 1 noted",
  ],
  ["a copied receipt", ["a", real.sign(1, "a"), real.sign(1, "a")], {}, "1 held, 0 broken, 0 noted"],
  [
    "altered claims",
    ["x", withClaimsOf(real.sign(1, "a"), real.sign(1, "x"))],
    {},
    "0 held, 1 broken, 0 noted",
  ],
  ["nonsense", ["a", "not.a.receipt"], {}, "0 held, 1 broken, 0 noted"],
  ["a forger's own key", ["a", stranger.sign(1, "a")], {}, "0 held, 1 broken, 0 noted"],
  [
    "an unknown key in an export",
    ["a", stranger.sign(1, "a")],
    { isOwnLog: false },
    "0 held, 0 broken, 1 noted",
  ],
])("judges %s", async (_, entries, options, verdict) => {
  expect(await check(entries, options)).toBe(verdict);
});
