import { errors, type JWTPayload, jwtVerify, SignJWT } from "jose";
import QuickLRU from "quick-lru";
import { OWN_KEY_ADVICE } from "../../shared/protocol/errors.ts";
import type { Registration } from "../../shared/protocol/wire.ts";
import type { Deadline } from "../errors.ts";
import { ProxyError } from "../errors.ts";
import type { Install, Store } from "../store/store.ts";
import { DAY, isWithin, SECOND } from "../time.ts";

export const TOKEN_LIFETIME = 30 * DAY;
const AUDIENCE = "polycode-proxy";

interface TokenClaims {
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

type InstallTokens = Awaited<ReturnType<typeof installTokens>>;

/** How long another replica may go on serving a revoked install. */
const CACHE_MS = 2 * SECOND;

function refuseIfRevoked(install: Install | undefined): void {
  if (install?.revokedAt) {
    throw new ProxyError(
      "install_revoked",
      `This proxy's operator has revoked this install. ${OWN_KEY_ADVICE}`,
    );
  }
}

export function createInstalls(store: Store, inTime: Deadline, tokens: InstallTokens) {
  const cache = new QuickLRU<string, { install: Install; at: number }>({ maxSize: 1000 });

  function cached(id: string): Install | undefined {
    const entry = cache.get(id);
    return entry && isWithin(CACHE_MS, entry.at) ? entry.install : undefined;
  }

  async function load(id: string): Promise<Install | undefined> {
    const install = await inTime(() => store.findInstall(id));
    if (install) cache.set(id, { install, at: Date.now() });
    return install;
  }

  async function issue(id: string): Promise<Registration> {
    await inTime(() => store.saveInstall(id, Date.now()));
    return { install_id: id, token: await tokens.sign(id) };
  }

  return {
    register: () => issue(crypto.randomUUID()),

    /** Undefined unless this proxy signed the token. */
    async renew(token: string | undefined): Promise<Registration | undefined> {
      const claims = token && (await tokens.read(token));
      if (!claims) return undefined;
      refuseIfRevoked(await load(claims.install));
      return issue(claims.install);
    },

    async authenticate(token: string | undefined): Promise<Install> {
      const claims = token ? await tokens.read(token) : undefined;
      if (claims && claims.expiresAt <= Date.now()) {
        throw new ProxyError(
          "token_expired",
          "The install token has expired. Renew it at POST /v1/installs.",
        );
      }
      const install = claims && (cached(claims.install) ?? (await load(claims.install)));
      if (!install) {
        throw new ProxyError(
          "token_invalid",
          "The install token is missing or unknown. Get one at POST /v1/installs.",
        );
      }
      refuseIfRevoked(install);
      return install;
    },

    async change(id: string, change: Parameters<Store["changeInstall"]>[1]): Promise<Install> {
      const install = await inTime(() => store.changeInstall(id, change));
      if (!install) throw new ProxyError("install_not_found", "There is no install with that id.");
      cache.set(id, { install, at: Date.now() });
      return install;
    },
  };
}
