import { Redis } from "@upstash/redis";
import { SECOND } from "../time.ts";
import type { Ledger } from "./ledger.ts";
import { redisLedger } from "./redis-ledger.ts";

export function upstashLedger({ url, token }: { url: string; token: string }): Ledger {
  const redis = new Redis({
    url,
    token,
    // A repeated admission would be counted twice.
    retry: { retries: 0 },
    // Clients hear of a hung service long before this. It frees the connection, and lets start-up fail.
    signal: () => AbortSignal.timeout(10 * SECOND),
    // Workers cancel a request that waits on another request's I/O.
    enableAutoPipelining: false,
    enableTelemetry: false,
  });
  return redisLedger((lua) => {
    const script = redis.createScript(lua);
    return (keys, args) => script.exec(keys, args);
  });
}
