import { randomBytes } from "node:crypto";
import { linkSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { codeOf, UsageError } from "../../shared/errors.ts";
import { rootCause } from "../errors.ts";
import type { Parts } from "../services.ts";
import type { Settings } from "../settings.ts";

type Backends = Pick<Parts, "secret" | "store" | "ledger" | "problems"> & { close(): Promise<unknown> };

/** Made on the first start. Linking fails if the file exists, so it is never replaced or seen half written. */
function keptSecret(dataDir: string): string {
  const path = join(dataDir, "jwt-secret");
  const draft = `${path}.${process.pid}`;
  try {
    writeFileSync(draft, randomBytes(32).toString("hex"), { mode: 0o600, flush: true });
    linkSync(draft, path);
  } catch (error) {
    if (codeOf(error) !== "EEXIST") throw error;
  } finally {
    rmSync(draft, { force: true });
  }
  const secret = readFileSync(path, "utf8").trim();
  if (!secret)
    throw new UsageError(`${path} is empty. Restore it, or delete it to have every install register again.`);
  return secret;
}

/** Turns a failure to open something into a start-up error that names its setting. */
async function opening<T>(setting: string, open: () => Promise<T>): Promise<T> {
  try {
    return await open();
  } catch (error) {
    throw error instanceof UsageError
      ? error
      : new UsageError(`Could not use ${setting}: ${rootCause(error)}`);
  }
}

async function sharedLedger({ redisUrl, upstash }: Settings["backends"]) {
  if (redisUrl) return opening("REDIS_URL", async () => (await import("./redis.ts")).openRedis(redisUrl));
  if (!upstash) return undefined;
  return opening("UPSTASH_REDIS_REST_URL and UPSTASH_REDIS_REST_TOKEN", async () => {
    const ledger = (await import("../limiter/redis-ledger.ts")).upstashLedger(upstash);
    await ledger.spending("nobody", "nowhere", Date.now());
    return { ledger, problems: [], async close() {} };
  });
}

async function openStore({ backends: { databaseUrl }, secret }: Settings, dataDir: string) {
  if (!databaseUrl) {
    return opening(`the data folder ${dataDir} (--data-dir)`, async () => {
      mkdirSync(dataDir, { recursive: true, mode: 0o700 });
      const kept = secret ?? keptSecret(dataDir);
      const { openLibsql, syncPath } = await import("./libsql.ts");
      const opened = openLibsql(join(dataDir, "proxy.db"));
      // A new file's name lasts only once its folder is synced. Windows has no way to do that.
      if (process.platform !== "win32")
        for (const folder of [dataDir, dirname(dataDir)]) await syncPath(folder);
      return { secret: kept, ...opened };
    });
  }
  if (!secret) throw new UsageError("With DATABASE_URL, set POLYCODE_JWT_SECRET, the same on every replica.");
  const opened = await opening("DATABASE_URL", async () =>
    (await import("./postgres.ts")).openPostgres(databaseUrl),
  );
  return { secret, ledger: undefined, ...opened };
}

/** Each driver is loaded only if the settings call for it. */
export async function openBackends(settings: Settings, dataDir: string): Promise<Backends> {
  const shared = await sharedLedger(settings.backends);
  const own = await openStore(settings, dataDir).catch(async (error) => {
    await shared?.close();
    throw error;
  });
  const close = () => Promise.all([own.close(), shared?.close()]);
  const ledger = shared?.ledger ?? own.ledger;
  if (ledger) return { secret: own.secret, store: own.store, ledger, problems: shared?.problems, close };
  await close();
  throw new UsageError(
    "With DATABASE_URL, set REDIS_URL or UPSTASH_REDIS_REST_URL: replicas must share a limiter.",
  );
}
