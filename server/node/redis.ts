import { Redis } from "ioredis";
import { redisLedger } from "../limiter/redis-ledger.ts";
import type { Log } from "../platform.ts";
import { SECOND } from "../time.ts";

type Command = (keyCount: number, ...keysAndArgs: string[]) => Promise<unknown>;

export async function openRedis(url: string, log: Log) {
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
  const persistence = await redis.info("persistence").catch(() => "");
  if (persistence.includes("aof_enabled:0")) {
    log({
      event: "warning",
      message: "Redis has appendonly off: if it restarts, counted turns are forgotten.",
    });
  }

  /** The commands of one event-loop turn share a packet, and Redis appends them to its file at once. */
  function gather() {
    const { stream } = redis;
    if (stream.writableCorked) return;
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
  return { ledger, close: async () => redis.disconnect() };
}
