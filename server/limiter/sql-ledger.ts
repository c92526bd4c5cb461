// The ledger on SQLite, for libSQL and D1 alike. Each change is one statement; the triggers in the
// limiter's migration carry it to the other tables inside that statement's transaction.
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

type Value = string | number;

/** Runs one statement and gives its first row. A write resolves only once it is committed. */
export type SqlRunner = Record<"read" | "write", (sql: string, values: Value[]) => Promise<unknown>>;

/** D1 binds by position only, so each `:name` is given a number. */
function statement<Row>(kind: keyof SqlRunner, text: string) {
  const names = [...new Set(text.match(/(?<=:)\w+/g))];
  const sql = text.replace(/:(\w+)/g, (_, name) => `?${names.indexOf(name) + 1}`);
  return (db: SqlRunner, values: Record<string, Value>) =>
    db[kind](
      sql,
      names.map((name) => values[name] as Value),
    ) as Promise<Row>;
}

/** A running count less the rows that await pruning, so that a large limit costs no more than a small one. */
const turnsOf = (column: string) => `(
  coalesce((SELECT turns FROM limiter_turn_counts WHERE subject = :${column}), 0)
  - (SELECT count(*) FROM limiter_turns WHERE ${column} = :${column} AND charged_at <= :now - ${TURN_WINDOW}))`;

const tokensOf = (install: string) =>
  `coalesce((SELECT tokens FROM limiter_tokens WHERE day = :day AND install = ${install}), 0)`;

const STANDING = `(SELECT
  (SELECT id FROM limiter_turns
    WHERE install = :install AND turn = :turn
      AND charged_at > :now - ${TURN_WINDOW} AND requests < ${REQUESTS_PER_TURN}
    ORDER BY charged_at, id LIMIT 1) AS charge,
  ${turnsOf("install")} AS turns,
  :tokensPerDay - ${tokensOf("''")} AS tokens_left
  LIMIT 1 OFFSET 0)`; // The offset stops SQLite from inlining, and so repeating, these look-ups.

const REFUSAL = `CASE
  WHEN charge IS NULL AND turns >= :turnsPerInstall THEN 'turn_limit'
  WHEN charge IS NULL AND ${turnsOf("address")} >= :turnsPerAddress THEN 'address_limit'
  WHEN (SELECT count(*) FROM limiter_requests WHERE install = :install AND expires_at > :now)
    >= :streamsPerInstall THEN 'stream_limit'
  WHEN :tokens > tokens_left THEN 'service_limit'
  WHEN :tokens + ${tokensOf(":install")} > min(:tokensPerInstall, tokens_left) THEN 'token_limit'
  WHEN :tokens + ${tokensOf(":address")} > :tokensPerAddress THEN 'token_limit'
  END`;

const admit = statement<{ charged: number; turns: number } | undefined>(
  "write",
  `INSERT INTO limiter_requests (install, id, turn, charge, address, started_at, expires_at, day, reserved, turns)
   SELECT :install, :id, :turn, coalesce(charge, :id), :address, :now, :now + ${LONGEST_REQUEST}, :day, :tokens,
     turns + (charge IS NULL)
   FROM ${STANDING} WHERE ${REFUSAL} IS NULL
   RETURNING charge = id AS charged, turns`,
);

const explain = statement<{ refusal: Refusal | null; turns: number }>(
  "read",
  `SELECT ${REFUSAL} AS refusal, turns FROM ${STANDING}`,
);

const settle = statement(
  "write",
  "UPDATE limiter_requests SET spent = :tokens, failed = :failed WHERE install = :install AND id = :id",
);

const windowOf = (column: string) =>
  statement<{ used: number; freesAt: number | null }>(
    "read",
    `SELECT ${turnsOf(column)} AS used,
      (SELECT charged_at + ${TURN_WINDOW} FROM limiter_turns
        WHERE ${column} = :${column} AND charged_at > :now - ${TURN_WINDOW}
        ORDER BY charged_at LIMIT 1 OFFSET max(0, ${turnsOf(column)} - :limit)) AS freesAt`,
  );
const windows = { install: windowOf("install"), address: windowOf("address") };

const REGISTRATIONS = `limiter_registrations WHERE address = :address AND at > :now - ${REGISTRATION_WINDOW}`;

const register = statement<object | undefined>(
  "write",
  `INSERT INTO limiter_registrations (address, at) SELECT :address, :now
   WHERE (SELECT count(*) FROM ${REGISTRATIONS}) < :limit RETURNING at`,
);
const oldestRegistration = statement<{ at: number }>(
  "read",
  `SELECT coalesce(min(at), :now) AS at FROM ${REGISTRATIONS}`,
);

const tokensUsed = statement<{ tokens: number }>("read", `SELECT ${tokensOf("''")} AS tokens`);

const prunes = [
  `DELETE FROM limiter_turns WHERE charged_at <= :now - ${TURN_WINDOW}`,
  "DELETE FROM limiter_turn_counts WHERE turns = 0",
  `DELETE FROM limiter_requests WHERE expires_at <= :now - ${LONGEST_REQUEST}`,
  `DELETE FROM limiter_tokens WHERE day < :now - ${2 * DAY}`,
  `DELETE FROM limiter_registrations WHERE at <= :now - ${REGISTRATION_WINDOW}`,
].map((sql) => statement("write", sql));

const valuesOf = ({ id, now, install, address, turn, tokens, limits }: Claim) => ({
  id,
  now,
  install,
  address,
  turn,
  tokens,
  day: startOf(DAY, now),
  ...limits,
});

export function sqlLedger(db: SqlRunner): Ledger {
  return {
    async admit(claim) {
      const values = valuesOf(claim);
      // Room can appear between a refusal and the question why; then it is worth another try.
      for (let attempt = 0; attempt < 3; attempt++) {
        const admitted = await admit(db, values);
        if (admitted) return { refusal: null, charged: admitted.charged === 1, turns: admitted.turns };
        const { refusal, turns } = await explain(db, values);
        if (refusal) return { refusal, charged: false, turns };
      }
      const { used } = await windows.install(db, { ...values, limit: claim.limits.turnsPerInstall });
      return { refusal: "stream_limit", charged: false, turns: used };
    },

    async settle({ install, id }, { tokens, failed }) {
      await settle(db, { install, id, tokens, failed: Number(failed) });
    },

    async turns({ kind, id }, limit, now) {
      const { used, freesAt } = await windows[kind](db, { [kind]: id, limit, now });
      return { used, freesAt };
    },

    async register(address, limit, now) {
      if (await register(db, { address, limit, now })) return { refusedUntil: null };
      const { at } = await oldestRegistration(db, { address, now });
      return { refusedUntil: at + REGISTRATION_WINDOW };
    },

    tokensUsed: async (now) => (await tokensUsed(db, { day: startOf(DAY, now) })).tokens,

    async prune(now) {
      for (const prune of prunes) await prune(db, { now });
    },
  };
}
