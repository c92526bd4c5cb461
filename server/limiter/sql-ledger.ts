// The ledger on SQLite, for libSQL and D1 alike. D1 has no transactions, but runs a list of statements as
// one. So one statement of a change decides, and those after it act on the row that it left.
import { DAY, startOf } from "../time.ts";
import {
  CLOCK_SLACK,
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
  type Verdict,
} from "./ledger.ts";

type Values = Record<string, string | number>;
export type Statement = [sql: string, values: (string | number)[]];

/** A row is the values of its columns. A change is atomic, and resolves once it is committed. */
export interface SqlRunner {
  read(statement: Statement): Promise<unknown>;
  /** Gives the row of `first`. Where there are transactions, `rest` is shown that row before it chooses. */
  write(first: Statement, rest: (row: unknown) => Statement[]): Promise<unknown>;
}

/** The little that is used of a Worker's binding. */
export interface D1 {
  prepare(sql: string): { bind(...values: unknown[]): { first(): Promise<object | null> } };
  batch(statements: unknown[]): Promise<{ results: object[] }[]>;
}

export function d1Runner(d1: D1): SqlRunner {
  const bind = ([sql, values]: Statement) => d1.prepare(sql).bind(...values);
  const valuesOf = (row: object | null | undefined) => (row ? Object.values(row) : undefined);
  return {
    read: async (statement) => valuesOf(await bind(statement).first()),
    write: async (first, rest) =>
      valuesOf((await d1.batch([first, ...rest(undefined)].map(bind)))[0]?.results[0]),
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

function change<Row>(firstText: string, ...texts: string[]) {
  const [first, rest] = [compile(firstText), texts.map(compile)];
  return (db: SqlRunner, values: Values) =>
    db.write(first(values), () => rest.map((bind) => bind(values))) as Promise<Row | undefined>;
}

/** A running count less the rows that await pruning, so that a large limit costs no more than a small one. */
const turnsOf = (column: string) => `(
  coalesce((SELECT turns FROM limiter_turn_counts WHERE subject = :${column}), 0)
  - (SELECT count(*) FROM limiter_turns WHERE ${column} = :${column} AND charged_at <= :now - ${TURN_WINDOW}))`;

const TOKENS = "coalesce((SELECT tokens FROM limiter_tokens WHERE day = :day AND subject = :subject), 0)";

/** The whole service's row has an empty subject. */
const SPENDING = `coalesce(own.tokens, 0) AS byInstall,
  coalesce(network.tokens, 0) AS byAddress, coalesce(network.paced, 0) AS pacedByAddress,
  coalesce(service.tokens, 0) AS byAll, coalesce(service.paced, 0) AS pacedByAll
  FROM (SELECT 1)
  LEFT JOIN limiter_tokens AS own ON own.day = :day AND own.subject = :install
  LEFT JOIN limiter_tokens AS network ON network.day = :day AND network.subject = :address
  LEFT JOIN limiter_tokens AS service ON service.day = :day AND service.subject = ''`;

const THIS_TURN = "limiter_turns WHERE install = :install AND turn = :turn";

const STANDING = `(SELECT
  (SELECT id FROM ${THIS_TURN} AND +charged_at > :now - ${TURN_WINDOW} AND steps < ${STEPS_PER_TURN}
    AND (instr(topics, :topic) OR length(topics) < ${TOPICS_PER_TURN * TOPIC_LENGTH})) AS charge,
  ${turnsOf("install")} AS turns,
  (SELECT max(served_by) FROM ${THIS_TURN}) AS servedBy,
  ${SPENDING}
  LIMIT 1 OFFSET 0)`; // The offset stops SQLite from inlining, and so repeating, these look-ups.

type Standing = [
  refusal: Refusal | null,
  charge: string | null,
  turns: number,
  servedBy: string | null,
  ...Counters,
];

const REFUSAL = `CASE
  WHEN charge IS NULL AND turns >= :turnsPerInstall THEN 'turn_limit'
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
const ADD_TOKENS = `INSERT INTO limiter_tokens (day, subject, tokens, paced)
  SELECT :day, column1, :charged, :paced FROM (VALUES (:install), (:address), ('')) WHERE ${IS_OPEN}
  ON CONFLICT DO UPDATE SET tokens = tokens + :charged, paced = paced + :paced`;

const standing = compile(`SELECT ${REFUSAL} AS refusal, * FROM ${STANDING}`);

/** A refused request has no charge, so its row is ignored. */
const openUnder = (charge: string) =>
  compile(`INSERT OR IGNORE INTO limiter_requests (install, id, charge, started_at)
    VALUES (:install, :id, ${charge}, :now)`);
const open = openUnder(":charge");
const openUnlessRefused = openUnder(
  `(SELECT coalesce(charge, :id) FROM ${STANDING} WHERE ${REFUSAL} IS NULL)`,
);
const addTokens = compile(ADD_TOKENS);
const addStep = compile(`INSERT INTO limiter_turns (install, turn, id, charged_at, address, steps, topics)
  SELECT :install, :turn, charge, :now, :address, 1, :topic FROM ${THIS_REQUEST}
  ON CONFLICT DO UPDATE SET steps = steps + 1, topics = iif(instr(topics, :topic), topics, topics || :topic)`);
const countNewTurn = compile(`INSERT INTO limiter_turn_counts
  SELECT column1, 1 FROM (VALUES (:install), (:address)) WHERE EXISTS (SELECT 1 FROM ${THIS_REQUEST} AND charge = id)
  ON CONFLICT DO UPDATE SET turns = turns + 1`);

/** What admits a request. Without its standing, the statements must find that out again for themselves. */
function admission(values: Values, known: Standing | undefined): Statement[] {
  if (!known) return [openUnlessRefused, addTokens, addStep, countNewTurn].map((bind) => bind(values));
  const [refusal, charge] = known;
  if (refusal) return [];
  values.charge = charge ?? (values.id as string);
  const statements = [open(values), addTokens(values), addStep(values)];
  return charge ? statements : [...statements, countNewTurn(values)];
}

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
    read: query<[used: number, isMisdated: number, freesAt: number | null]>(
      `SELECT ${turnsOf(column)} AS used, EXISTS (SELECT 1 FROM limiter_turns WHERE ${misdated}) AS isMisdated,
        (SELECT charged_at + ${TURN_WINDOW} FROM limiter_turns WHERE ${own} AND charged_at > :now - ${TURN_WINDOW}
          ORDER BY charged_at LIMIT 1 OFFSET max(0, ${turnsOf(column)} - :limit)) AS freesAt`,
    ),
  };
}
const windows = { install: windowOf("install"), address: windowOf("address") };

const spending = query<Counters>(`SELECT ${SPENDING}`);
const spent = query<[tokens: number]>(`SELECT ${TOKENS} AS tokens`);
const spend = change<[tokens: number]>(
  `INSERT INTO limiter_tokens (day, subject, tokens)
   SELECT :day, :subject, :tokens WHERE ${TOKENS} + :tokens <= :cap
   ON CONFLICT DO UPDATE SET tokens = tokens + :tokens RETURNING tokens`,
);

const REGISTRATIONS = `limiter_registrations WHERE address = :address AND at > :now - ${REGISTRATION_WINDOW}`;

const register = change<[at: number]>(
  `INSERT INTO limiter_registrations (address, at) SELECT :address, :now
   WHERE (SELECT count(*) FROM ${REGISTRATIONS}) < :limit RETURNING at`,
  `UPDATE limiter_registrations SET at = :now WHERE address = :address AND at > :now + ${CLOCK_SLACK}`,
);
const oldestRegistration = query<[at: number]>(`SELECT coalesce(min(at), :now) AS at FROM ${REGISTRATIONS}`);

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

export function sqlLedger(db: SqlRunner): Ledger {
  return {
    async admit({ id, now, install, address, turn, topic, tokens, limits, pace }): Promise<Verdict> {
      const values: Values = { id, now, install, address, turn, topic, day: startOf(DAY, now) };
      Object.assign(values, tokens, limits, pace);
      const row = await db.write(standing(values), (known) => admission(values, known as Standing));
      const [refusal, charge, turns, servedBy, ...counters] = row as Standing;
      const opened = !refusal && !charge;
      return {
        refusal,
        opened,
        turns: turns + Number(opened),
        servedBy: refusal ? "" : (servedBy ?? ""),
        spending: spendingOf(counters),
      };
    },

    async settle({ id, now, install, address, turn, tokens: held }, { tokens, steps, servedBy = "" }) {
      const [charged, paced] = [tokens.charged - held.charged, tokens.paced - held.paced];
      const leavesTurnAlone = steps === 1 && servedBy === "";
      const close = steps === 0 ? refund : leavesTurnAlone ? settleTokens : settle;
      await close(db, {
        id,
        install,
        address,
        turn,
        day: startOf(DAY, now),
        charged,
        paced,
        steps,
        servedBy,
      });
    },

    async turns({ kind, id }, limit, now) {
      const values = { [kind]: id, limit, now };
      const { read, redate } = windows[kind];
      let [used, isMisdated, freesAt] = await read(db, values);
      if (isMisdated) {
        await redate(db, values);
        [used, , freesAt] = await read(db, values);
      }
      return { used, freesAt };
    },

    spending: async (install, address, now) =>
      spendingOf(await spending(db, { install, address, day: startOf(DAY, now) })),

    async spend(upstream, tokens, now, cap) {
      const values = { subject: `upstream ${upstream}`, tokens, day: startOf(DAY, now), cap };
      return (await (tokens === 0 ? spent : spend)(db, values))?.[0] ?? null;
    },

    async register(address, limit, now) {
      if (await register(db, { address, limit, now })) return { refusedUntil: null };
      const [at] = await oldestRegistration(db, { address, now });
      return { refusedUntil: at + REGISTRATION_WINDOW };
    },

    async prune(now) {
      await prune(db, { now });
    },
  };
}
