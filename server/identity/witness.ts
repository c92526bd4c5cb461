// Signs the head of a client's history, so that it can later be shown to have been no other.
import { CompactSign, exportJWK, importPKCS8, type JSONWebKeySet } from "jose";
import { publicJwk, type ReceiptClaims } from "../../shared/protocol/wire.ts";
import type { Deadline } from "../errors.ts";
import type { Install, Store } from "../store/store.ts";
import { SECOND } from "../time.ts";

/** What comes before an Ed25519 seed in PKCS #8 (RFC 8410), in base64. */
const PKCS8_PREFIX = "MC4CAQAwBQYDK2VwBCIEIA==";

/** The key follows from the signing secret, so replicas agree on it and there is nothing more to keep safe. */
async function keyFrom(secret: string) {
  const seed = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(`witness:${secret}`));
  const der = atob(PKCS8_PREFIX) + String.fromCharCode(...new Uint8Array(seed));
  const pem = `-----BEGIN PRIVATE KEY-----\n${btoa(der)}\n-----END PRIVATE KEY-----`;
  const key = await importPKCS8(pem, "EdDSA", { extractable: true });
  return { key, kid: (await exportJWK(key)).x as string };
}

export async function createWitness(secret: string, store: Store, inTime: Deadline) {
  const { key, kid } = await keyFrom(secret);
  let isPublished = false;

  async function receiptOf(install: Install | undefined): Promise<string | undefined> {
    if (!install?.head) return undefined;
    // Before its first use, so that no receipt outlives its key when the secret is rotated.
    if (!isPublished) await inTime(() => store.addWitnessKey(kid));
    isPublished = true;
    const claims: ReceiptClaims = {
      sub: install.id,
      seq: install.receipts,
      head: install.head,
      prev: install.previousHead ?? undefined,
      iat: Math.floor((install.witnessedAt ?? 0) / SECOND),
    };
    return new CompactSign(new TextEncoder().encode(JSON.stringify(claims)))
      .setProtectedHeader({ alg: "EdDSA", kid })
      .sign(key);
  }

  return {
    sign: async (install: string, head: string) =>
      receiptOf(await inTime(() => store.witness(install, head, Date.now()))),

    latest: async (install: string) => receiptOf(await inTime(() => store.findInstall(install))),

    async keys(): Promise<JSONWebKeySet> {
      return { keys: [...new Set([kid, ...(await inTime(store.witnessKeys))])].map(publicJwk) };
    },
  };
}
