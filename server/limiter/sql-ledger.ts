// The ledger on SQLite, for libSQL and D1 alike. D1 has no transactions, but runs a list of statements as
// one. So the first statement of a change decides, and the others act on the row that it left.
import { DAY, startOf } from "../time.ts";
import {
  CLOCK_SLACK,
  type Claim,
  type Ledger,
  LONGEST_REQUEST,
  REGISTRATION_WINDOW,
  type Refusal,
  type Spending,
  STEPS_PER_TURN,
  TOPIC_LENGTH,
  TOPICS_PER_TURN,
  TURN_WINDOW,
  type Verdict,
} from "./ledger.ts";

type Values = Record<string, string | number>;
export type Statement = [sql: string, values: (string | number)[]];

/** Both give the first row that any statement yields. A write is atomic, and resolves once it is committed. */
export interface SqlRunner {
  read(statement: Statement): Promise<unknown>;
  write(statements: Statement[]): Promise<unknown>;
}

/** The little that is used of a Worker's binding. */
export interface D1 {
  prepare(sql: string): { bind(...values: unknown[]): { first(): Promise<unknown> } };
  batch(statements: unknown[]): Promise<{ results: unknown[] }[]>;
}

export function d1Runner(d1: D1): SqlRunner {
  const bind = ([sql, values]: Statement) => d1.prepare(sql).bind(...values);
  return {
    read: (statement) => bind(statement).first(),
    write: async (statements) => (await d1.batch(statements.map(bind))).flatMap(({ results }) => results)[0],
  };
}

/** D1 binds by position only, so each `:name` is given a number. */
function compile(text: string): (values: Values) => Statement {
  const names = [...new Set(text.match(/(?<=:)\w+/g))];
  const sql = text.replace(/:(\w+)/g, (_, name) => `?${names.indexOf(name) + 1}`);
  return (values) => [sql, names.map((name) => values[name] as string | number)];
}

function query<Row>(text: string) {
  const bind = compile(text);
  return (db: SqlRunner, values: Values) => db.read(bind(values)) as Promise<Row>;
}

function change<Row>(...texts: string[]) {
  const binds = texts.map(compile);
  return (db: SqlRunner, values: Values) =>
    db.write(binds.map((bind) => bind(values))) as Promise<Row | undefined>;
}

/** A running count less the rows that await pruning, so that a large limit costs no more than a small one. */
const turnsOf = (column: string) => `(
  coalesce((SELECT turns FROM limiter_turn_counts WHERE subject = :${column}), 0)
  - (SELECT count(*) FROM limiter_turns WHERE ${column} = :${column} AND charged_at <= :now - ${TURN_WINDOW}))`;

const tokensOf = (subject: string, column: "tokens" | "paced") =>
  `coalesce((SELECT ${column} FROM limiter_tokens WHERE day = :day AND subject = ${subject}), 0)`;

type SpendingRow = Record<"byInstall" | "byAddress" | "pacedByAddress" | "byAll" | "pacedByAll", number>;
const SPENDING = `${tokensOf(":install", "tokens")} AS byInstall,
  ${tokensOf(":address", "tokens")} AS byAddress, ${tokensOf(":address", "paced")} AS pacedByAddress,
  ${tokensOf("''", "tokens")} AS byAll, ${tokensOf("''", "paced")} AS pacedByAll`;

const spendingOf = (row: SpendingRow): Spending => ({
  install: row.byInstall,
  address: { charged: row.byAddress, paced: row.pacedByAddress },
  service: { charged: row.byAll, paced: row.pacedByAll },
});

const THIS_TURN = "limiter_turns WHERE install = :install AND turn = :turn";

const STANDING = `(SELECT
  (SELECT id FROM ${THIS_TURN} AND +charged_at > :now - ${TURN_WINDOW} AND steps < ${STEPS_PER_TURN}
    AND (instr(topics, :topic) OR length(topics) < ${TOPICS_PER_TURN * TOPIC_LENGTH})) AS charge,
  ${SPENDING}
  LIMIT 1 OFFSET 0)`; // The offset stops SQLite from inlining, and so repeating, these look-ups.

const REFUSAL = `CASE
  WHEN charge IS NULL AND ${turnsOf("install")} >= :turnsPerInstall THEN 'turn_limit'
  WHEN charge IS NULL AND ${turnsOf("address")} >= :turnsPerAddress THEN 'address_limit'
  WHEN (SELECT count(*) FROM limiter_requests
    WHERE install = :install AND abs(:now - started_at) < ${LONGEST_REQUEST}) >= :streamsPerInstall THEN 'stream_limit'
  WHEN :charged + byAll > :tokensPerDay THEN 'service_limit'
  WHEN :charged + byInstall > min(:tokensPerInstall, :tokensPerDay - byAll) THEN 'token_limit'
  WHEN :charged + byAddress > :tokensPerAddress THEN 'token_limit'
  WHEN pacedByAll >= iif(pacedByAddress = 0 OR pacedByAddress + :paced <= :lightShare, :lightLine, :heavyLine)
    THEN 'not_yet_released'
  END`;

