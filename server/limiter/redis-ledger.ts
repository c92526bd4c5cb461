// The ledger as Lua scripts, for Redis and Upstash alike. Every key expires by itself.
import { Redis } from "@upstash/redis";
import { DAY, SECOND, startOf } from "../time.ts";
import {
  CLOCK_SLACK,
  type Claim,
  type Counters,
  type Ledger,
  LONGEST_REQUEST,
  REGISTRATION_WINDOW,
  type Refusal,
  STEPS_PER_TURN,
  spendingOf,
  TOPIC_LENGTH,
  TOPICS_PER_TURN,
  TURN_WINDOW,
} from "./ledger.ts";

export type Script = (keys: string[], args: string[]) => Promise<unknown>;

/** The braces keep every key in one slot of a cluster, as a script needs. */
const PREFIX = "{polycode}:";

/** The first five keys are the counters of a `Spending`. */
const SPENDING = `local spent = redis.call('MGET', unpack(KEYS, 1, 5))
for i = 1, 5 do spent[i] = tonumber(spent[i]) or 0 end`;

// `turns` and `addressTurns` hold charges by time, and `open` holds requests by when they must have ended.
// `turn` holds, for one turn's name, who served it, its latest charge, that charge's topics, the steps of
// each of its charges, and the charge of each open request.
const CLAIM = `local turns, addressTurns, turn, open = unpack(KEYS, 6)
local id, request = ARGV[1], 'open:' .. ARGV[1]
local function spend(charged, paced)
  for i, amount in ipairs({charged, charged, paced, charged, paced}) do
    if redis.call('INCRBY', KEYS[i], amount) == tonumber(amount) then redis.call('PEXPIRE', KEYS[i], ${2 * DAY}) end
  end
end`;

// Most requests join a turn, so what has expired is cleared away only by one that opens a turn.
const ADMIT = `${CLAIM}
${SPENDING}
local topic, numbers = ARGV[2], {}
for number in string.gmatch(ARGV[5], '%S+') do numbers[#numbers + 1] = tonumber(number) end
local charged, paced = tonumber(ARGV[3]), tonumber(ARGV[4])
local now, turnsPerInstall, turnsPerAddress, streams, tokensPerInstall, tokensPerAddress,
  tokensPerDay, lightShare, lightLine, heavyLine = unpack(numbers)
local byInstall, byAddress, pacedByAddress, byAll, pacedByAll = unpack(spent)
local expired = now - ${TURN_WINDOW}

local used = redis.call('ZCOUNT', turns, expired + 1, '+inf')
local charge, topics, servedBy = unpack(redis.call('HMGET', turn, 'charge', 'topics', 'servedBy'))
local steps = charge and tonumber(redis.call('HGET', turn, charge))
local isKnown = charge and string.find(topics, topic, 1, true)
local joins = charge and tonumber(redis.call('ZSCORE', turns, charge) or expired) > expired
  and steps < ${STEPS_PER_TURN} and (isKnown or #topics < ${TOPICS_PER_TURN * TOPIC_LENGTH})
local isLight = pacedByAddress == 0 or pacedByAddress + paced <= lightShare

local refusal = (not joins and used >= turnsPerInstall and 'turn_limit')
  or (not joins and redis.call('ZCOUNT', addressTurns, expired + 1, '+inf') >= turnsPerAddress and 'address_limit')
  or (redis.call('ZCOUNT', open, now + 1, now + ${2 * LONGEST_REQUEST - 1}) >= streams and 'stream_limit')
  or (charged + byAll > tokensPerDay and 'service_limit')
  or (charged + byInstall > math.min(tokensPerInstall, tokensPerDay - byAll) and 'token_limit')
  or (charged + byAddress > tokensPerAddress and 'token_limit')
  or (pacedByAll >= (isLight and lightLine or heavyLine) and 'not_yet_released')
if refusal then return {refusal, 0, used, '', unpack(spent)} end

if joins then
  redis.call('HSET', turn, request, charge, charge, steps + 1, 'topics', isKnown and topics or topics .. topic)
else
  for _, log in ipairs({turns, addressTurns}) do
    redis.call('ZREMRANGEBYSCORE', log, '-inf', expired)
    redis.call('ZADD', log, now, id)
    redis.call('PEXPIRE', log, ${TURN_WINDOW})
  end
  redis.call('ZREMRANGEBYSCORE', open, '-inf', now)
  redis.call('HSET', turn, request, id, id, 1, 'topics', topic, 'charge', id)
  redis.call('PEXPIRE', turn, ${TURN_WINDOW + 2 * LONGEST_REQUEST})
end
redis.call('ZADD', open, now + ${LONGEST_REQUEST}, id)
redis.call('PEXPIRE', open, '${LONGEST_REQUEST}')
spend(ARGV[3], ARGV[4])
local opened = joins and 0 or 1
return {'', opened, used + opened, servedBy or '', unpack(spent)}`;

