import { Redis } from "ioredis";
import type { Problem } from "../../shared/protocol/admin.ts";
import { redisLedger } from "../limiter/redis-ledger.ts";
import { SECOND } from "../time.ts";

type Command = (keyCount: number, ...keysAndArgs: string[]) => Promise<unknown>;

const FORGETFUL: Problem = {
  kind: "forgetful_redis",
  stops_service: false,
  what: "Redis may forget counted turns and tokens, when it restarts or fills up.",
  remedy: "Run it with appendonly yes and maxmemory-policy noeviction, and restart the proxy.",
};

export async function openRedis(url: string) {
  const redis = new Redis(url, {
    lazyConnect: true,
    // A command that cannot be sent now fails now: sent later or twice, it would charge a turn that nobody got.
    enableOfflineQueue: false,
    autoResendUnfulfilledCommands: false,
    maxRetriesPerRequest: 0,
    retryStrategy: () => SECOND / 4,
    connectTimeout: 5 * SECOND,
    socketTimeout: 10 * SECOND,
  });
  let lastError: unknown;
  redis.on("error", (error) => {
    lastError = error;
  });
  try {
    await redis.connect();
  } catch (error) {
    redis.disconnect();
    throw lastError ?? error;
  }

  // Some hosted services hide INFO; they see to persistence themselves.
  const info = await redis.info().catch(() => "");
  const isForgetful = /^aof_enabled:0|^maxmemory_policy:(?!noeviction)/m.test(info);

  /** While Redis is busy, the commands of one event-loop turn share a packet and an append to its file. */
  function gather() {
    const { stream, commandQueue } = redis;
    if (stream.writableCorked || commandQueue.length === 0) return;
    stream.cork();
    setImmediate(() => stream.uncork());
  }

  let scripts = 0;
  const ledger = redisLedger((lua) => {
    const name = `polycode${scripts++}`;
    redis.defineCommand(name, { lua });
    const command: Command = Reflect.get(redis, name);
    return (keys, args) => {
      gather();
      return command.call(redis, keys.length, ...keys, ...args);
    };
  });
  return { ledger, problems: isForgetful ? [FORGETFUL] : [], close: async () => redis.disconnect() };
}