const THIS_REQUEST = "limiter_requests WHERE install = :install AND id = :id";
const IS_OPEN = `EXISTS (SELECT 1 FROM ${THIS_REQUEST})`;
const ITS_TURN = `install = :install AND turn = :turn AND id = (SELECT charge FROM ${THIS_REQUEST})`;
/** The whole service's row has an empty subject. */
const ADD_TOKENS = `INSERT INTO limiter_tokens (day, subject, tokens, paced)
  SELECT :day, column1, :charged, :paced FROM (VALUES (:install), (:address), ('')) WHERE ${IS_OPEN}
  ON CONFLICT DO UPDATE SET tokens = tokens + :charged, paced = paced + :paced`;

// A refused request has no charge, so its row is ignored. INSERT ... SELECT and RETURNING would say this
// more plainly, but SQLite builds a temporary table for each, on every request.
const admit = change<SpendingRow & { opened: number; turns: number; servedBy: string | null }>(
  `INSERT OR IGNORE INTO limiter_requests (install, id, charge, started_at, turns) VALUES (:install, :id,
   (SELECT coalesce(charge, :id) FROM ${STANDING} WHERE ${REFUSAL} IS NULL), :now, ${turnsOf("install")})`,
  `SELECT charge = id AS opened, turns + (charge = id) AS turns,
   (SELECT max(served_by) FROM ${THIS_TURN}) AS servedBy, ${SPENDING} FROM ${THIS_REQUEST}`,
  ADD_TOKENS,
  `INSERT INTO limiter_turns (install, turn, id, charged_at, address, steps, topics)
   SELECT :install, :turn, charge, :now, :address, 1, :topic FROM ${THIS_REQUEST}
   ON CONFLICT DO UPDATE SET steps = steps + 1, topics = iif(instr(topics, :topic), topics, topics || :topic)`,
  `INSERT INTO limiter_turn_counts
   SELECT column1, 1 FROM (VALUES (:install), (:address)) WHERE EXISTS (SELECT 1 FROM ${THIS_REQUEST} AND charge = id)
   ON CONFLICT DO UPDATE SET turns = turns + 1`,
);

const explain = query<SpendingRow & { refusal: Refusal | null; turns: number }>(
  `SELECT ${REFUSAL} AS refusal, ${turnsOf("install")} AS turns, * FROM ${STANDING}`,
);

const COUNT_STEPS = `UPDATE limiter_turns SET served_by = iif(:servedBy = '', served_by, :servedBy),
  steps = steps + iif(id = (SELECT charge FROM ${THIS_REQUEST}), :steps - 1, 0)
  WHERE install = :install AND turn = :turn AND ${IS_OPEN}`;
const CLOSE = `DELETE FROM ${THIS_REQUEST}`;

const settleTokens = change(ADD_TOKENS, CLOSE);
const settle = change(ADD_TOKENS, COUNT_STEPS, CLOSE);
const refund = change(
  ADD_TOKENS,
  COUNT_STEPS,
  `UPDATE limiter_turn_counts SET turns = turns - 1 WHERE subject IN (
     SELECT install FROM limiter_turns WHERE ${ITS_TURN} AND steps = 0
     UNION ALL SELECT address FROM limiter_turns WHERE ${ITS_TURN} AND steps = 0)`,
  `DELETE FROM limiter_turns WHERE ${ITS_TURN} AND steps = 0`,
  CLOSE,
);

function windowOf(column: string) {
  const own = `${column} = :${column}`;
  const misdated = `${own} AND charged_at > :now + ${CLOCK_SLACK}`;
  return {
    redate: change(`UPDATE limiter_turns SET charged_at = :now WHERE ${misdated}`),
    read: query<{ used: number; freesAt: number | null; isMisdated: number }>(
      `SELECT ${turnsOf(column)} AS used, EXISTS (SELECT 1 FROM limiter_turns WHERE ${misdated}) AS isMisdated,
        (SELECT charged_at + ${TURN_WINDOW} FROM limiter_turns WHERE ${own} AND charged_at > :now - ${TURN_WINDOW}
          ORDER BY charged_at LIMIT 1 OFFSET max(0, ${turnsOf(column)} - :limit)) AS freesAt`,
    ),
  };
}
const windows = { install: windowOf("install"), address: windowOf("address") };