const SETTLE = `${CLAIM}
local charge = redis.call('HGET', turn, request)
if not charge then return 0 end
redis.call('HDEL', turn, request)
redis.call('ZREM', open, id)
spend(ARGV[2], ARGV[3])
if ARGV[5] ~= '' then redis.call('HSET', turn, 'servedBy', ARGV[5]) end
if ARGV[4] ~= '0' and redis.call('HINCRBY', turn, charge, ARGV[4]) <= 0 then
  redis.call('ZREM', turns, charge)
  redis.call('ZREM', addressTurns, charge)
end
return 1`;

const REDATE = `local log, now, limit = KEYS[1], ARGV[1], tonumber(ARGV[2])
for _, entry in ipairs(redis.call('ZRANGEBYSCORE', log, '(' .. (now + ${CLOCK_SLACK}), '+inf')) do
  redis.call('ZADD', log, now, entry)
end`;

const WINDOW = `${REDATE}
local since = '(' .. (now - ${TURN_WINDOW})
local used = redis.call('ZCOUNT', log, since, '+inf')
local entry = redis.call('ZRANGEBYSCORE', log, since, '+inf', 'WITHSCORES', 'LIMIT', math.max(0, used - limit), 1)
return {used, tonumber(entry[2])}`;

const REGISTER = `${REDATE}
redis.call('ZREMRANGEBYSCORE', log, '-inf', now - ${REGISTRATION_WINDOW})
if redis.call('ZCARD', log) >= limit then
  return redis.call('ZRANGE', log, 0, 0, 'WITHSCORES')[2] + ${REGISTRATION_WINDOW}
end
redis.call('ZADD', log, now, ARGV[3])
redis.call('PEXPIRE', log, ${REGISTRATION_WINDOW})
return 0`;

const SPEND = `local sum = (redis.call('GET', KEYS[1]) or 0) + ARGV[1]
if ARGV[1] == '0' then return {sum} end
if sum > tonumber(ARGV[2]) then return {} end
redis.call('INCRBY', KEYS[1], ARGV[1])
redis.call('PEXPIRE', KEYS[1], ${2 * DAY})
return {sum}`;

const turnsKey = (kind: string, id: string) => `${PREFIX}turns:${kind}:${id}`;
const tokensKey = (now: number) => `${PREFIX}tokens:${startOf(DAY, now)}`;

function counterKeys(install: string, address: string, now: number): string[] {
  const day = tokensKey(now);
  return [`${day}:${install}`, `${day}:${address}`, `${day}:${address}:paced`, day, `${day}:paced`];
}

const keysOf = ({ now, install, address, turn }: Claim) => [
  ...counterKeys(install, address, now),
  turnsKey("install", install),
  turnsKey("address", address),
  `${PREFIX}turn:${install}:${turn}`,
  `${PREFIX}open:${install}`,
];

export function redisLedger(compile: (lua: string) => Script): Ledger {
  const define = <Result>(lua: string) => {
    const script = compile(lua);
    return (keys: string[], ...args: (string | number)[]) =>
      script(keys, args.map(String)) as Promise<Result>;
  };
  const admit =
    define<[refusal: Refusal | "", opened: number, turns: number, servedBy: string, ...Counters]>(ADMIT);
  const settle = define(SETTLE);
  const window = define<[used: number, chargedAt?: number]>(WINDOW);
  const register = define<number>(REGISTER);
  const spending = define<Counters>(`${SPENDING}\nreturn spent`);
  const spend = define<[sum?: number]>(SPEND);

  return {
    async admit(claim) {
      const { id, topic, now, tokens, limits, pace } = claim;
      // As one argument, since the client's work grows with their number.
      const terms = `${now} ${limits.turnsPerInstall} ${limits.turnsPerAddress} ${limits.streamsPerInstall}
        ${limits.tokensPerInstall} ${limits.tokensPerAddress} ${limits.tokensPerDay}
        ${pace.lightShare} ${pace.lightLine} ${pace.heavyLine}`;
      const [refusal, opened, turns, servedBy, ...counters] = await admit(
        keysOf(claim),
        id,
        topic,
        tokens.charged,
        tokens.paced,
        terms,
      );
      return {
        refusal: refusal || null,
        opened: opened === 1,
        turns,
        servedBy,
        spending: spendingOf(counters),
      };
    },

    async settle(claim, { tokens, steps, servedBy = "" }) {
      const corrections = [tokens.charged - claim.tokens.charged, tokens.paced - claim.tokens.paced];
      await settle(keysOf(claim), claim.id, ...corrections, steps - 1, servedBy);
    },

    async turns({ kind, id }, limit, now) {
      const [used, chargedAt] = await window([turnsKey(kind, id)], now, limit);
      return { used, freesAt: chargedAt === undefined ? null : chargedAt + TURN_WINDOW };
    },

    spending: async (install, address, now) => spendingOf(await spending(counterKeys(install, address, now))),

    spend: async (upstream, tokens, now, cap) =>
      (await spend([`${tokensKey(now)}:upstream:${upstream}`], tokens, cap))[0] ?? null,

    async register(address, limit, now) {
      const until = await register([`${PREFIX}registrations:${address}`], now, limit, crypto.randomUUID());
      return { refusedUntil: until || null };
    },

    async prune() {},
  };
}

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
