// The ledger as Lua scripts, for Redis and Upstash alike. Every key expires by itself.
import { DAY, startOf } from "../time.ts";
import {
  type Claim,
  type Ledger,
  LONGEST_REQUEST,
  REGISTRATION_WINDOW,
  REQUESTS_PER_TURN,
  type Refusal,
  TURN_WINDOW,
} from "./ledger.ts";

export type Script = (keys: string[], args: string[]) => Promise<unknown>;

/** The braces keep every key in one slot of a cluster, as a script needs. */
const PREFIX = "{polycode}:";

const CLAIM_KEYS =
  "local turns, addressTurns, charges, open, request, installTokens, addressTokens, dayTokens = unpack(KEYS)";

// `turns` and `addressTurns` hold charges by time. `charges` maps each charge of one turn id to the
// number of its requests that are answered or in flight.
const ADMIT = `${CLAIM_KEYS}
local id, now, tokens = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])
local since = now - ${TURN_WINDOW}

local function count(log)
  redis.call('ZREMRANGEBYSCORE', log, '-inf', since)
  return redis.call('ZCARD', log)
end
local function add(log, score, keep)
  redis.call('ZADD', log, score, id)
  redis.call('PEXPIRE', log, keep)
end

local used = count(turns)
local charge, chargedAt
local known = redis.call('HGETALL', charges)
for i = 1, #known, 2 do
  local at = tonumber(redis.call('ZSCORE', turns, known[i]))
  if not at then
    redis.call('HDEL', charges, known[i])
  elseif tonumber(known[i + 1]) < ${REQUESTS_PER_TURN}
    and (not charge or at < chargedAt or (at == chargedAt and known[i] < charge)) then
    charge, chargedAt = known[i], at
  end
end

if not charge and used >= tonumber(ARGV[4]) then return {'turn_limit', 0, used} end
if not charge and count(addressTurns) >= tonumber(ARGV[5]) then return {'address_limit', 0, used} end
redis.call('ZREMRANGEBYSCORE', open, '-inf', now)
if redis.call('ZCARD', open) >= tonumber(ARGV[6]) then return {'stream_limit', 0, used} end
local left = tonumber(ARGV[8]) - (redis.call('GET', dayTokens) or 0)
if tokens > left then return {'service_limit', 0, used} end
if tokens + (redis.call('GET', installTokens) or 0) > math.min(tonumber(ARGV[7]), left)
  or tokens + (redis.call('GET', addressTokens) or 0) > tonumber(ARGV[9]) then
  return {'token_limit', 0, used}
end

local charged = charge and 0 or 1
if not charge then
  charge = id
  add(turns, now, ${TURN_WINDOW})
  add(addressTurns, now, ${TURN_WINDOW})
end
redis.call('HINCRBY', charges, charge, 1)
redis.call('PEXPIRE', charges, ${TURN_WINDOW})
add(open, now + ${LONGEST_REQUEST}, ${LONGEST_REQUEST})
redis.call('SET', request, charge, 'PX', ${2 * LONGEST_REQUEST})
for _, counter in ipairs({installTokens, addressTokens, dayTokens}) do
  if redis.call('INCRBY', counter, tokens) == tokens then redis.call('PEXPIRE', counter, ${2 * DAY}) end
end
return {'', charged, used + charged}`;

const SETTLE = `${CLAIM_KEYS}
local id, correction, failed = ARGV[1], ARGV[2], ARGV[3] == 'true'
local charge = redis.call('GETDEL', request)
if not charge then return 0 end
redis.call('ZREM', open, id)
for _, counter in ipairs({installTokens, addressTokens, dayTokens}) do
  redis.call('INCRBY', counter, correction)
end
if failed and redis.call('HINCRBY', charges, charge, -1) <= 0 then
  redis.call('HDEL', charges, charge)
  redis.call('ZREM', turns, charge)
  redis.call('ZREM', addressTurns, charge)
end
return 1`;

const WINDOW = `
local since = '(' .. ARGV[1]
local used = redis.call('ZCOUNT', KEYS[1], since, '+inf')
local skip = math.max(0, used - ARGV[2])
local entry = redis.call('ZRANGEBYSCORE', KEYS[1], since, '+inf', 'WITHSCORES', 'LIMIT', skip, 1)
return {used, tonumber(entry[2])}`;

const REGISTER = `
redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', ARGV[1] - ${REGISTRATION_WINDOW})
if redis.call('ZCARD', KEYS[1]) >= tonumber(ARGV[2]) then
  return redis.call('ZRANGE', KEYS[1], 0, 0, 'WITHSCORES')[2] + ${REGISTRATION_WINDOW}
end
redis.call('ZADD', KEYS[1], ARGV[1], ARGV[3])
redis.call('PEXPIRE', KEYS[1], ${REGISTRATION_WINDOW})
return 0`;

const COUNTER = "return tonumber(redis.call('GET', KEYS[1]) or 0)";

const turnsKey = (kind: string, id: string) => `${PREFIX}turns:${kind}:${id}`;
const tokensKey = (now: number) => `${PREFIX}tokens:${startOf(DAY, now)}`;

const keysOf = ({ id, now, install, address, turn }: Claim) => [
  turnsKey("install", install),
  turnsKey("address", address),
  `${PREFIX}charges:${install}:${turn}`,
  `${PREFIX}open:${install}`,
  `${PREFIX}request:${id}`,
  `${tokensKey(now)}:${install}`,
  `${tokensKey(now)}:${address}`,
  tokensKey(now),
];

export function redisLedger(compile: (lua: string) => Script): Ledger {
  const define = <Result>(lua: string) => {
    const script = compile(lua);
    return (keys: string[], ...args: (string | number | boolean)[]) =>
      script(keys, args.map(String)) as Promise<Result>;
  };
  const admit = define<[refusal: Refusal | "", charged: number, turns: number]>(ADMIT);
  const settle = define(SETTLE);
  const window = define<[used: number, chargedAt?: number]>(WINDOW);
  const register = define<number>(REGISTER);
  const counter = define<number>(COUNTER);

  return {
    async admit(claim) {
      const { id, now, tokens, limits } = claim;
      const [refusal, charged, turns] = await admit(
        keysOf(claim),
        id,
        now,
        tokens,
        limits.turnsPerInstall,
        limits.turnsPerAddress,
        limits.streamsPerInstall,
        limits.tokensPerInstall,
        limits.tokensPerDay,
        limits.tokensPerAddress,
      );
      return { refusal: refusal || null, charged: charged === 1, turns };
    },

    async settle(claim, { tokens, failed }) {
      await settle(keysOf(claim), claim.id, tokens - claim.tokens, failed);
    },

    async turns({ kind, id }, limit, now) {
      const [used, chargedAt] = await window([turnsKey(kind, id)], now - TURN_WINDOW, limit);
      return { used, freesAt: chargedAt === undefined ? null : chargedAt + TURN_WINDOW };
    },

    async register(address, limit, now) {
      const until = await register([`${PREFIX}registrations:${address}`], now, limit, crypto.randomUUID());
      return { refusedUntil: until || null };
    },

    tokensUsed: (now) => counter([tokensKey(now)]),

    async prune() {},
  };
}
