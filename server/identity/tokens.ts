import { errors, type JWTPayload, jwtVerify, SignJWT } from "jose";
import QuickLRU from "quick-lru";
import { DAY, SECOND } from "../time.ts";

export const TOKEN_LIFETIME = 30 * DAY;
const AUDIENCE = "polycode-proxy";

export interface TokenClaims {
  install: string;
  expiresAt: number;
}

const importSecret = (secret: string) =>
  crypto.subtle.importKey("raw", new TextEncoder().encode(secret), { name: "HMAC", hash: "SHA-256" }, false, [
    "sign",
    "verify",
  ]);

async function payloadOf(token: string, key: CryptoKey): Promise<JWTPayload | undefined> {
  try {
    return (await jwtVerify(token, key, { algorithms: ["HS256"], audience: AUDIENCE })).payload;
  } catch (error) {
    // jose checks the time only after the signature and the audience.
    return error instanceof errors.JWTExpired ? error.payload : undefined;
  }
}

/** Signs with `secret`, and also accepts what `previousSecret` signed. */
export async function installTokens(secret: string, previousSecret?: string) {
  const signingKey = await importSecret(secret);
  const keys = previousSecret ? [signingKey, await importSecret(previousSecret)] : [signingKey];
  const verified = new QuickLRU<string, TokenClaims>({ maxSize: 10_000 });

  return {
    sign: (install: string): Promise<string> =>
      new SignJWT({ sub: install, aud: AUDIENCE })
        .setProtectedHeader({ alg: "HS256" })
        .setIssuedAt()
        .setExpirationTime(new Date(Date.now() + TOKEN_LIFETIME))
        .sign(signingKey),

    /** The claims of a token that this proxy signed, expired or not. */
    async read(token: string): Promise<TokenClaims | undefined> {
      const known = verified.get(token);
      if (known) return known;
      for (const key of keys) {
        const { sub, exp } = (await payloadOf(token, key)) ?? {};
        if (!sub || !exp) continue;
        const claims = { install: sub, expiresAt: exp * SECOND };
        verified.set(token, claims);
        return claims;
      }
      return undefined;
    },
  };
}

export type InstallTokens = Awaited<ReturnType<typeof installTokens>>;
