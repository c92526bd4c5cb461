import { Redis } from "@upstash/redis";
import type { Ledger } from "./ledger.ts";
import { redisLedger } from "./redis-ledger.ts";

export function upstashLedger({ url, token }: { url: string; token: string }): Ledger {
  const redis = new Redis({
    url,
    token,
    // A repeated admission would be counted twice.
    retry: { retries: 0 },
    // Workers cancel a request that waits on another request's I/O.
    enableAutoPipelining: false,
    enableTelemetry: false,
  });
  return redisLedger((lua) => {
    const script = redis.createScript(lua);
    return (keys, args) => script.exec(keys, args);
  });
}