const spending = query<SpendingRow>(`SELECT ${SPENDING}`);
const spent = query<{ tokens: number }>(`SELECT ${tokensOf(":subject", "tokens")} AS tokens`);
const spend = change<{ tokens: number }>(
  `INSERT INTO limiter_tokens (day, subject, tokens)
   SELECT :day, :subject, :tokens WHERE ${tokensOf(":subject", "tokens")} + :tokens <= :cap
   ON CONFLICT DO UPDATE SET tokens = tokens + :tokens RETURNING tokens`,
);

const REGISTRATIONS = `limiter_registrations WHERE address = :address AND at > :now - ${REGISTRATION_WINDOW}`;

const register = change<object>(
  `INSERT INTO limiter_registrations (address, at) SELECT :address, :now
   WHERE (SELECT count(*) FROM ${REGISTRATIONS}) < :limit RETURNING at`,
  `UPDATE limiter_registrations SET at = :now WHERE address = :address AND at > :now + ${CLOCK_SLACK}`,
);
const oldestRegistration = query<{ at: number }>(
  `SELECT coalesce(min(at), :now) AS at FROM ${REGISTRATIONS}`,
);

const EXPIRED = `limiter_turns WHERE charged_at <= :now - ${TURN_WINDOW}`;
const prune = change(
  `UPDATE limiter_turn_counts SET turns = turns - expired FROM (
     SELECT install AS whose, count(*) AS expired FROM ${EXPIRED} GROUP BY install
     UNION ALL SELECT address, count(*) FROM ${EXPIRED} GROUP BY address) WHERE subject = whose`,
  `DELETE FROM ${EXPIRED}`,
  "DELETE FROM limiter_turn_counts WHERE turns = 0",
  `DELETE FROM limiter_requests WHERE started_at <= :now - ${2 * LONGEST_REQUEST}`,
  `DELETE FROM limiter_tokens WHERE day < :now - ${2 * DAY}`,
  `DELETE FROM limiter_registrations WHERE at <= :now - ${REGISTRATION_WINDOW}`,
);

const namesOf = ({ id, now, install, address, turn }: Claim) => ({
  id,
  install,
  address,
  turn,
  day: startOf(DAY, now),
});

export function sqlLedger(db: SqlRunner): Ledger {
  return {
    async admit(claim): Promise<Verdict> {
      const { now, topic, tokens, limits, pace } = claim;
      const values = Object.assign(namesOf(claim), { now, topic }, tokens, limits, pace);
      // Room can appear between a refusal and the question why; then it is worth another try.
      for (let attempt = 1; ; attempt++) {
        const admitted = await admit(db, values);
        if (admitted) {
          const { opened, turns, servedBy } = admitted;
          return {
            refusal: null,
            opened: opened === 1,
            turns,
            servedBy: servedBy ?? "",
            spending: spendingOf(admitted),
          };
        }
        const why = await explain(db, values);
        const refusal = why.refusal ?? (attempt === 3 ? "stream_limit" : null);
        if (refusal)
          return { refusal, opened: false, turns: why.turns, servedBy: "", spending: spendingOf(why) };
      }
    },

    async settle(claim, { tokens, steps, servedBy = "" }) {
      const [charged, paced] = [tokens.charged - claim.tokens.charged, tokens.paced - claim.tokens.paced];
      const leavesTurnAlone = steps === 1 && servedBy === "";
      const close = steps === 0 ? refund : leavesTurnAlone ? settleTokens : settle;
      await close(db, Object.assign(namesOf(claim), { charged, paced, steps, servedBy }));
    },

    async turns({ kind, id }, limit, now) {
      const values = { [kind]: id, limit, now };
      let window = await windows[kind].read(db, values);
      if (window.isMisdated) {
        await windows[kind].redate(db, values);
        window = await windows[kind].read(db, values);
      }
      return { used: window.used, freesAt: window.freesAt };
    },

    spending: async (install, address, now) =>
      spendingOf(await spending(db, { install, address, day: startOf(DAY, now) })),

    async spend(upstream, tokens, now, cap) {
      const values = { subject: `upstream ${upstream}`, tokens, day: startOf(DAY, now), cap };
      return (await (tokens === 0 ? spent : spend)(db, values))?.tokens ?? null;
    },

    async register(address, limit, now) {
      if (await register(db, { address, limit, now })) return { refusedUntil: null };
      const { at } = await oldestRegistration(db, { address, now });
      return { refusedUntil: at + REGISTRATION_WINDOW };
    },

    async prune(now) {
      await prune(db, { now });
    },
  };
}
